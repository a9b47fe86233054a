"""The camera loop, and the face that it shows to other threads."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from fightcam.camera.alerts import NO_OUTPUT, TEST_ALARM_S, Alerts, has_output
from fightcam.camera.commands import Channel, Commands
from fightcam.camera.early_warning import EarlyWarning
from fightcam.camera.reader import CameraReader
from fightcam.camera.setup import Factories
from fightcam.camera.status import Status, health_payload, temperature_c
from fightcam.clock import WallClock
from fightcam.config.schema import Config
from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import Episode, EpisodeRules, Episodes
from fightcam.errors import FightcamError, VideoError
from fightcam.events import EndReason, Event, ScoreCurve
from fightcam.evidence.store import EventStore
from fightcam.frames import Floats, Frame, Image
from fightcam.health import Health
from fightcam.service.config_file import ConfigFile
from fightcam.service.systemd import notify
from fightcam.service.verifier import Verifier
from fightcam.video.pictures import masked_picture

if TYPE_CHECKING:
    from fightcam.phases.live import PreFightWarning

log = logging.getLogger(__name__)

T = TypeVar("T")

_WAIT_S = 0.1
_CHORES_S = 0.25
_HEALTH_S = 60.0
_ANSWER_S = 10.0
_LOADING_S = 60.0
_TRACE_LEAD_S = 10.0
_MAX_TRACE_POINTS = 600
_SWITCH_WORDS = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}


@dataclass(frozen=True, slots=True)
class View:
    picture: Image
    """BGR with the privacy masks applied. It is the caller's to draw on."""

    time_s: float
    heat: Floats | None
    assessment: Assessment | None
    threshold: float
    alerting: bool


