"""Checks each part of an installation, and says how to mend it.

A running camera holds the sensor and the GPIO line, and may have passwords in its environment. So where
one runs, it is asked; where none does, each part is opened here. No check raises an alert.
"""

import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fightcam.camera.alerts import NO_OUTPUT, has_output
from fightcam.camera.picture_checks import MESSAGES, judge
from fightcam.camera.reader import FightDetector
from fightcam.camera.setup import make_detector, model_checksum, why_unverified
from fightcam.clock import WallClock
from fightcam.config.loader import ConfigError, load_config
from fightcam.config.schema import Config
from fightcam.detection.assessment import MIN_USABLE_HZ
from fightcam.detection.verifier.network import load_network
from fightcam.detection.verifier.weights import MOTION_DECIDES
from fightcam.errors import FightcamError, NetworkError, VideoError
from fightcam.evidence.disks import MEGABYTE, Folder
from fightcam.evidence.store import EventStore
from fightcam.frames import Frame
from fightcam.motion.native import BACKENDS
from fightcam.outputs.broker import Connection
from fightcam.outputs.gpio import find_header, open_line
from fightcam.service import control
from fightcam.service.config_file import config_in_force
from fightcam.sources.demo import FPS, demo_frames
from fightcam.sources.live import Source, open_source

BOOT_CONFIG = Path("/boot/firmware/config.txt")
KERNEL_MODULES = Path("/sys/module")
CAMERA_LIMIT_S = 30.0

_LOOK_S = 2.0  # long enough for the exposure to settle
_TIMED_S = 6
_LAST_PULLED_UP_PIN = 8  # From power-on, a Pi pulls GPIO 0 to 8 high and the others low.
_LOW_SPACE_MB = 50


class Finding(NamedTuple):
    verdict: Literal["ok", "off", "warn", "FAIL"]
    detail: str
    mend: str = ""


def examine(config_path: Path | None) -> Iterator[tuple[str, Finding]]:
    """Each check's name and finding, as it is made."""
    try:
        config = load_config(config_path) if config_path else Config()
    except ConfigError as error:
        yield "config", Finding("FAIL", str(error), "Correct the file, then run this again.")
        try:
            config = config_in_force(config_path)
        except ConfigError:
            return
    else:
        if has_output(config):
            yield "config", Finding("ok", f"{config_path} is valid.")
        else:
            yield "config", Finding("warn", NO_OUTPUT)

    doctor = _Doctor(config)
    checks: dict[str, tuple[Callable[[], Finding], str]] = {
        "service": (doctor.service, "Restart it: sudo systemctl restart fightcam"),
        "camera": (doctor.camera, "Check the camera, its cable and camera.source."),
        "model": (doctor.model, "Remove detection.model to use the shipped one, or install fightcam again."),
        "verifier": (
            doctor.verifier,
            "With internet, run fightcam fetch (with sudo on an installed camera).",
        ),
        "speed": (doctor.speed, "Check the power supply and the cooling, and lower camera.width and height."),
        "broker": (doctor.broker, "Check the network, that the broker runs, and the mqtt section."),
        "gpio": (doctor.gpio, "Check gpio.pin (the BCM number); gpioinfo shows who holds each line."),
        "storage": (doctor.storage, "Mount the disk or free some space, and let this user write there."),
        "clock": (doctor.clock, ""),
    }
    for name, (check, mend) in checks.items():
        try:
            yield name, check()
        except FightcamError as error:
            yield name, Finding("FAIL", str(error), mend)


