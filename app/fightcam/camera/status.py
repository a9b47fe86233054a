"""The running camera at one moment, for the page, the health topic and status.txt."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from fightcam.camera.commands import ThresholdSource
from fightcam.camera.picture_checks import MESSAGES
from fightcam.camera.reader import StageTime
from fightcam.detection.episodes import EpisodeRules
from fightcam.events import Event

_THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")
BLINDING_PROBLEMS = ("camera", "loop", "too_slow", "overloaded", *MESSAGES)
"""The problems with which a camera misses fights."""

LEFT_DISARMED = "This camera is disarmed, and no schedule will arm it again."


class OutputState(NamedTuple):
    connected: bool | None
    waiting: int


@dataclass(frozen=True, slots=True)
class Status:
    name: str
    source: str
    simulated: bool
    armed: bool
    armed_reason: str
    snooze_min: int
    left_disarmed: bool
    """Whether the camera is disarmed, and only a command will arm it."""

    rules: EpisodeRules
    """The episode rules, with the threshold that is in force."""

    threshold_source: ThresholdSource
    model_threshold: float
    model_sha256: str | None
    verifier: Literal["full", "off"]
    """Whether the verifier runs, in the words of the health topic."""

    look_s: float | None
    """How long the latest look took."""

    unverified: str | None
    """Why the verifier is not meant to run, if it is not."""

    fight: Event | None
    """The start of the fight, or test alarm, that is going on."""

    acknowledged: bool | None
    """Whether the latest alert is answered, and no other awaits that; None if there has been no alert."""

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

    outputs: dict[str, OutputState]
    """The state of each configured output, by its key."""

    temperature_c: float | None
    uptime_s: float

    @property
    def verifier_text(self) -> str:
        if self.verifier != "off":
            return "on" if self.look_s is None else f"on, {self.look_s:.2f} s a look"
        return f"off; {self.unverified}" if self.unverified else "not running"

    @property
    def broker_connected(self) -> bool | None:
        """Whether the MQTT broker is connected; None if no broker is set."""
        return self.outputs["mqtt"].connected if "mqtt" in self.outputs else None

    @property
    def events_waiting(self) -> int:
        return self.outputs["mqtt"].waiting if "mqtt" in self.outputs else 0

    @property
    def threshold(self) -> float:
        return self.rules.threshold

    @property
    def working_sections(self) -> set[str]:
        """The sections of the YAML file whose settings work at the moment."""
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
