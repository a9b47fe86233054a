"""A running camera, as other threads see it: the supervisor, the page and the broker's commands."""

import logging
import math
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

from fightcam.camera.budget import Budget, OwnThreshold
from fightcam.camera.loop import Loop
from fightcam.camera.saved_commands import Channel, SavedCommands
from fightcam.camera.setup import CameraSetup
from fightcam.camera.status import LEFT_DISARMED, OutputState, Status, health_payload, temperature_c
from fightcam.camera.walk_test import WalkTest
from fightcam.config.schema import Config
from fightcam.config.sections.arming import MAX_SNOOZE_MIN
from fightcam.detection.assessment import Assessment
from fightcam.detection.verifier.embedder import Embedder
from fightcam.errors import FightcamError
from fightcam.events import ID_PATTERN, Event
from fightcam.evidence.audit import AuditLog, arming_words, snooze_words
from fightcam.evidence.peak_store import MOTION_SCORER
from fightcam.frames import Floats, Image
from fightcam.health import Health
from fightcam.outputs.answers import Answers
from fightcam.outputs.output import Device, OutputContext
from fightcam.outputs.registry import NO_OUTPUT
from fightcam.video.pictures import masked_picture

log = logging.getLogger(__name__)

_HEALTH_S = 60.0
_STUCK_S = 10.0
_SWITCH_WORDS = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}
_COMMANDS_TAKE = {
    "armed": "ON or OFF",
    "threshold": "a number above 0, up to 1",
    "snooze": f"minutes, from 0 to {MAX_SNOOZE_MIN}",
}


@dataclass(frozen=True, slots=True)
class LivePicture:
    picture: Image
    """BGR with the privacy masks applied. It is the caller's to draw on."""

    time_s: float
    taken_at: float
    """When the frame arrived, on the monotonic clock."""

    heat: Floats | None
    assessment: Assessment | None
    threshold: float
    alerting: bool


