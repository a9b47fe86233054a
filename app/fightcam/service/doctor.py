"""Checks each part of an installation, and says how to mend it.

A running camera holds the sensor and the GPIO line, and may have passwords in its environment. So where
one runs, it is asked; where none does, each part is opened here. No check raises an alert.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from fightcam.camera.picture_checks import MESSAGES, picture_problem
from fightcam.camera.reader import LiveDetector
from fightcam.camera.setup import make_detector, model_checksum, why_unverified
from fightcam.camera.status import BLINDING_PROBLEMS
from fightcam.camera.view_check import MESSAGES as VIEW_MESSAGES
from fightcam.camera.view_check import ViewCheck
from fightcam.clock import Clock
from fightcam.config.addresses import page_url
from fightcam.config.loader import ConfigError
from fightcam.config.schema import Config
from fightcam.config.sections.camera import NETWORK
from fightcam.config.sections.web import WEAK, WebConfig
from fightcam.detection.assessment import MIN_USABLE_HZ
from fightcam.detection.verifier.embedder import MOTION_DECIDES, Embedder
from fightcam.detection.zones import WatchedArea
from fightcam.errors import FightcamError, NetworkError, VideoError
from fightcam.evidence.disks import MEGABYTE, Folder
from fightcam.evidence.store import EventStore
from fightcam.frames import Frame
from fightcam.health import Finding
from fightcam.motion.native import BACKENDS
from fightcam.outputs.output import Output
from fightcam.outputs.registry import NO_OUTPUT, OUTPUTS, outputs_set
from fightcam.service import control
from fightcam.service.capacity import STREAM, capacity, detection_share
from fightcam.service.config_file import check_file, config_in_force
from fightcam.service.verifier import time_look
from fightcam.sources.live import open_source
from fightcam.sources.probe import probe_source

StatusFields = dict[str, Any]
"""What a running camera says of itself."""

_STILL_S = 2.0
_LOW_SPACE_MB = 50
_CABLE = "Check the camera, its cable and camera.source."


def examine(config_path: Path | None) -> Iterator[tuple[str, Finding]]:
    """Each check's name and finding, as it is made."""
    try:
        config = check_file(config_path) if config_path else Config()
    except ConfigError as error:
        yield "config", Finding("FAIL", str(error), "Correct the file, then run this again.")
        try:
            config = config_in_force(config_path)
        except ConfigError:
            return
    else:
        if silent := [name for name, camera in config.all_cameras.items() if not outputs_set(camera)]:
            yield "config", Finding("warn", f"{', '.join(silent)}: " * bool(config.cameras) + NO_OUTPUT)
        else:
            yield "config", Finding("ok", f"{config_path} is valid.")

    running: dict[str, Any] = {}
    yield _checked(
        "service", partial(_service, config, running), "Restart it: sudo systemctl restart fightcam"
    )
    load = cache(_timed_network)
    doctors = {name: _CameraDoctor(one, running.get(name), load) for name, one in config.all_cameras.items()}
    for name, doctor in doctors.items():
        for check, finding in doctor.examine():
            yield f"{name}: {check}" if config.cameras else check, finding
    yield "capacity", _capacity([doctor.share for doctor in doctors.values()])
    yield "web", _web(config.web)
    remedy = "Mount the disk or free some space, and let this user write there."
    yield _checked("storage", partial(_storage, config, next(iter(running.values()), None)), remedy)
    yield "clock", _clock()


def _checked(name: str, check: Callable[[], Finding], remedy: str) -> tuple[str, Finding]:
    """Runs a check, and turns its FightcamError into a failed finding."""
    try:
        return name, check()
    except FightcamError as error:
        return name, Finding("FAIL", str(error), remedy)


def _raise_reported(running: StatusFields | None, *codes: str) -> None:
    problems = running["problems"] if running else {}
    if found := [problems[code] for code in codes if code in problems]:
        raise FightcamError(" ".join(found))


def _service(config: Config, running: dict[str, StatusFields]) -> Finding:
    """Checks the running service, and puts each camera's status into `running`."""
    running |= control.ask(config, "status") or {}
    if not running:
        return Finding("off", "No camera is running with these settings, so each part is opened here.")
    covered = {
        *BLINDING_PROBLEMS,
        *VIEW_MESSAGES,
        "verifier",
        "storage",
        "evidence",
        "clock",
        "gpio_power_on",
        *(output.key for output in OUTPUTS),
    }
    if others := {
        text for one in running.values() for code, text in one["problems"].items() if code not in covered
    }:
        return Finding("FAIL", " ".join(sorted(others)), "The log has more: journalctl --unit fightcam")
    if disarmed := [name for name, one in running.items() if not one["armed"]]:
        return Finding(
            "warn", f"Running, but disarmed: {', '.join(disarmed)}.", "Arm it, or check arming.schedule."
        )
    return Finding("ok", "Running and armed.")


def _storage(config: Config, running: StatusFields | None) -> Finding:
    _raise_reported(running, "storage", "evidence")
    needs = {"storage.path": (config.storage.path, float(_LOW_SPACE_MB))}
    if config.records:
        needs["evidence.path"] = (config.media_path, config.evidence.min_free_mb)
    details = []
    for key, (path, needed_mb) in needs.items():
        free_mb = Folder(path, key).check() / MEGABYTE
        if free_mb < needed_mb:
            raise FightcamError(f"{path} has {free_mb:.0f} MB free, and needs {needed_mb:.0f} MB.")
        details.append(f"{path} has {free_mb:.0f} MB free.")
    EventStore.of(config).recent(1)
    return Finding("ok", " ".join(details))