class Service:
    """`run` is the loop. Every other public member is safe from any thread."""

    def __init__(
        self,
        config_path: Path | None,
        *,
        source: str | None = None,
        on_event: Callable[[Event], object] = lambda event: None,
        factories: Factories | None = None,
        clock: WallClock | None = None,
    ) -> None:
        clock = clock or WallClock()
        self.health = Health()
        factories = factories or Factories()
        self._verifier = Verifier(self.health, factories.network)
        assemble = partial(factories.assemble, self._verifier.line())
        self.config_file = ConfigFile(config_path, assemble, self.health, source)
        self._setup = setup = self.config_file.setup
        config = setup.config
        self._watch = CameraReader(setup.source, setup.detector, config.camera, self.health)
        self.scores = self._watch.scores
        self._alerts = Alerts(config, self.health, clock, on_event, self._on_mqtt_command)
        self._alerts.simulated = setup.source.simulated
        self._early_warning = EarlyWarning(self.health, self._on_warning)
        self._commands = Commands(
            config, setup.threshold, clock, self.health, self._alerts.journal.save_commands
        )
        self._episodes = Episodes(self._rules())
        self._arming = self._commands.armed()
        self._requests: queue.Queue[tuple[Callable[[], object], Future]] = queue.Queue(100)
        self._stopping = threading.Event()
        self._started_at = time.monotonic()
        self._chores_at = self._health_at = 0.0
        self._test_ends_at = math.inf
        self._disarmed_s = -math.inf
        self._state: dict[str, str] = {}
        self._problems: dict[str, str] = {}
        self.hangs = False
        """After `run`: the camera or the verifier could not be closed, so an ordinary exit might hang too."""

    @property
    def config(self) -> Config:
        return self._setup.config

    @property
    def config_path(self) -> Path | None:
        return self.config_file.path

    @property
    def store(self) -> EventStore:
        return EventStore.of(self.config)

    def view(self, max_side: int | None = None) -> View | None:
        """None while there is no picture. Heat is computed only for a moment after each call."""
        watch = self._watch
        watch.want_heat()
        if (frame := watch.frame) is None:
            return None
        picture = masked_picture(frame, self.config.privacy.masks, max_side)
        threshold, alerting = self._episodes.rules.threshold, self._alerts.current is not None
        return View(picture, frame.time_s, watch.heat, watch.assessment, threshold, alerting)

    def status(self) -> Status:
        setup, watch, mqtt = self._setup, self._watch, self._alerts.mqtt
        (armed, reason), assessment, network = self._arming, watch.assessment, self._verifier.network
        return Status(
            name=setup.config.name,
            source=setup.source.name,
            simulated=setup.source.simulated,
            armed=armed,
            armed_reason=reason,
            rules=self._episodes.rules,
            threshold_source=self._commands.threshold_source,
            model_threshold=setup.model_threshold,
            model_sha256=setup.model_sha256,
            verifier=network.size.name if network else "off",
            look_s=network.look_s if network else None,
            unverified=setup.unverified,
            fight=self._alerts.current,
            score=assessment.score if assessment else None,
            problems=self.health.problems,
            warnings=[] if has_output(setup.config) else [NO_OUTPUT],
            has_picture=watch.frame is not None,
            frames=watch.capture.frames,
            dropped_frames=watch.capture.dropped,
            analysed_frames=watch.analysed,
            frame_rate_hz=watch.frame_rate.hz,
            analysis_rate_hz=watch.analysis_rate.hz,
            stages={name: replace(stage) for name, stage in watch.stages.items()},
            events=dict(self._alerts.counts),
            broker_connected=mqtt.connected if setup.config.mqtt.host else None,
            events_waiting=mqtt.waiting,
            temperature_c=temperature_c(),
            uptime_s=time.monotonic() - self._started_at,
        )

    def set_armed(self, armed: bool, channel: Channel = "web") -> None:
        self._ask(lambda: self._commands.set_armed(armed, channel))

    def forget_threshold_command(self) -> None:
        self._ask(lambda: self._commands.set_threshold(None))

    def test_alarm(self) -> Event:
        """Works while disarmed, and without a picture. Raises FightcamError during another alarm."""
        return self._ask(self._begin_test)

    def reload(self) -> None:
        """For a file that fightcam has saved. Returns once it is in force.

        After a FightcamError the old settings stay.
        """
        self.config_file.reload(is_whole=True)
        self._ask(lambda: None)

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        """Until `stop`, or the end of a file."""
        capture = self._watch.capture
        self._alerts.start()
        self._alerts.recorder.set_paused(not self._arming[0])
        self._early_warning.start()
        self._early_warning.configure(self.config)
        self._start_verifier()
        capture.start()
        notify("READY=1")
        try:
            while not (self._stopping.is_set() or capture.exhausted):
                self._step()
            for assessment in takewhile(lambda _: not self._stopping.is_set(), self._watch.finish()):
                self._judge(assessment)
                self._chores()
        finally:
            notify("STOPPING=1")
            self._end("stopped")
            self._alerts.close()
            self._early_warning.close()
            self.hangs = not all([capture.close(), self._verifier.close()])
        if capture.ended and capture.error:
            raise VideoError(capture.error)

    def _start_verifier(self) -> None:
        """Loading holds the GIL, so it comes before the first frame. Only a file waits for a download."""
        setup = self._setup
        if setup.unverified:
            log.info("no verifier: %s", setup.unverified)
        self._verifier.configure(setup.verifier)
        self._verifier.start()
        give_up_at = math.inf if setup.source.finite else time.monotonic() + _LOADING_S
        while not self._verifier.is_settled(setup.source.finite) and time.monotonic() < give_up_at:
            if self._stopping.wait(_WAIT_S):
                return

    def _step(self) -> None:
        had_failed = self._watch.failed
        frame, assessment = self._watch.step(_WAIT_S)
        if self._watch.failed:
            if not had_failed and not self._testing:
                self._end("camera_fault")
        elif frame is not None:
            started = time.perf_counter()
            self._use(frame, assessment)
            self._watch.stages["outputs"].add(started)
        if time.monotonic() >= self._chores_at:
            self._chores()
        if not self._requests.empty():
            self._answer()

    def _use(self, frame: Frame, assessment: Assessment | None) -> None:
        armed = self._arming[0]
        if not armed:
            self._disarmed_s = frame.time_s
        if assessment:
            self._judge(assessment)
        if armed:
            self._alerts.recorder.add_frame(frame, self._episodes.unraised_since_s)
            self._early_warning.add_frame(frame)

    def _judge(self, assessment: Assessment) -> None:
        look = assessment.look
        if not self._arming[0] or (look and look.from_s <= self._disarmed_s):
            return
        if episode := self._episodes.push(assessment):
            if episode.end_s is None:
                self._alerts.end("stopped")  # a real fight takes over from a test
                frame = look.frame if look else self._watch.frame
                self._alerts.begin(episode, self._episodes.rules.threshold, frame, self._trace(episode))
            else:
                self._alerts.end("over", episode, self._trace(episode))

    def _end(self, reason: EndReason) -> None:
        episode = self._episodes.close()
        self._alerts.end(reason, episode, self._trace(episode) if episode else None)
        self._alerts.relay.release()

    def _trace(self, episode: Episode) -> ScoreCurve:
        rows = self.scores.recent()
        rows = rows[rows[:, 0] >= episode.start_s - _TRACE_LEAD_S]
        rows = rows[:: len(rows) // _MAX_TRACE_POINTS + 1].tolist()
        return [(round(time_s - episode.alert_s, 2), round(score, 3)) for time_s, score in rows]

    @property
    def _testing(self) -> bool:
        return self._alerts.current is not None and self._alerts.current.test

    def _begin_test(self) -> Event:
        if self._alerts.current is not None:
            raise FightcamError("An alarm is already on. Try again when it is over.")
        self._alerts.begin_test(self._watch.frame)
        self._test_ends_at = time.monotonic() + TEST_ALARM_S
        assert self._alerts.current is not None
        return self._alerts.current

    def _chores(self) -> None:
        now = time.monotonic()
        self._chores_at = now + _CHORES_S
        notify("WATCHDOG=1")  # from here alone, so that a loop that stands still is restarted
        self._follow_file()
        self._episodes.rules = self._rules()
        was_armed, self._arming = self._arming[0], self._commands.armed()
        if was_armed and not self._arming[0]:
            self._end("disarmed")
        if was_armed != self._arming[0]:
            self._alerts.recorder.set_paused(was_armed)
        if self._testing and now >= self._test_ends_at:
            self._alerts.end("over")
        for worker in (*self._alerts.workers, self._early_warning):
            worker.report_if_stuck()
        self._verifier.report_health()
        state = {"armed": "ON" if self._arming[0] else "OFF", "threshold": f"{self._commands.threshold:.4g}"}
        if now >= self._health_at or self.health.problems != self._problems:
            status = self.status()
            self._health_at, self._problems = now + _HEALTH_S, status.problems
            state["health"] = health_payload(status)
            notify(f"STATUS={status.summary}")
        if not state.items() <= self._state.items():
            self._state |= state
            self._alerts.mqtt.set_state(state)

    def _follow_file(self) -> None:
        old, new = self._setup, self.config_file.setup
        if new is old:
            return
        if new.source is not old.source or new.config.name != old.config.name:
            self._end("stopped")
        if new.source is not old.source:
            self._watch.frame = None  # the new masks may not fit the old view
            self._watch.capture.reopen(new.source)
        if new.detector is not old.detector:
            new.detector.reset()  # the line may hold a look that the old zones asked for
        self._watch.detector, self._watch.config = new.detector, new.config.camera
        self._verifier.configure(new.verifier)
        self._alerts.simulated = new.source.simulated
        self._alerts.configure(new.config)
        self._early_warning.configure(new.config)
        self._commands.configure(new.config, new.threshold)
        self._setup = new

    def _rules(self) -> EpisodeRules:
        config = self.config.detection
        return EpisodeRules(
            self._commands.threshold, config.min_duration_s, config.release_s, config.cooldown_s
        )

    def _on_mqtt_command(self, name: str, text: str) -> None:
        if name == "armed" and text.lower() in _SWITCH_WORDS:
            self._post(lambda: self._commands.set_armed(_SWITCH_WORDS[text.lower()], "mqtt"))
        elif name == "threshold" and 0 < (value := _number(text)) <= 1:
            self._post(lambda: self._commands.set_threshold(value))
        else:
            wanted = "ON or OFF" if name == "armed" else "a number above 0, up to 1"
            log.warning("mqtt: ignored %r on %s/set, which takes %s", text, name, wanted)

    def _on_warning(self, warning: "PreFightWarning") -> None:
        def advise() -> None:
            if self._arming[0] and self._episodes.current is None:
                self._alerts.advise(warning.score, warning.box, warning.zone)

        self._post(advise)

    def _post(self, request: Callable[[], T]) -> Future[T]:
        answer: Future[T] = Future()
        try:
            self._requests.put_nowait((request, answer))
        except queue.Full:
            log.warning("too many requests are waiting, so one is dropped")
            answer.set_exception(FightcamError("The camera is busy. Try again."))
        return answer

    def _ask(self, request: Callable[[], T]) -> T:
        answer = self._post(request)
        try:
            return answer.result(_ANSWER_S)
        except TimeoutError:
            answer.cancel()
            raise FightcamError("The camera does not respond.") from None

    def _answer(self) -> None:
        request, answer = self._requests.get()
        if answer.set_running_or_notify_cancel():
            try:
                result = request()
            except FightcamError as error:
                answer.set_exception(error)
            else:
                self._chores()  # so that the caller sees the effect at once
                answer.set_result(result)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