class _Doctor:
    """A check that fails raises FightcamError. `service` comes first, and `model` before its users."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._running: dict[str, Any] | None = None
        self._detector: FightDetector | None = None

    def service(self) -> Finding:
        self._running = control.ask(self._config, "status")
        if self._running is None:
            return Finding("off", "No camera is running with these settings, so each part is opened here.")
        covered = {
            "camera",
            "too_slow",
            "verifier",
            "mqtt",
            "gpio",
            "storage",
            "evidence",
            "clock",
            *MESSAGES,
        }
        if others := [text for code, text in self._running["problems"].items() if code not in covered]:
            return Finding("FAIL", " ".join(others), "The log has more: journalctl --unit fightcam")
        if not self._running["armed"]:
            return Finding("warn", "Running, but disarmed.", "Arm it, or check arming.schedule.")
        return Finding("ok", "Running and armed.")

    def camera(self) -> Finding:
        if self._running:
            self._raise_reported("camera", *MESSAGES)
            if not self._running["frames"]:
                return Finding("warn", "No picture has arrived yet.", "Run this again in a minute.")
            return Finding("ok", f"{self._running['source']}, {self._running['frame_rate_hz']:.0f} fps.")
        source = open_source(self._config.camera)
        frame, rate_hz = _look_with_limit(source)
        if problem := judge(frame.gray):
            raise VideoError(MESSAGES[problem])
        detail = f"{source.name}, {frame.gray.shape[1]}x{frame.gray.shape[0]}, {rate_hz:.0f} fps."
        if round(rate_hz) < MIN_USABLE_HZ:
            return Finding("FAIL", detail, "Set the camera to 10 frames a second or more, or add light.")
        return Finding("ok", detail)

    def model(self) -> Finding:
        settings = self._config.detection
        self._detector, threshold = make_detector(settings)
        name = settings.model or "The shipped model"
        threshold = settings.threshold or threshold
        if self._running:
            if self._running["model_sha256"] != model_checksum(settings):
                detail = f"{name} is not the model that the running camera uses."
                return Finding("FAIL", detail, "Correct any mistake above, or restart the camera.")
            threshold = self._running["threshold"]
        return Finding("ok", f"{name} gives its known answers; threshold {threshold:.4g}.")

    def verifier(self) -> Finding:
        self._raise_reported("verifier")
        if self._detector is None:
            return Finding("off", "It cannot be tried without a model.")
        settings = self._config.detection
        if reason := why_unverified(settings, self._detector.has_heads, self._config.camera.source == "demo"):
            return Finding("off", f"The motion stage decides alone: {reason}.")
        if self._running:  # a small board has no room for a second network
            return Finding("ok", f"The camera reports: {self._running['verifier_text']}.")
        try:
            network = load_network(settings.verifier)
        except NetworkError as error:
            raise NetworkError(f"{error} {MOTION_DECIDES}") from error
        return Finding("ok", f"The {network.size.name} size takes {network.look_s:.1f} s a look.")

    def speed(self) -> Finding:
        self._raise_reported("too_slow")
        if self._detector is None:
            return Finding("off", "It cannot be measured without a model.")
        busy_s = 0.0
        for frame in islice(demo_frames(), 0, _TIMED_S * FPS, FPS // 10):
            started_s = time.thread_time()
            self._detector.push(frame)
            busy_s += time.thread_time() - started_s
        share = busy_s / _TIMED_S
        detail = f"Detection takes {share:.1%} of one core, on the {BACKENDS[0]} kernels."
        if share >= 1:
            raise FightcamError(f"Too slow. {detail}")
        return Finding("ok", detail)

    def broker(self) -> Finding:
        mqtt = self._config.mqtt
        if mqtt.host is None:
            return Finding("off", "mqtt.host is not set.")
        self._raise_reported("mqtt")
        if not (self._running and self._running["broker_connected"]):
            Connection(mqtt).close()
        return Finding("ok", f"{mqtt.host}:{mqtt.effective_port} accepts the connection.")

    def gpio(self) -> Finding:
        gpio = self._config.gpio
        if gpio.pin is None:
            return Finding("off", "gpio.pin is not set.")
        self._raise_reported("gpio")
        if not self._running:
            open_line(gpio).release()
        hazard = None if gpio.chip else header_hazard(gpio.pin, gpio.active_low, find_header().label)
        return hazard or Finding("ok", f"Line {gpio.pin} can be driven. Try the wiring with test-alarm.")

    def storage(self) -> Finding:
        config = self._config
        self._raise_reported("storage", "evidence")
        needs = {"storage.path": (config.storage.path, float(_LOW_SPACE_MB))}
        if config.evidence.enabled:
            needs["evidence.path"] = (config.media_path, config.evidence.min_free_mb)
        details = []
        for key, (path, needed_mb) in needs.items():
            free_mb = Folder(path, key).check() / MEGABYTE
            if free_mb < needed_mb:
                raise FightcamError(f"{path} has {free_mb:.0f} MB free, and needs {needed_mb:.0f} MB.")
            details.append(f"{path} has {free_mb:.0f} MB free.")
        EventStore.of(config).recent(1)
        return Finding("ok", " ".join(details))

    def clock(self) -> Finding:
        clock = WallClock()
        now = f"{clock.now().astimezone():%Y-%m-%d %H:%M %Z}"
        if clock.synchronised():
            return Finding("ok", f"{now}, synchronised.")
        return Finding(
            "warn",
            f"{now}, not synchronised: times may be wrong, TLS may fail, and the schedule never disarms.",
            "Let it reach a time server, and run: sudo timedatectl set-ntp true",
        )

    def _raise_reported(self, *codes: str) -> None:
        problems = self._running["problems"] if self._running else {}
        if found := [problems[code] for code in codes if code in problems]:
            raise FightcamError(" ".join(found))


def header_hazard(pin: int, active_low: bool, label: str) -> Finding | None:
    """What could leave a relay on a Pi's header switched on while fightcam is not running."""
    setting = f"gpio={pin}={'op,dh,pu' if active_low else 'op,dl,pd'}"
    boot_text = BOOT_CONFIG.read_text(errors="replace") if BOOT_CONFIG.exists() else ""
    if active_low != (pin <= _LAST_PULLED_UP_PIN) and not re.search(rf"(?m)^{setting}\b", boot_text):
        return Finding(
            "warn",
            f"From power-on, the Pi pulls line {pin} to the level that switches the relay on.",
            f"Move it to GPIO {'5 or 6' if active_low else '17 or 27'}, or put {setting} in {BOOT_CONFIG}.",
        )
    # Both drivers are built into every Pi kernel, and strict_gpiod sets only the board's own.
    driver = "pinctrl_rp1" if label == "pinctrl-rp1" else "pinctrl_bcm2835"
    switch = KERNEL_MODULES / driver / "parameters/persist_gpio_outputs"
    if switch.exists() and switch.read_text().strip() == "Y":
        detail = "This kernel keeps a line driven after its program has died."
        return Finding("warn", detail, f"Put dtparam=strict_gpiod in {BOOT_CONFIG}, and reboot.")
    return None


def _look_with_limit(source: Source) -> tuple[Frame, float]:
    """On a thread that can be left behind, as a broken camera may hang on reading or on closing."""
    answer: Future[tuple[Frame, float]] = Future()

    def look() -> None:
        try:
            answer.set_result(_look(source))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=look, name="doctor-camera", daemon=True).start()
    try:
        return answer.result(CAMERA_LIMIT_S)
    except TimeoutError:
        raise VideoError(f"Reading {source.name} hangs.") from None


def _look(source: Source) -> tuple[Frame, float]:
    """The last of a few seconds' pictures, and their rate."""
    times_s: list[float] = []
    with closing(source.frames()) as frames:
        for frame in frames:
            times_s.append(frame.time_s)
            if times_s[-1] - times_s[0] >= _LOOK_S:
                break
    if not times_s or times_s[-1] <= times_s[0]:
        raise VideoError(f"Too few pictures came from {source.name}.")
    return frame, (len(times_s) - 1) / (times_s[-1] - times_s[0])
