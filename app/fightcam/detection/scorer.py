"""From observations to assessments: the always-on classifier, the second look, and evidence over time."""

import math
from typing import NamedTuple

import numpy as np

from fightcam.detection.assessment import Assessment
from fightcam.detection.model import Model
from fightcam.detection.observers import Observation
from fightcam.detection.zones import Site
from fightcam.frames import Box, Floats
from fightcam.motion import regions

APPEARANCE_WEIGHTS = "appearance"
"""The model's weights over the appearance numbers, then a bias. Without them there is no second stage."""

WARM_UP_S = 0.4
STILL_MARGIN = -1.3
LOOK_FROM_MARGIN = 0.3
"""Only a region that the first stage rates this highly gets the second look."""

_MOST_CORRECTION = 0.5
_EVIDENCE_S = 0.4  # time constant
_STEEPNESS = 3.0
_BOX_MARGIN = 0.2
_ELSEWHERE = 0.12  # of the picture, at level 0; it doubles with each level
_RIVALS = 3
_QUIET_RIVALS = -0.15
_LONGEST_FAIR_STEP_S = 0.14
_DOUBT_PER_S = 5.0  # of a longer step: between distant frames even walking looks erratic


def score_of(margin: float) -> float:
    return 1 / (1 + math.exp(-_STEEPNESS * margin))


def margin_of(score: float) -> float:
    score = min(max(score, 1e-12), 1 - 1e-12)
    return math.log(score / (1 - score)) / _STEEPNESS


class Step(NamedTuple):
    """What the motion stage makes of one analysed frame."""

    motion: Assessment
    suspicion: float
    """The margin behind the score, without the discount for motion elsewhere: a big brawl is all over too."""

    fresh: bool = False
    """Whether the window starts here."""


class Scorer:
    def __init__(self, model: Model, site: Site) -> None:
        self._model = model
        self._site = site
        self._appearance = model.array(APPEARANCE_WEIGHTS) if model.has_array(APPEARANCE_WEIGHTS) else None
        self._last_s = math.inf
        self._started_s = 0.0
        self._evidence = STILL_MARGIN
        self._correction: float | None = None
        self._suspicion = STILL_MARGIN

    def push(self, observation: Observation) -> Step:
        now = observation.time_s
        step_s, self._last_s = now - self._last_s, now
        if observation.fresh:
            self._started_s, self._evidence, self._correction = now, STILL_MARGIN, None
            self._suspicion = STILL_MARGIN
            return Step(Assessment(now, 0.0, ready=False), STILL_MARGIN, fresh=True)

        margin, discount, box, zone = STILL_MARGIN, 0.0, None, None
        if len(observation.features):
            margins = alone = self._model.predict(observation.features)[:, 0]
            if observation.places is not None:
                margins = against_the_rest(margins, observation.places)
            best = int(margins.argmax())
            margin = float(margins[best]) - _DOUBT_PER_S * max(0, step_s - _LONGEST_FAIR_STEP_S)
            margin += self._second_look(observation, best, margin)
            discount = float(alone[best] - margins[best])
            if observation.places is not None:
                box = _box(observation.places, margins, best)
                if self._site.zones:
                    zone = self._site.zone_at(*observation.places[best, regions.CENTRE].tolist())
        else:
            self._correction = None
        share = 1 - math.exp(-step_s / _EVIDENCE_S)
        self._evidence += (max(margin, STILL_MARGIN) - self._evidence) * share
        self._suspicion += (max(margin + discount, STILL_MARGIN) - self._suspicion) * share
        ready = now - self._started_s >= WARM_UP_S
        score = score_of(self._evidence) if ready else 0.0
        return Step(Assessment(now, score, box, zone, ready), self._suspicion)

    def _second_look(self, observation: Observation, row: int, margin: float) -> float:
        """What appearance adds to the margin. It holds from one look to the next."""
        if self._appearance is not None and observation.look is not None:
            if margin < LOOK_FROM_MARGIN:
                self._correction = None
            else:
                seen = float(observation.look(row) @ self._appearance[:-1] + self._appearance[-1])
                seen = min(max(seen, -_MOST_CORRECTION), _MOST_CORRECTION)
                self._correction = seen if self._correction is None else (self._correction + seen) / 2
        return self._correction or 0.0


def against_the_rest(margins: Floats, places: Floats) -> Floats:
    """A fight is in one place. Wind in a tree and a stampede look much like one, but they are all over.

    So each region loses what the three best regions elsewhere have, on average, above a quiet level.
    """
    if sum(sorted(margins.tolist() + [-1.0] * _RIVALS)[-_RIVALS:]) <= _RIVALS * _QUIET_RIVALS:
        return margins
    centres = places[:, regions.CENTRE]
    elsewhere = np.abs(centres[:, None] - centres).max(axis=2) > _ELSEWHERE * 2 ** places[:, [regions.LEVEL]]
    rivals = np.hstack([np.where(elsewhere, margins, -1), np.full((len(margins), _RIVALS), -1, np.float32)])
    return margins - np.maximum(np.sort(rivals)[:, -_RIVALS:].mean(axis=1) - _QUIET_RIVALS, 0)


def _box(places: Floats, margins: Floats, best: int) -> Box:
    """The best region's box, joined with those that touch it and score nearly as high."""
    boxes = places[:, regions.CORNERS].tolist()  # for a dozen rows, plain Python is faster than NumPy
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
