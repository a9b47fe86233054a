"""The motion stage's scores: the always-on classifier, the appearance check, and smoothing over time."""

import math
from typing import NamedTuple

import numpy as np

from fightcam.detection.assessment import Assessment
from fightcam.detection.model import Model
from fightcam.detection.observers import Observation
from fightcam.detection.zones import WatchedArea
from fightcam.frames import Box, Floats
from fightcam.motion.regions import CENTRE, CORNERS, LEVEL

APPEARANCE_WEIGHTS = "appearance"
"""The model's weights over the appearance numbers, then a bias. Without them there is no second stage."""

WARM_UP_S = 0.4
STILL_MARGIN = -1.3
MIN_APPEARANCE_MARGIN = 0.3
"""Only a region that the first stage rates this highly gets the appearance check."""

_MAX_CORRECTION = 0.5
_SMOOTHING_S = 0.4  # time constant
_STEEPNESS = 3.0
_BOX_MARGIN = 0.2
_ELSEWHERE = 0.12  # of the picture, at level 0; it doubles with each level
_OTHER_REGIONS = 3
_QUIET_MARGIN = -0.15
_MAX_FAIR_STEP_S = 0.14
_PENALTY_PER_S = 5.0  # of a longer step: between distant frames even walking looks erratic


def score_of(margin: float) -> float:
    return 1 / (1 + math.exp(-_STEEPNESS * margin))


def margin_of(score: float) -> float:
    score = min(max(score, 1e-12), 1 - 1e-12)
    return math.log(score / (1 - score)) / _STEEPNESS


class MotionResult(NamedTuple):
    """What the motion stage makes of one analysed frame."""

    motion: Assessment
    motion_margin: float
    """The margin behind the score, without the discount for motion elsewhere: a big brawl is all over too."""

    restarted: bool = False
    """Whether the window starts here."""


class Scorer:
    def __init__(self, model: Model, watched_area: WatchedArea) -> None:
        self._model = model
        self._watched_area = watched_area
        self._appearance = model.array(APPEARANCE_WEIGHTS) if model.has_array(APPEARANCE_WEIGHTS) else None
        self._last_s = math.inf
        self._started_s = 0.0
        self._margin = STILL_MARGIN
        self._correction: float | None = None
        self._motion_margin = STILL_MARGIN

    def push(self, observation: Observation) -> MotionResult:
        now = observation.time_s
        step_s, self._last_s = now - self._last_s, now
        if observation.restarted:
            self._started_s, self._margin, self._correction = now, STILL_MARGIN, None
            self._motion_margin = STILL_MARGIN
            return MotionResult(Assessment(now, 0.0, ready=False), STILL_MARGIN, restarted=True)

        margin, discount, box, zone = STILL_MARGIN, 0.0, None, None
        if len(observation.features):
            margins = alone = self._model.predict(observation.features)[:, 0]
            if observation.regions is not None:
                margins = discount_widespread_motion(margins, observation.regions)
            best = int(margins.argmax())
            margin = float(margins[best]) - _PENALTY_PER_S * max(0, step_s - _MAX_FAIR_STEP_S)
            margin += self._appearance_correction(observation, best, margin)
            discount = float(alone[best] - margins[best])
            if observation.regions is not None:
                box = _box(observation.regions, margins, best)
                if self._watched_area.zones:
                    zone = self._watched_area.zone_at(*observation.regions[best, CENTRE].tolist())
        else:
            self._correction = None
        weight = 1 - math.exp(-step_s / _SMOOTHING_S)
        self._margin += (max(margin, STILL_MARGIN) - self._margin) * weight
        self._motion_margin += (max(margin + discount, STILL_MARGIN) - self._motion_margin) * weight
        ready = now - self._started_s >= WARM_UP_S
        score = score_of(self._margin) if ready else 0.0
        return MotionResult(Assessment(now, score, box, zone, ready), self._motion_margin)

    def _appearance_correction(self, observation: Observation, row: int, margin: float) -> float:
        """What the region's appearance adds to the margin. It holds until the network next runs."""
        if self._appearance is not None and observation.describe_appearance is not None:
            if margin < MIN_APPEARANCE_MARGIN:
                self._correction = None
            else:
                seen = float(
                    observation.describe_appearance(row) @ self._appearance[:-1] + self._appearance[-1]
                )
                seen = min(max(seen, -_MAX_CORRECTION), _MAX_CORRECTION)
                self._correction = seen if self._correction is None else (self._correction + seen) / 2
        return self._correction or 0.0


def discount_widespread_motion(margins: Floats, regions: Floats) -> Floats:
    """Lowers each region's margin by how much the rest of the picture looks like a fight too.

    So each region loses what the three best regions elsewhere have, on average, above a quiet level.
    """
    if (
        sum(sorted(margins.tolist() + [-1.0] * _OTHER_REGIONS)[-_OTHER_REGIONS:])
        <= _OTHER_REGIONS * _QUIET_MARGIN
    ):
        return margins
    centres = regions[:, CENTRE]
    elsewhere = np.abs(centres[:, None] - centres).max(axis=2) > _ELSEWHERE * 2 ** regions[:, [LEVEL]]
    others = np.hstack(
        [np.where(elsewhere, margins, -1), np.full((len(margins), _OTHER_REGIONS), -1, np.float32)]
    )
    return margins - np.maximum(np.sort(others)[:, -_OTHER_REGIONS:].mean(axis=1) - _QUIET_MARGIN, 0)


def _box(regions: Floats, margins: Floats, best: int) -> Box:
    """The best region's box, joined with those that touch it and score nearly as high."""
    boxes = regions[:, CORNERS].tolist()  # for a dozen rows, plain Python is faster than NumPy
    left, top, right, bottom = boxes[best]
    if margins[best] > 0:
        joining = [
            box
            for box, margin in zip(boxes, margins.tolist(), strict=True)
            if margin > margins[best] - _BOX_MARGIN
            and box[0] < right
            and box[1] < bottom
            and box[2] > left
            and box[3] > top
        ]
        lefts, tops, rights, bottoms = zip(*joining, strict=True)
        left, top, right, bottom = min(lefts), min(tops), max(rights), max(bottoms)
    return Box(left, top, right - left, bottom - top)
