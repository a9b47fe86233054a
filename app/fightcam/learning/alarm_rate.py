"""Estimates a camera's false alarms at any threshold, from peaks among which fights may hide unmarked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fightcam.detection.calibration import AlarmFit
from fightcam.detection.scorer import margin_of
from fightcam.learning.peaks import SitePeak
from fightcam.learning.references import ReferenceFights

_FITTED_PEAKS = 30
_USUAL_SPREAD = 0.3  # within the livelier of the scenes that the shipped model was tested on
_USUAL_WEIGHT = 2.0  # in peaks
_FEWEST_FIGHTS, _MORE_FIGHTS_PER_DAY = 3.0, 0.5  # how many unmarked fights are believable
_ROUNDS = 50


@dataclass(frozen=True, slots=True)
class AlarmRate:
    """The tail of a camera's normal peaks. `start`, `count` and `spread` are those of `AlarmFit`."""

    start: float
    count: float
    spread: float
    likely_fights: list[SitePeak]
    """The unmarked peaks that are more like fights than like the tail."""

    @classmethod
    def of(
        cls,
        peaks: Sequence[SitePeak],
        days: float,
        allowed: float,
        lowest: float,
        references: ReferenceFights,
    ) -> "AlarmRate":
        """Fits the top of all peaks from `lowest` up that are not marked as fights. Give the highest first.

        Unmarked ones are a mixture of the tail and of fights that score as the references do. Expectation
        maximisation parts the two.
        """
        count = max(_FITTED_PEAKS, math.ceil(2 * allowed))
        top, start = peaks[:count], peaks[count].score if len(peaks) > count else lowest
        base = margin_of(start) ** 2
        excess = np.array([margin_of(peak.score) ** 2 - base for peak in top])
        of_fights = references.evidence[references.evidence > margin_of(start)] ** 2 - base
        fight_spread = max(of_fights.mean() if len(of_fights) else 0, 3 * _USUAL_SPREAD)
        unmarked = np.array([peak.label is None for peak in top], bool)
        normal = np.where(unmarked, np.exp(-excess / fight_spread), 1)
        for _ in range(_ROUNDS):
            spread = (normal @ excess + _USUAL_WEIGHT * _USUAL_SPREAD) / (normal.sum() + _USUAL_WEIGHT)
            fights = min(len(top) - normal.sum(), _FEWEST_FIGHTS + _MORE_FIGHTS_PER_DAY * days)
            as_normal = (len(top) - fights) / spread * np.exp(-excess / spread)
            as_fight = fights / fight_spread * np.exp(-excess / fight_spread)
            normal = np.where(unmarked, as_normal / (as_normal + as_fight), 1)
        likely_fights = [peak for peak, weight in zip(top, normal, strict=True) if weight < 0.5]
        return cls(start, float(normal.sum()), float(spread), likely_fights)

    def fit(self, errors: float = 0.0) -> AlarmFit:
        """The tail, made heavier by this many standard errors of its count and of its spread."""
        count = max(math.sqrt(self.count + (errors > 0)) + errors / 2, 0) ** 2
        return AlarmFit(
            self.start, count, self.spread * math.exp(errors / math.sqrt(self.count + _USUAL_WEIGHT))
        )