def _capacity(shares: Sequence[float | None]) -> Finding:
    if not (measured := [share for share in shares if share]):
        return Finding("off", "It cannot be measured while detection fails.")
    cameras, limit = capacity(max(measured))
    detail = f"This computer can carry about {cameras} cameras of {STREAM}, going by {limit}."
    return Finding("ok", detail) if len(shares) <= cameras else Finding("warn", detail, "Use fewer cameras.")


def _web(web: WebConfig) -> Finding:
    if not web.password:
        return Finding("off", "There is no page; set web.password to turn it on.")
    if weak := " ".join(f"web.{key} {WEAK}." for key in web.weak_passwords):
        return Finding("warn", weak, "Change it in the YAML file.")
    if not (web.tls or web.is_local):
        return Finding(
            "warn", "The password and the pictures cross the network in the clear.", "Remove web.tls."
        )
    return Finding("ok", f"The page is at {page_url(web)}")


def _clock() -> Finding:
    clock = Clock()
    now = f"{clock.now().astimezone():%Y-%m-%d %H:%M %Z}"
    if clock.synchronised():
        return Finding("ok", f"{now}, synchronised.")
    return Finding(
        "warn",
        f"{now}, not synchronised: times may be wrong, TLS may fail, and the schedule never disarms.",
        "Let it reach a time server, and run: sudo timedatectl set-ntp true",
    )


def _timed_network(embedder: Embedder) -> Finding:
    try:
        return Finding("ok", f"A look takes {time_look(embedder):.2f} s.")
    except NetworkError as error:
        raise NetworkError(f"{error} {MOTION_DECIDES}") from error


class _CameraDoctor:
    def __init__(
        self, config: Config, running: StatusFields | None, try_network: Callable[[Embedder], Finding]
    ) -> None:
        self._config, self._running, self._try_network = config, running, try_network
        self._raise_reported = partial(_raise_reported, running)
        self._detector: LiveDetector | None = None
        self._view = ViewCheck(WatchedArea(config.detection.zones, config.detection.ignore))
        self._moved_s = -math.inf
        self.share: float | None = None
        """The share of a core that its detection takes, once that has been measured."""

    def examine(self) -> Iterator[tuple[str, Finding]]:
        """Runs this camera's checks. `model` comes before those that use it."""
        on_network = self._config.camera.source.startswith(NETWORK)
        remedy = "Check camera.source; fightcam discover finds addresses." if on_network else _CABLE
        yield _checked("camera", self.camera, remedy)
        yield "view", self.view()
        yield _checked(
            "model", self.model, "Remove detection.model to use the shipped one, or install fightcam again."
        )
        yield _checked(
            "verifier", self.verifier, "With internet, run fightcam fetch (with sudo on an installed camera)."
        )
        yield _checked(
            "speed", self.speed, "Check the power supply and the cooling, and lower camera.width and height."
        )
        for output in OUTPUTS:
            yield _checked(output.check_name, partial(self.output, output), output.remedy)

    def camera(self) -> Finding:
        if self._running:
            self._raise_reported("camera", "loop", *MESSAGES)
            if not self._running["frames"]:
                return Finding("warn", "No picture has arrived yet.", "Run this again in a minute.")
            return Finding("ok", f"{self._running['source']}, {self._running['frame_rate_hz']:.0f} fps.")
        source = open_source(self._config.camera, self._config.storage.path)
        frame, rate_hz = probe_source(source, lambda frame: not source.simulated and self._is_judging(frame))
        if problem := picture_problem(frame.gray):
            raise VideoError(MESSAGES[problem])
        detail = f"{source.name}, {frame.gray.shape[1]}x{frame.gray.shape[0]}, {rate_hz:.0f} fps."
        if round(rate_hz) < MIN_USABLE_HZ:
            return Finding("FAIL", detail, "Set the camera to 10 frames a second or more, or add light.")
        return Finding("ok", detail)

    def _is_judging(self, frame: Frame) -> bool:
        """Shows a frame to the check of the view. Returns whether more would help it."""
        if self._view.push(frame):
            self._moved_s = frame.time_s
        return not self._view.has_judged and frame.time_s - self._moved_s < _STILL_S

    def view(self) -> Finding:
        problems = self._running["problems"] if self._running else [self._view.problem]
        walk = "The walk test on the page shows where it can see a fight."
        if found := [message for code, message in VIEW_MESSAGES.items() if code in problems]:
            return Finding("warn", " ".join(found), walk)
        if not (self._running or self._view.has_judged):
            return Finding("off", f"Too little has moved to judge it. {walk}")
        return Finding("ok", "Nothing says that people are too small, or not upright.")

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
        embedder, simulated = self._detector.embedder, self._config.camera.source == "demo"
        reason = why_unverified(self._config.detection, embedder is not None, simulated)
        if reason or embedder is None:
            return Finding("off", f"The motion stage decides alone: {reason}.")
        if self._running:  # a small board has no room for a second network
            return Finding("ok", f"The camera reports: {self._running['verifier_text']}.")
        return self._try_network(embedder)

    def speed(self) -> Finding:
        self._raise_reported("too_slow", "overloaded")
        if self._detector is None:
            return Finding("off", "It cannot be measured without a model.")
        share = self.share = detection_share(self._detector)
        detail = f"Detection takes {share:.1%} of one core, on the {BACKENDS[0]} kernels."
        if share >= 1:
            raise FightcamError(f"Too slow. {detail}")
        return Finding("ok", detail)

    def output(self, output: type[Output]) -> Finding:
        if not output.target(self._config):
            return Finding("off", f"The {output.key} section names no output.")
        self._raise_reported(output.key)
        state = self._running and self._running["outputs"].get(output.key)
        return output.check(self._config, in_use=bool(state and state["connected"] is not False))
