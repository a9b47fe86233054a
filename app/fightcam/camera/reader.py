"""Feeds a camera's frames to the detector, and checks that the camera works."""

import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from fightcam.camera.capture import Capture, CapturedFrame
from fightcam.camera.freeze import could_be_frozen
from fightcam.camera.picture_checks import MESSAGES, PictureChecks
from fightcam.camera.scores import ScoreHistory
from fightcam.clock import Clock
from fightcam.config.sections.camera import CameraConfig
from fightcam.detection.assessment import ANALYSIS_HZ, MIN_USABLE_HZ, AnalysisCounter, Assessment
from fightcam.detection.model import Model
from fightcam.detection.observers import MIN_ANALYSIS_STEP_S
from fightcam.detection.verifier.embedder import Embedder
from fightcam.detection.verifier.head import Lesson
from fightcam.errors import FightcamError
from fightcam.frames import Floats, Frame
from fightcam.health import Health
from fightcam.sources.live import Source
from fightcam.sources.stillness import Stillness

HANG_S = 45.0
"""A source that is silent this long hangs: all of them give up sooner by themselves."""

_OPENING_S = 15.0
_MAX_STEP_S = 2.0
_RATE_WINDOW_S = 5.0
_REOPEN_FROZEN_S = 60.0
_MAX_ABANDONED = 3
_MAX_DROPPED = 0.1
_VIEWED_S = 2.0
_HEAT_EVERY_S = 0.15


class CameraHangs(FightcamError):
    """The camera's driver does not return. Only the end of the process frees the camera."""


class LiveDetector(Protocol):
    model: Model
    embedder: Embedder | None
    batch_s: float
    """How long the frames after the last analysed one may wait, to be processed in one batch."""

    def push(self, frame: Frame) -> Assessment | None: ...
    def finish(self) -> Iterator[Assessment]: ...
    def wait(self, time_s: float) -> Assessment | None: ...
    def restart(self) -> None: ...
    def reset(self) -> None: ...
    def teach(self, lesson: Lesson | None) -> None: ...
    def heat(self) -> Floats: ...


@dataclass(slots=True)
class StageTime:
    calls: int = 0
    total_s: float = 0.0

    def add(self, since: float) -> float:
        now = time.perf_counter()
        self.calls += 1
        self.total_s += now - since
        return now


class _Rate:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=1000)
        self.hz = 0.0

    def add(self, time_s: float) -> None:
        self._times.append(time_s)

    def update(self, now_s: float, happened: bool, span_s: float) -> None:
        if happened:
            self.add(now_s)
        while self._times and self._times[0] < now_s - _RATE_WINDOW_S:
            self._times.popleft()
        self.hz = len(self._times) / min(max(span_s, 1.0), _RATE_WINDOW_S)


