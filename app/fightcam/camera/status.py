"""The running camera at one moment, for the page, the health topic and status.txt."""

import fcntl
import json
import socket
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fightcam.camera.alerts import NO_OUTPUT, has_output
from fightcam.camera.picture_checks import MESSAGES
from fightcam.camera.reader import StageTime
from fightcam.config.schema import Config
from fightcam.detection.episodes import EpisodeRules
from fightcam.events import Event

_THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")
_SIOCGIFADDR = 0x8915
_CAMERA_PROBLEMS = ("camera", "too_slow", *MESSAGES)


@dataclass(frozen=True, slots=True)
class Status:
    name: str
    source: str
    simulated: bool
    armed: bool
    armed_reason: str
    rules: EpisodeRules
    """With the threshold that is in force."""

    threshold_source: Literal["command", "file", "model"]
    model_threshold: float
    model_sha256: str | None
    verifier: str
    """The size at which it runs, or off."""

    look_s: float | None
    unverified: str | None
    """Why the verifier is not meant to run, if it is not."""

    fight: Event | None
    """The start of the fight, or test alarm, that is going on."""

    score: float | None
    problems: dict[str, str]
    """Sentences for the owner, by codes such as camera, too_dark, mqtt and storage."""

    warnings: list[str]
    has_picture: bool
    frames: int
    dropped_frames: int
    analysed_frames: int
    frame_rate_hz: float
    analysis_rate_hz: float
    stages: dict[str, StageTime]
    events: dict[str, int]
    """Counts since the start: fight_start, fight_end, pre_fight and test."""

    broker_connected: bool | None
    """None if no broker is set."""

    events_waiting: int
    temperature_c: float | None
    uptime_s: float

    @property
    def verifier_text(self) -> str:
        if self.look_s is not None:
            return f"{self.verifier} size, {self.look_s:.1f} s a look"
        return f"off; {self.unverified}" if self.unverified else "not running"

    @property
    def threshold(self) -> float:
        return self.rules.threshold

    @property
    def working_sections(self) -> set[str]:
        """Of the YAML file."""
        works = {"camera": self.has_picture, "mqtt": self.broker_connected is not False, "gpio": True}
        return {name for name, it_works in works.items() if it_works and name not in self.problems}

    @property
    def summary(self) -> str:
        return " ".join(self.problems.values()) or "All is well."


def temperature_c() -> float | None:
    try:
        return int(_THERMOMETER.read_text()) / 1000
    except (OSError, ValueError):
        return None


def health_payload(status: Status) -> str:
    return json.dumps(
        {
            "status": "fault" if status.problems else "ok",
            "problems": list(status.problems),
            "summary": status.summary,
            "verifier": status.verifier,
            "frame_rate_hz": round(status.frame_rate_hz, 1),
            "analysis_rate_hz": round(status.analysis_rate_hz, 1),
            "dropped_frames": status.dropped_frames,
            "temperature_c": status.temperature_c,
            "uptime_s": round(status.uptime_s),
        }
    )


def addresses() -> list[str]:
    """This computer's IPv4 addresses on its networks."""
    found = []
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            with suppress(OSError):  # the interface has no address
                reply = fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", name.encode()))
                found.append(socket.inet_ntoa(reply[20:24]))
    return [address for address in found if not address.startswith("127.")]


def status_text(status: Status, config: Config) -> str:
    """It holds no time and no counter, so that it changes, and wears the card, only when there is news."""
    own, web, mqtt = addresses(), config.web, config.mqtt
    host = web.host if web.host not in ("0.0.0.0", "::") else next(iter(own), "localhost")
    page = f"http://{f'[{host}]' if ':' in host else host}:{web.port}/"
    if any(code in status.problems for code in _CAMERA_PROBLEMS):
        camera = "NOT WORKING, see below"
    else:
        camera = "working" if status.frames else "starting"
    broker = "connected" if status.broker_connected else "NOT connected"
    rows = {
        "Name": status.name,
        "Address": ", ".join(own) or "none; not on a network",
        "Web page": page if web.password else "off; set web.password to turn it on",
        "Camera": f"{camera} ({status.source})",
        "Verifier": f"off; {status.unverified}" if status.unverified else status.verifier,
        "Arming": status.armed_reason,
        "MQTT": f"{mqtt.host}:{mqtt.effective_port}, {broker}" if mqtt.host else "off",
        "GPIO": "off" if config.gpio.pin is None else f"pin {config.gpio.pin}",
    }
    lines = ["fightcam writes this file. Editing it changes nothing.", ""]
    lines += [f"{label + ':':10}{value}" for label, value in rows.items()]
    lines += ["", *(f"PROBLEM: {message}" for message in status.problems.values())]
    if not has_output(config):
        lines.append(f"WARNING: {NO_OUTPUT}")
    return "\n".join(lines).rstrip() + "\n"