class Camera:
    """One running camera: its status, picture and commands. Safe from any thread."""

    def __init__(
        self,
        setup: CameraSetup,
        device: Device,
        saved: SavedCommands,
        on_event: Callable[[Event], object],
    ) -> None:
        self.health = Health(device.health)
        self.error: Exception | None = None
        """The error that ended the camera's loop, if any."""

        self.hangs = False
        """The source could not be closed, so an ordinary exit might hang too."""

        self.clock, self._journal = device.clock, device.journal
        self._answers, self._audit = device.shared(Answers), AuditLog(device.journal, device.clock)
        context = OutputContext(setup.config, self.health, device, self._run_command)
        self._loop = Loop(setup, context, saved, on_event, _scorer_id_of)
        self.scores = self._loop.reader.scores
        self._thread = threading.Thread(target=self._run, name=f"loop-{setup.config.name}", daemon=True)
        self._started_at = self.clock.monotonic()
        self._publishing = threading.Lock()
        self._state: dict[str, str] = {}
        self._problems: dict[str, str] = {}
        self._health_at = 0.0

    @property
    def setup(self) -> CameraSetup:
        return self._loop.setup

    @property
    def config(self) -> Config:
        return self.setup.config

    @property
    def threshold(self) -> float:
        return self._loop.commands.threshold

    @property
    def budget(self) -> Budget:
        return self._loop.commands.budget

    @property
    def own_threshold(self) -> OwnThreshold:
        return self._loop.commands.own_threshold

    @property
    def embedder(self) -> Embedder | None:
        """The embedder that gives this camera's scores; None while the motion stage decides."""
        return _running_embedder(self.setup)

    @property
    def scorer_id(self) -> str:
        """Names what gives the scores: an embedder, or a model's motion stage.

        Stored peaks are keyed by it.
        """
        return _scorer_id_of(self.setup)

    @property
    def has_ended(self) -> bool:
        return self._thread.ident is not None and not self._thread.is_alive()

    @property
    def is_running(self) -> bool:
        """Whether its loop runs, and so answers requests."""
        return self._thread.is_alive() and not self._loop.stopping.is_set()

    @property
    def stepped_at(self) -> float:
        return self._loop.stepped_at

    def start(self) -> None:
        self._loop.stepped_at = self.clock.monotonic()
        self._thread.start()

    def stop(self, removed: bool = False) -> None:
        self._loop.removed = removed
        self._loop.stopping.set()
        self._loop.wake()

    def join(self, timeout_s: float) -> None:
        self._thread.join(max(timeout_s, 0))
        if self._thread.is_alive():
            self.hangs = True
            self._loop.alerts.silence()

    def apply_setup(self, setup: CameraSetup) -> Future[None]:
        return self._loop.requests.post(partial(self._loop.apply_setup, setup))

    def live_picture(self, max_side: int | None = None, with_heat: bool = True) -> LivePicture | None:
        """The latest picture, or None. Motion heat is computed only for a moment after each call for it."""
        loop, reader = self._loop, self._loop.reader
        reader.note_viewer(with_heat)
        taken_at = reader.frame_at
        if (frame := reader.frame) is None:
            return None
        picture = masked_picture(frame, self.config.privacy.masks, max_side)
        alerting = loop.alerts.current is not None
        return LivePicture(
            picture, frame.time_s, taken_at, reader.heat, reader.assessment, self.threshold, alerting
        )

    def status(self) -> Status:
        loop, setup, reader = self._loop, self.setup, self._loop.reader
        (armed, reason), assessment = loop.arming, reader.assessment
        is_verified, snooze_min = _running_embedder(setup) is not None, loop.commands.snooze_min
        left_disarmed = loop.commands.is_left_disarmed
        in_use = (output for output in loop.alerts.outputs if output.target(setup.config))
        outputs = {output.key: OutputState(output.connected, output.waiting) for output in in_use}
        return Status(
            name=setup.config.name,
            source=setup.source.name,
            simulated=setup.source.simulated,
            armed=armed,
            armed_reason=reason,
            snooze_min=snooze_min,
            left_disarmed=left_disarmed,
            rules=loop.episodes.rules,
            threshold_source=loop.commands.threshold_source,
            model_threshold=setup.model_threshold,
            model_sha256=setup.model_sha256,
            verifier="full" if is_verified else "off",
            look_s=setup.client.queue.look_s if is_verified else None,
            unverified=setup.unverified,
            fight=loop.alerts.current,
            acknowledged=self._answers.are_all_answered(setup.config.name),
            score=assessment.score if assessment else None,
            problems=self.health.problems,
            warnings=[LEFT_DISARMED] * left_disarmed + [NO_OUTPUT] * (not outputs),
            has_picture=reader.frame is not None,
            frames=reader.capture.frames,
            dropped_frames=reader.capture.dropped,
            analysed_frames=reader.analysed,
            frame_rate_hz=reader.frame_rate.hz,
            analysis_rate_hz=reader.analysis_rate.hz,
            stages={name: replace(stage) for name, stage in reader.stages.items()},
            events=dict(loop.alerts.counts),
            outputs=outputs,
            temperature_c=temperature_c(),
            uptime_s=self.clock.monotonic() - self._started_at,
        )

    def set_armed(self, armed: bool, channel: Channel = "web") -> None:
        self._loop.requests.ask(partial(self._loop.commands.set_armed, armed, channel))

    def snooze(self, minutes: float, then_arms: bool = True) -> None:
        self._loop.requests.ask(partial(self._loop.commands.snooze, minutes, then_arms))

    def acknowledge(self, event_id: str | None = None) -> None:
        """Acknowledges one of this camera's alerts; by default the latest, and all that are unanswered."""
        if (latest := self._answers.latest(self.config.name)) is None:
            raise FightcamError("There is no alert to acknowledge.")
        if event_id is None:
            self._loop.alerts.silence()
        for known in dict.fromkeys(one.id for one in (*self._answers.unanswered(self.config.name), latest)):
            if event_id in (None, known):
                self._answers.acknowledge(known)

    def return_to_file(self) -> None:
        """Puts the file's threshold back in force."""
        self._loop.requests.ask(self._loop.commands.return_to_file)

    def update_budget(self, **changes: object) -> None:
        """Changes fields of `budget`, and returns once that is in force."""
        self._loop.requests.ask(partial(self._loop.commands.update_budget, **changes))

    def write_peaks(self) -> None:
        """Stores the peaks that wait for the hourly write, and returns once they are stored."""
        self._loop.requests.ask(self._loop.peaks.write)
        self._journal.flush(_STUCK_S)

    @property
    def walk_test(self) -> WalkTest | None:
        """The present or the last walk test."""
        return self._loop.walk_test

    def begin_walk_test(self) -> None:
        self._loop.requests.ask(self._loop.begin_walk_test)

    def end_walk_test(self) -> None:
        self._loop.requests.ask(self._loop.end_walk_test)

    def test_alarm(self) -> Event:
        """Raises a test alarm, even disarmed or blind. Raises FightcamError during another alarm."""
        return self._loop.requests.ask(self._loop.begin_test)

    def report(self) -> Status:
        """Updates health and sends changed states to the outputs. It works while the loop hangs."""
        loop, now = self._loop, self.clock.monotonic()
        if self.is_running and now - loop.stepped_at > _STUCK_S:
            self.health.report("loop", "Detection has stopped. Restart fightcam.")
        unreachable = "The threshold is 1, which no score reaches, so no alert is raised."
        self.health.report("threshold", unreachable if self.threshold >= 1 else None)
        loop.alerts.report_health()
        loop.early_warning.report_health()
        with self._publishing:
            status = self.status()
            state = {
                "armed": "ON" if status.armed else "OFF",
                "threshold": f"{status.threshold:.4g}",
                "snooze": str(status.snooze_min),
                "acknowledged": "ON" if status.acknowledged else "OFF",
            }
            if now >= self._health_at or status.problems != self._problems:
                self._health_at, self._problems = now + _HEALTH_S, status.problems
                state["health"] = health_payload(status)
            if not (self.has_ended or state.items() <= self._state.items()):
                self._state |= state
                loop.alerts.set_state(state)
        return status

    def _run(self) -> None:
        self.report()  # so that the first `online` comes with the true state
        try:
            self._loop.run()
        except Exception as error:
            self.error = error
        finally:
            self.report()
            self._loop.alerts.close(self._loop.removed)
            self._loop.early_warning.close()
            self.hangs = not self._loop.reader.capture.close()

    def _run_command(self, name: str, text: str) -> None:
        """Checks a command from an output, on that output's thread, and passes it to the loop."""
        commands, post, number = self._loop.commands, self._loop.requests.post, _number(text)
        if name == "acknowledge":
            # In the loop, as an automation may answer before all outputs have the alert.
            post(partial(self.acknowledge, text if re.fullmatch(ID_PATTERN, text) else None))
            action = "acknowledged"
        elif name == "armed" and (armed := _SWITCH_WORDS.get(text.lower())) is not None:
            post(partial(commands.set_armed, armed, "mqtt"))
            action = arming_words(armed)
        elif name == "threshold" and 0 < number <= 1:
            post(partial(commands.set_threshold, number))
            action = f"set the threshold to {number:g}"
        elif name == "snooze" and 0 <= number <= MAX_SNOOZE_MIN:
            post(partial(commands.snooze, number))
            action = snooze_words(number)
        else:
            log.warning("mqtt: ignored %r on %s/set, which takes %s", text, name, _COMMANDS_TAKE[name])
            return
        self._audit.note("MQTT", None, self.config.name, action)


def _running_embedder(setup: CameraSetup) -> Embedder | None:
    return setup.embedder if setup.client.is_available else None


def _scorer_id_of(setup: CameraSetup) -> str:
    embedder = _running_embedder(setup)
    return embedder.id if embedder else f"{MOTION_SCORER} {setup.model_sha256 or setup.model_threshold}"


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
