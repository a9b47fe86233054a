"""One camera's loop: from frames to alerts, under its arming."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from fightcam.camera.alerts import TEST_ALARM_S, Alerts
from fightcam.camera.commands import Commands
from fightcam.camera.early_warning import EarlyWarning
from fightcam.camera.packet_feed import PacketFeed
from fightcam.camera.peak_log import PeakLog
from fightcam.camera.reader import CameraHangs, CameraReader
from fightcam.camera.requests import Requests
from fightcam.camera.saved_commands import SavedCommands
from fightcam.camera.setup import CameraSetup
from fightcam.camera.status import BLINDING_PROBLEMS
from fightcam.camera.view_check import MESSAGES as VIEW_MESSAGES
from fightcam.camera.view_check import ViewCheck
from fightcam.camera.walk_test import WALK_MINUTES, WalkTest
from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import Episode, EpisodeRules, Episodes
from fightcam.detection.zones import WatchedArea
from fightcam.errors import FightcamError, VideoError
from fightcam.events import EndReason, Event, ScoreCurve
from fightcam.frames import Frame
from fightcam.outputs.output import OutputContext
from fightcam.sources.stillness import Stillness

if TYPE_CHECKING:
    from fightcam.phases.live import PreFightWarning

log = logging.getLogger(__name__)

_WAIT_S = 0.2
_UPDATE_S = 0.25
_AFTER_FAILURE_S = 1.0
_TRACE_LEAD_S = 10.0
_MAX_TRACE_POINTS = 600


class Loop:
    """Runs one camera on its own thread.

    Other threads may read its attributes. They change it only through `requests` and `stopping`.
    """

    def __init__(
        self,
        setup: CameraSetup,
        context: OutputContext,
        saved: SavedCommands,
        on_event: Callable[[Event], object],
        scorer_id: Callable[[CameraSetup], str],
    ) -> None:
        self.setup = setup
        self.requests = Requests(self.wake)
        self.stopping = threading.Event()
        self.removed = False
        self._health, self._device, self._clock = context.health, context.device, context.device.clock
        self.stepped_at = self._clock.monotonic()
        self.reader = CameraReader(
            setup.source, setup.detector, setup.config.camera, self._health, self._clock
        )
        self.alerts = Alerts(context, on_event)
        self.early_warning = EarlyWarning(self._health, self._clock, self._on_warning)
        self.commands = Commands(
            setup.config, setup.threshold, self._clock, self._health, saved, lambda: scorer_id(self.setup)
        )
        self.episodes = Episodes(self._rules())
        self.arming = self.commands.armed()
        self.alerts.simulated = setup.source.simulated
        setup.client.want(not setup.unverified)
        self.packets = PacketFeed(self.alerts.recorder, self._health, self._clock)
        self.peaks = PeakLog(setup.config, self._device, lambda: scorer_id(self.setup))
        self.walk_test: WalkTest | None = None
        self._begin_view()
        self._update_at = 0.0
        self._test_ends_at = math.inf
        self._disarmed_s = -math.inf

    def run(self) -> None:
        """Runs until `stopping` is set or a file ends. The caller then closes the loop's parts."""
        self.alerts.start()
        self.alerts.recorder.set_paused(not self.arming[0])
        self.early_warning.start()
        self.early_warning.configure(self.setup.config)
        self.packets.update(self.setup.source, has_picture=False)
        self.peaks.write()  # the first week is counted from here
        self.reader.capture.start()
        try:
            while not (self.stopping.is_set() or self.reader.capture.exhausted):
                self._guarded_step()
            for assessment in takewhile(lambda _: not self.stopping.is_set(), self.reader.finish()):
                self._take_assessment(assessment)
                self._update()
        finally:
            self._end("stopped")
            self.packets.close()
            self.peaks.write()
        if self.reader.capture.ended and self.reader.capture.error:
            raise VideoError(self.reader.capture.error)

    def wake(self) -> None:
        """Ends the loop's wait for a frame. Safe from any thread."""
        self.reader.capture.wake()

    def apply_setup(self, new: CameraSetup) -> None:
        old, self.setup = self.setup, new
        new.client.want(not new.unverified)
        if new.embedder != old.embedder:  # no peak may hold the looks of two
            self.peaks.close_peak()
            self.peaks.write()
        if new.source is not old.source:
            self._end("stopped")
            self.reader.frame = None  # the new masks may not fit the old view
            new.detector.reset()
            self.reader.capture.reopen(new.source)
        if new.source is not old.source or new.detector is not old.detector:
            self._begin_view()
        self.reader.detector, self.reader.config = new.detector, new.config.camera
        self.alerts.simulated = new.source.simulated
        self.alerts.configure(new.config)
        self.peaks.config = new.config
        self.early_warning.configure(new.config)
        self.commands.configure(new.config, new.threshold)

    def begin_test(self) -> Event:
        if self.alerts.current is not None:
            raise FightcamError("An alarm is already on. Try again when it is over.")
        self.alerts.begin_test(self.reader.frame)
        self._test_ends_at = self._clock.monotonic() + TEST_ALARM_S
        assert self.alerts.current is not None
        return self.alerts.current

    def begin_walk_test(self) -> None:
        """Snoozes the camera. The test lasts until that ends, in whatever way."""
        self.commands.snooze(WALK_MINUTES, then_arms=False)
        self.walk_test = WalkTest(self._watched_area, self.episodes.rules)

    def end_walk_test(self) -> None:
        if self._walking:
            self.commands.snooze(0)

    @property
    def _walking(self) -> WalkTest | None:
        return self.walk_test if self.walk_test and self.walk_test.is_on else None

    @property
    def _watched_area(self) -> WatchedArea:
        return WatchedArea(self.setup.config.detection.zones, self.setup.config.detection.ignore)

    def _begin_view(self) -> None:
        self._view = ViewCheck(self._watched_area)
        self.reader.stillness = Stillness(self._watched_area, self.setup.config.camera.rotation)
        self._health.report_one_of(VIEW_MESSAGES, None)

    def _guarded_step(self) -> None:
        """Takes one step. A failure is reported, not raised, so that the other cameras go on."""
        try:
            self._step()
        except CameraHangs:
            if len(self._device.config.all_cameras) == 1:
                raise
            self.reader.abandon_capture()
        except Exception as error:
            message = f"Detection failed with {type(error).__name__}; the log has the details."
            if self._health.problems.get("loop") != message:
                log.exception("%s failed", self.setup.config.name)
            self._health.report("loop", message)
            self._end("camera_fault")
            self.reader.detector.reset()
            self._clock.wait(self.stopping, _AFTER_FAILURE_S)

    def _step(self) -> None:
        if self._clock.monotonic() >= self._update_at:
            self._update()
        self.requests.answer_one(self._update)
        had_failed = self.reader.failed
        frame, assessment = self.reader.step(_WAIT_S + self.setup.source.batch_window.length_s)
        failed = self.reader.failed
        if failed and not had_failed and not self._testing:
            self._end("camera_fault")
        if frame is not None and not failed:
            started = time.perf_counter()
            self._take_frame(frame, assessment)
            self.reader.stages["outputs"].add(started)
        elif assessment:  # the pictures cannot be believed, but a look at earlier ones can
            self._take_assessment(
                assessment if assessment.look else replace(assessment, score=0.0, ready=False)
            )
        if assessment and assessment.ready:
            self._health.report("loop", None)

    def _take_frame(self, frame: Frame, assessment: Assessment | None) -> None:
        armed = self.arming[0]
        if not armed:
            self._disarmed_s = frame.time_s
        if assessment:
            self._take_assessment(assessment)
        if assessment and assessment.box and not self.setup.source.simulated and self._view.push(frame):
            self._health.report_one_of(VIEW_MESSAGES, self._view.problem)
        if walk_test := self._walking:
            walk_test.add_frame(frame)
        if armed:
            self.alerts.recorder.add_frame(frame, self.episodes.unraised_since_s)
            self.early_warning.add_frame(frame)

    def _take_assessment(self, assessment: Assessment) -> None:
        look = assessment.look
        if walk_test := self._walking:
            walk_test.add_assessment(assessment, self.episodes.rules)
        if not self.arming[0] or (look and look.from_s <= self._disarmed_s):
            return
        if not self.episodes.has_alerted_for(assessment):
            self.peaks.push(assessment, self.episodes.rules, self.episodes.current is not None)
        if episode := self.episodes.push(assessment):
            if episode.end_s is None:
                self.alerts.end("stopped")  # a real fight takes over from a test
                frame = look.frame if look else self.reader.frame
                self.alerts.begin(episode, self.episodes.rules.threshold, frame, self._trace(episode))
            else:
                self._close(episode, "camera_fault" if self.reader.failed else "over")

    def _end(self, reason: EndReason) -> None:
        self._close(self.episodes.close(), reason)
        self.alerts.silence()

    def _close(self, episode: Episode | None, reason: EndReason) -> None:
        start = self.alerts.current if episode else None
        self.alerts.end(reason, episode, self._trace(episode) if episode else None)
        self.peaks.close_peak(start.id if start else None)

    def _trace(self, episode: Episode) -> ScoreCurve:
        trace = self.reader.scores.recent()
        rows = np.column_stack([trace.times_s, trace.scores])
        rows = rows[trace.times_s >= episode.start_s - _TRACE_LEAD_S]
        rows = rows[:: len(rows) // _MAX_TRACE_POINTS + 1].tolist()
        return [(round(time_s - episode.alert_s, 2), round(score, 3)) for time_s, score in rows]

    @property
    def _testing(self) -> bool:
        return self.alerts.current is not None and self.alerts.current.test

    def _update(self) -> None:
        self.stepped_at = now = self._clock.monotonic()
        self._update_at = now + _UPDATE_S
        self.episodes.rules = self._rules()
        was_armed, self.arming = self.arming[0], self.commands.armed()
        if (walk_test := self._walking) and not self.commands.snooze_min:
            walk_test.is_on = False
        if was_armed and not self.arming[0]:
            self._end("disarmed")
        if was_armed != self.arming[0]:
            self.alerts.recorder.set_paused(was_armed)
        self.packets.update(self.setup.source, self.reader.frame is not None)
        self.reader.needs_every_frame = bool(
            self.alerts.current
            or self.alerts.recorder.takes_frames
            or self.setup.config.phases.enabled
            or self._walking
        )
        blind = self.reader.frame is None or not self._health.problems.keys().isdisjoint(BLINDING_PROBLEMS)
        self.peaks.count("disarmed_s" if not self.arming[0] else "blind_s" if blind else "watched_s")
        if self._testing and now >= self._test_ends_at:
            self.alerts.end("over")

    def _rules(self) -> EpisodeRules:
        return replace(self.setup.config.detection.rules(1.0), threshold=self.commands.threshold)

    def _on_warning(self, warning: "PreFightWarning") -> None:
        def advise() -> None:
            if self.arming[0] and self.episodes.current is None:
                self.alerts.advise(warning.score, warning.box, warning.zone)

        self.requests.post(advise)
