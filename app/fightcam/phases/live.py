"""Advisory warnings on the camera. Everything here looks only backwards."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from fightcam.errors import ModelError
from fightcam.frames import Box, Floats, Frame, Polygon
from fightcam.phases.features import summarise, word_counts
from fightcam.phases.hmm import Beliefs
from fightcam.phases.intervals import PRE_FIGHT
from fightcam.phases.model import load_phase_model
from fightcam.phases.observer import PIXEL_MEASURES, PeopleObserver, TrackedFrame

COOLDOWN_S = 10.0
"""No warning follows another this soon."""

_COMPANY = 2.5  # body sizes
_DISTANCE = PIXEL_MEASURES.index("distance")


@dataclass(frozen=True, slots=True)
class PreFightWarning:
    time_s: float
    score: float
    """The belief, from 0 to 1, that the person in `box` is about to fight."""

    box: Box
    zone: str | None


@dataclass(frozen=True, slots=True)
class _History:
    times_s: list[float]
    rows: Floats
    """Measurements, then word counts, for each step of the window."""

    belief: Beliefs


class PreFightWatcher:
    """Warns of a coming fight. Give it every frame, from one thread. With zones, only people in one count."""

    def __init__(
        self,
        model_path: Path | None = None,
        zones: Mapping[str, Polygon] | None = None,
        ignore: Sequence[Polygon] = (),
    ) -> None:
        model = load_phase_model(model_path)
        if not model.needs_pixels or model.window is None or model.window.after_s:
            raise ModelError(f"{model.model.name}: the camera needs a model of video with a backward window")
        self._model, self._window = model, model.window
        self.threshold = model.model.threshold
        self._zones = {name: np.array(corners, np.float32) for name, corners in (zones or {}).items()}
        self._observer = PeopleObserver(ignore)
        self._histories: dict[int, _History] = {}
        self._warned_s = -math.inf

    @property
    def beliefs(self) -> dict[int, Beliefs]:
        """The belief in each phase, for each track of the last analysed frame."""
        return {track: history.belief for track, history in self._histories.items()}

    def reset(self) -> None:
        self._observer.reset()
        self._histories = {}
        self._warned_s = -math.inf

    def push(self, frame: Frame) -> PreFightWarning | None:
        step = self._observer.push(frame)
        if step is None:
            return None
        if not step.tracks:
            self._histories = {}
            return None
        scores = warning_scores(step.measures, self._update(step))
        if 0 <= step.time_s - self._warned_s < COOLDOWN_S:
            return None
        for row in sorted(np.flatnonzero(scores >= self.threshold), key=lambda row: -scores[row]):
            box = Box(*step.boxes[row].tolist())
            zone = self._zone_of(box)
            if zone is not None or not self._zones:
                self._warned_s = step.time_s
                return PreFightWarning(step.time_s, float(scores[row]), box, zone)
        return None

    def _update(self, step: TrackedFrame) -> Beliefs:
        model = self._model
        counts = word_counts(step.cuboids, step.owners, len(step.tracks), model.dictionary)
        newest = np.concatenate([step.measures, counts], axis=1)
        unseen = _History([], newest[:0], model.hmm.start)
        pasts = [self._histories.get(track, unseen) for track in step.tracks]
        times, windows = [], []
        for past, row in zip(pasts, newest, strict=True):
            first = self._window.first_of(past.times_s, step.time_s)
            times.append([*past.times_s[first:], step.time_s])
            windows.append(np.concatenate([past.rows[first:], row[None]]))

        edges = np.cumsum([0, *map(len, windows)])
        table, columns = np.concatenate(windows), step.measures.shape[1]
        features = summarise(table[:, :columns], table[:, columns:], edges[:-1], edges[1:], edges[1:] - 1)
        beliefs = model.hmm.advance(np.array([past.belief for past in pasts]), model.model.predict(features))
        self._histories = dict(zip(step.tracks, map(_History, times, windows, beliefs), strict=True))
        return beliefs

    def _zone_of(self, box: Box) -> str | None:
        centre = (box.x + box.width / 2, box.y + box.height / 2)
        inside = (
            name for name, zone in self._zones.items() if cv2.pointPolygonTest(zone, centre, False) >= 0
        )
        return next(inside, None)


def warning_scores(measures: Floats, beliefs: Beliefs) -> Beliefs:
    """Each person's belief in `pre_fight`; 0 if they are alone, as a lone runner looks like an attacker."""
    return beliefs[:, PRE_FIGHT] * (measures[:, _DISTANCE] < _COMPANY)


def warning_times(times_s: NDArray[np.float64], scores: Beliefs, threshold: float) -> list[float]:
    """When the watcher would have warned, given the scores of a finished recording's rows."""
    warnings: list[float] = []
    for time_s in np.sort(times_s[scores >= threshold]).tolist():
        if not warnings or time_s - warnings[-1] >= COOLDOWN_S:
            warnings.append(time_s)
    return warnings
