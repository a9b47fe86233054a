"""Scans one video file for fights and near misses."""

import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from fightcam.detection.assessment import MIN_USABLE_HZ, AnalysisCounter, Assessment
from fightcam.detection.detector import Detector
from fightcam.detection.episodes import Episode, Episodes
from fightcam.detection.verifier.embedder import MISSING, MOTION_DECIDES
from fightcam.errors import NetworkError, VideoError
from fightcam.frames import Frame
from fightcam.learning.peaks import Peak, PeakFinder
from fightcam.search.origin import checksum, stated_time
from fightcam.search.results import Fight, NearMiss, ScanResult
from fightcam.search.settings import ScanSettings
from fightcam.sources.file import GUESSED_FPS, UNTIMED, is_untimed
from fightcam.video.overlay import draw_overlay
from fightcam.video.writer import VideoWriter

log = logging.getLogger(__name__)

Viewer = Callable[[Frame, Assessment | None, bool], None]
"""A function that gets each frame, its assessment if it was analysed, and whether an alert is on."""

_MAX_NEAR_MISSES = 20
_CURVE_POINTS = 400
_MAX_STEP_S = 2.0


class ScanWithCurve(NamedTuple):
    result: ScanResult
    curve: list[tuple[float, float]]
    """The highest score of each of a few hundred steps, by its time."""


class _Tally:
    def __init__(self, settings: ScanSettings) -> None:
        self.episodes, self._finder = Episodes(settings.rules), PeakFinder()
        self.fights: list[Episode] = []
        self.misses: list[Peak] = []
        self.curve: dict[int, float] = {}
        self.curve_step_s = 0.25
        self.duration_s = self.filmed_s = self._last_s = self._step_s = 0.0
        self.analysed, self._analysis_counter = 0, AnalysisCounter()

    def add_frame(self, frame: Frame, assessment: Assessment | None) -> None:
        time_s = frame.time_s
        if not frame.skipped:
            self.analysed += self._analysis_counter.counts(time_s, assessment)
            if time_s - self._last_s <= _MAX_STEP_S:  # else the recorder had stopped
                self._step_s = time_s - self._last_s
                self.filmed_s += self._step_s
        self._last_s, self.duration_s = time_s, time_s + self._step_s  # the last frame lasts too

    def add(self, one: Assessment) -> None:
        self._note_miss(self._finder.push(one, self.episodes.rules, self.episodes.current is not None))
        if (episode := self.episodes.push(one)) and episode.end_s is not None:
            self._note_fight(episode)
        step = int(min(one.time_s, self.duration_s) / self.curve_step_s)
        self.curve[step] = max(one.score, self.curve.get(step, 0))
        if len(self.curve) > _CURVE_POINTS:
            halved = sorted((score, index // 2) for index, score in self.curve.items())
            self.curve, self.curve_step_s = {index: score for score, index in halved}, 2 * self.curve_step_s

    def finish(self) -> None:
        if episode := self.episodes.close():
            self._note_fight(episode)
        self._note_miss(self._finder.close())

    def _note_fight(self, episode: Episode) -> None:
        """Records a fight, within the file's length: the last look may be answered after the footage ends."""
        self._finder.close()
        alert_s, end_s = (min(time_s or 0, self.duration_s) for time_s in (episode.alert_s, episode.end_s))
        self.fights.append(replace(episode, alert_s=alert_s, end_s=end_s))

    def _note_miss(self, peak: Peak | None) -> None:
        if peak:
            peak = Peak(peak.seen_s, peak.score, peak.box, peak.zone)  # without its frames
            self.misses = sorted([*self.misses, peak], key=lambda one: -one.score)[:_MAX_NEAR_MISSES]


class Scanner:
    """Scans files, from any thread. Threads suffice, as decoding, the kernels and LiteRT release the GIL."""

    def __init__(self, settings: ScanSettings) -> None:
        self.settings = settings
        self.stopping = threading.Event()
        self._own = threading.local()
        try:
            self._networks = settings.networks()
            self.verifier = "full" if self._networks else "off"
        except NetworkError as error:
            log.warning("%s", error)
            self._networks, self.verifier = None, "missing"

    @property
    def detector(self) -> Detector:
        """The calling thread's own detector."""
        if not hasattr(self._own, "detector"):
            self._own.detector = self.settings.detector(self._networks.client() if self._networks else None)
        return self._own.detector

    def scan(self, path: Path, viewer: Viewer | None = None) -> ScanWithCurve:
        """Still stretches are skipped, unless there is a `viewer`."""
        tally, errors, notes = _Tally(self.settings), list[str](), list[str]()
        can_skip = None if viewer else self.settings.stillness().is_unchanged

        def frames() -> Iterator[Frame]:
            try:
                if self.settings.fps is None and is_untimed(path):
                    notes.append(UNTIMED)
                yield from replace(self.settings, fps=self.settings.fps or GUESSED_FPS).frames(path, can_skip)
            except VideoError as error:
                errors.append(str(error))

        for frame, assessment in self.detector.assess_frames(
            takewhile(lambda _: not self.stopping.is_set(), frames())
        ):
            if frame:
                tally.add_frame(frame, assessment)
            if assessment:
                tally.add(assessment)
            if frame and viewer:
                viewer(frame, assessment, tally.episodes.current is not None)
        tally.finish()
        score = max(tally.curve.values(), default=0.0)
        if not score and not errors:
            notes.append("too short or too broken up to be scored")
        elif score and (rate_hz := (tally.analysed - 1) / max(tally.filmed_s, 0.1)) < 0.97 * MIN_USABLE_HZ:
            notes.append(f"only {rate_hz:.1f} new pictures a second; fights are missed below {MIN_USABLE_HZ}")
        if self.verifier == "missing":
            notes.append(f"{MISSING} {MOTION_DECIDES}")
        result = ScanResult(
            str(path),
            round(tally.duration_s, 2),
            round(score, 4),
            [Fight.of(episode) for episode in tally.fights],
            [NearMiss.of(peak) for peak in tally.misses],
            self.verifier,
            ". ".join(notes) or None,
            next(iter(errors), None),
            stated_time(path) if tally.duration_s else None,
            None if self.stopping.is_set() else checksum(path),
            version("fightcam"),
        )
        return ScanWithCurve(
            result, [(step * tally.curve_step_s, round(top, 3)) for step, top in sorted(tally.curve.items())]
        )

    def annotate(self, path: Path, output: Path) -> ScanWithCurve:
        latest: Assessment | None = None
        scanned: ScanWithCurve | None = None

        def draw(writer: VideoWriter, frame: Frame, assessment: Assessment | None, alerting: bool) -> None:
            nonlocal latest
            latest = assessment or latest
            masks, threshold = self.settings.config.privacy.masks, self.settings.rules.threshold
            writer.write(
                draw_overlay(frame.bgr(), self.detector.heat(), latest, threshold, alerting, masks),
                frame.time_s,
            )

        try:
            with VideoWriter(output, sound_from=path) as writer:
                scanned = self.scan(path, partial(draw, writer))
                if self.stopping.is_set():
                    raise VideoError(f"{output}: interrupted")
        except VideoError as error:
            result, curve = scanned or (ScanResult(str(path), 0, 0, [], [], self.verifier), [])
            return ScanWithCurve(replace(result, error=result.error or str(error)), curve)
        return scanned