class CameraReader:
    """Feeds frames to the detector, on the loop's thread. Others may read it and call `note_viewer`."""

    def __init__(
        self, source: Source, detector: LiveDetector, config: CameraConfig, health: Health, clock: Clock
    ) -> None:
        self.capture = Capture(source, clock)
        self.detector = detector
        self.config = config
        self.scores = ScoreHistory()
        self.frame: Frame | None = None
        self.frame_at = 0.0
        self.assessment: Assessment | None = None
        self.heat: Floats | None = None
        self.analysed = 0
        self.frame_rate, self.analysis_rate = _Rate(), _Rate()
        self.stages = {"picture_checks": StageTime(), "detector": StageTime(), "outputs": StageTime()}
        self.failed = False
        """Whether the camera is so blind that no fight can be seen to end, so no alarm may stay on."""

        self.needs_every_frame = False
        """Whether an alert, the recorder or the early warning needs each frame as it comes."""

        self.stillness: Stillness | None = None
        """Without it the source never sleeps."""

        self._health, self._clock = health, clock
        self._picture_checks, self._analysis_counter = PictureChecks(), AnalysisCounter()
        self._connection = self._abandoned = 0
        self._counted = (0.0, 0, 0)
        self._source_s = self._time_s = 0.0
        self._now_s = self._restarted_s = self._assessed_s = 0.0
        """Times for the checks: by the monotonic clock, or by the footage if that is not live."""

        self._taken_at: float | None = None
        self._reopened_s = self._heat_s = -math.inf
        self._viewed_until = self._heat_wanted_until = 0.0

    def note_viewer(self, wants_heat: bool) -> None:
        """Keeps the source awake for a moment, and perhaps has motion heat computed."""
        self._viewed_until = self._clock.monotonic() + _VIEWED_S
        if wants_heat:
            self._heat_wanted_until = self._viewed_until
        self.capture.source.sleep.is_unchanged = None

    def step(self, timeout_s: float) -> tuple[Frame | None, Assessment | None]:
        """The next frame and its assessment. Frame times start at 0, and never jump or go back.

        Looks are judged without frames too, as a camera may be knocked out in a fight.
        """
        captured = self.capture.take(timeout_s)
        if captured is None:
            self._allow_sleep()
            self._check_silence()
            return None, self._assess_silence()
        self._health.report("camera", None)
        started = time.perf_counter()
        self.frame_at = self._clock.monotonic()
        before_s = self._time_s
        self.frame = frame = self._retime(captured)
        self._check_picture(frame)
        started = self.stages["picture_checks"].add(started)
        assessment = self.detector.push(frame)
        if assessment is not None:
            self.stages["detector"].add(started)
            self._note(assessment)
        self._allow_sleep()
        if frame.skipped:
            self._count_skipped(frame, before_s)
        else:
            self._set_batch_window(analysed=assessment is not None)
        self._check_rate(self._analysis_counter.counts(frame.time_s, assessment))
        self._check_drops()
        unassessed = self._now_s - self._assessed_s > _RATE_WINDOW_S
        self.failed = self._picture_checks.problem == "frozen" or unassessed
        return frame, assessment

    def abandon_capture(self) -> None:
        """Leaves a capture thread that hangs behind, and tries the source on a new one, a few times."""
        hung, self._abandoned = self.capture, self._abandoned + 1
        if self._abandoned > _MAX_ABANDONED:
            hung.active_at, hung.error = (
                self._clock.monotonic(),
                f"{hung.source.name} hangs. Restart fightcam to free it.",
            )
            return
        hung.close(0)
        self.capture, self._connection = Capture(hung.source, self._clock), 0
        self.capture.frames, self.capture.dropped = hung.frames, hung.dropped
        self.capture.start()

    def finish(self) -> Iterator[Assessment]:
        """After the last frame of a file: waits for the looks that are under way."""
        for assessment in self.detector.finish():
            self.scores.add(assessment)
            yield assessment
            self._clock.sleep(1 / ANALYSIS_HZ)

    def _assess_silence(self) -> Assessment | None:
        if self._taken_at is None:
            return None
        time_s = self._time_s + self._clock.monotonic() - self._taken_at
        if (assessment := self.detector.wait(time_s)) and assessment.look:
            self.scores.add(assessment)
            return assessment
        return Assessment(time_s, 0.0, ready=False, in_footage=False) if self.failed else None

    def _retime(self, captured: CapturedFrame) -> Frame:
        frame, now = captured.frame, self._clock.monotonic()
        step_s = frame.time_s - self._source_s
        reopened = captured.connection != self._connection
        if reopened or not (0 <= step_s <= _MAX_STEP_S or frame.skipped):
            step_s = 0.0 if self._taken_at is None else now - self._taken_at
            self.detector.restart()
        elif not step_s and self._taken_at is not None:
            step_s = now - self._taken_at
        self._time_s += step_s
        if self.capture.source.can_wait:
            self._now_s = self._time_s
        else:  # the frames of a batch are spread over the time that they show
            self._now_s = now - max(self.capture.lead_s(captured), frame.age_s)
        if reopened:
            self._restarted_s = self._assessed_s = self._now_s
        self._connection, self._source_s, self._taken_at = captured.connection, frame.time_s, now
        return replace(frame, time_s=self._time_s)

    def _allow_sleep(self) -> None:
        is_wanted = self.needs_every_frame or self._clock.monotonic() <= self._viewed_until
        is_calm = self.detector.batch_s > MIN_ANALYSIS_STEP_S
        may_sleep = self.stillness and is_calm and not is_wanted
        self.capture.source.sleep.is_unchanged = self._is_still_but_alive if may_sleep else None

    def _is_still_but_alive(self, before: Frame, frame: Frame) -> bool:
        """Frames without any noise between them keep the source awake: telling a freeze takes every frame."""
        is_still = self.stillness is not None and self.stillness.is_unchanged(before, frame)
        return is_still and not could_be_frozen(before.gray, frame.gray)

    def _count_skipped(self, frame: Frame, before_s: float) -> None:
        """Adds the frames of a sleep to the rates, as the still ones that they were."""
        step_s = (frame.time_s - before_s) / (frame.skipped + 1)
        still: Assessment | None = Assessment(before_s, 0.0)
        for back_s in (count * step_s for count in range(frame.skipped, 0, -1)):
            self.frame_rate.add(self._now_s - back_s)
            if self._analysis_counter.counts(frame.time_s - back_s, still):
                self.analysis_rate.add(self._now_s - back_s)
            still = None

    def _set_batch_window(self, analysed: bool) -> None:
        source, batch_s = self.capture.source, min(self.detector.batch_s, self.config.timeout_s / 4)
        has_viewer = self._clock.monotonic() <= self._heat_wanted_until
        if self.needs_every_frame or has_viewer or not source.is_compressed:
            batch_s = min(batch_s, MIN_ANALYSIS_STEP_S)
        if analysed or batch_s > MIN_ANALYSIS_STEP_S:
            source.batch_window.span_s = (self._source_s, self._source_s + batch_s)

    def _check_picture(self, frame: Frame) -> None:
        before = self._picture_checks.problem
        self._picture_checks.push(Frame(frame.gray, self._now_s), self.config.frozen_s)
        problem = self._picture_checks.problem
        if problem != before:
            self._health.report_one_of(MESSAGES, problem)
            if before == "frozen":
                self.detector.restart()  # the jump to the present is not motion
        due = self._now_s - self._reopened_s >= _REOPEN_FROZEN_S
        if problem == "frozen" and due and not self.capture.source.finite:
            self._reopened_s = self._now_s
            self.capture.reopen()

    def _note(self, assessment: Assessment) -> None:
        self.assessment, self._assessed_s = assessment, self._now_s
        self.analysed += 1
        self.scores.add(assessment)
        if self._clock.monotonic() > self._heat_wanted_until:
            self.heat = None
        elif self._time_s - self._heat_s >= _HEAT_EVERY_S:
            self.heat, self._heat_s = self.detector.heat(), self._time_s

    def _check_rate(self, analysed: bool) -> None:
        span_s = self._now_s - self._restarted_s
        self.frame_rate.update(self._now_s, True, span_s)
        self.analysis_rate.update(self._now_s, analysed, span_s)
        if span_s < _RATE_WINDOW_S:
            return
        if self.analysis_rate.hz < MIN_USABLE_HZ - 0.1:
            message = f"Under {MIN_USABLE_HZ:g} frames a second are analysed, so fights will be missed."
            self._health.report("too_slow", f"{message} The camera or this computer is too slow.")
        elif self.analysis_rate.hz >= MIN_USABLE_HZ:
            self._health.report("too_slow", None)

    def _check_drops(self) -> None:
        since_s, frames, dropped = self._counted
        if abs(self._now_s - since_s) >= _RATE_WINDOW_S:
            capture, message = self.capture, None
            if frames and capture.dropped - dropped > _MAX_DROPPED * (capture.frames - frames):
                message = (
                    "This computer cannot keep up, and drops frames. Use fewer cameras, or smaller streams."
                )
            self._health.report("overloaded", message)
            self._counted = (self._now_s, capture.frames, capture.dropped)

    def _check_silence(self) -> None:
        capture, now = self.capture, self._clock.monotonic()
        frame_at, error = capture.frame_at, capture.error
        if capture.ended:
            return
        if now - capture.active_at > HANG_S:
            raise CameraHangs(f"{capture.source.name} hangs; fightcam must be restarted to free it")
        patience_s = self.config.timeout_s + capture.source.sleep.gap_s
        deadline = capture.asked_at + _OPENING_S if frame_at is None else frame_at + patience_s
        if error or now > deadline:
            self._health.report("camera", error or f"No pictures arrive from {capture.source.name}.")
            self.failed, self.frame, self.assessment, self.heat = True, None, None, None
            self.frame_rate.hz = self.analysis_rate.hz = 0.0
