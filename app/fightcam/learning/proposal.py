"""From a site's peaks to a threshold for a budget of false alarms, and to a step towards it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fightcam.detection.calibration import ENOUGH_ALARMS, AlarmFit
from fightcam.detection.scorer import margin_of, score_of
from fightcam.frames import Box
from fightcam.learning.alarm_rate import AlarmRate
from fightcam.learning.clusters import cluster
from fightcam.learning.peaks import SitePeak
from fightcam.learning.references import ReferenceFights

_ENOUGH_DAYS = 2.0
_SHOWN = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)
_CAUTION = 0.5  # standard errors
_Z = 1.96
_SMALLEST_STEP, _LARGEST_STEP = 0.02, 0.1  # in margins


class TradeOff(NamedTuple):
    """The false alarms that one threshold would have raised, and its catches."""

    threshold: float
    alarms: int
    per_week: float
    interval: tuple[float, float]
    """The 95% Poisson interval of `per_week`. Alarms cluster, so the true one is wider."""

    caught: int
    """How many of the reference fights are caught."""


@dataclass(frozen=True, slots=True)
class Proposal:
    present: float
    threshold: float
    too_short: bool
    """Whether too little has been seen to trust the tail. The threshold then only silences what was seen."""

    too_lively: bool
    """Whether the budget needs a threshold above the ceiling."""

    expected: tuple[float, float, float]
    """False alarms a week at `threshold`, from the tail: the estimate, between its standard errors."""

    trades: list[TradeOff]
    outliers: list[SitePeak]
    """Unmarked peaks that may be fights, and so did not push the threshold up."""

    remaining: list[SitePeak]
    """If it is too lively: the alarms that remain at the ceiling."""

    @property
    def ignore(self) -> Box | None:
        """An area to ignore, if the remaining alarms cluster there."""
        return cluster([peak.box for peak in self.remaining])

    def trade(self, threshold: float) -> TradeOff:
        return next(trade for trade in self.trades if trade.threshold == threshold)

    def step(self, floor: float) -> float:
        """A threshold one small move towards the proposal, but none under `floor`. It may be `present`."""
        here, goal = margin_of(self.present), max(self.threshold, min(floor, self.present))
        distance = margin_of(goal) - here
        if self.too_short or abs(distance) < _SMALLEST_STEP:
            return self.present
        if abs(distance) <= _LARGEST_STEP:
            return goal
        return round(score_of(here + math.copysign(_LARGEST_STEP, distance)), 4)


def needed_days(per_week: float) -> float:
    """How many busy days a proposal needs. A large budget shows sooner."""
    return min(_ENOUGH_DAYS, 7 * ENOUGH_ALARMS / per_week)


def propose(
    peaks: Sequence[SitePeak],
    days: float,
    per_week: float,
    present: float,
    references: ReferenceFights,
    limits: tuple[float, float],
) -> Proposal:
    """Proposes a threshold for `per_week` false alarms, from the peaks of so many busy `days`.

    It rises if the tail's estimate is over the budget, and falls as far as a cautious one allows.
    `limits` are the score under which not all peaks are known, and the ceiling.
    """
    lowest, ceiling, weeks = limits[0], max(limits[1], present), max(days, 1e-6) / 7
    peaks = [peak for peak in peaks if peak.label != "fight" and peak.score >= lowest]
    peaks.sort(key=lambda peak: -peak.score)
    allowed, too_short = per_week * weeks, days < needed_days(per_week)
    rate = AlarmRate.of(peaks, days, allowed, lowest, references)
    normal = [peak for peak in peaks if peak not in rate.likely_fights]
    if too_short:
        unlike_fights = (peak.score for peak in normal if peak.label or peak.score < ceiling)
        wanted = max(AlarmFit.of(unlike_fights, 0).threshold(0), present)
    else:
        wanted = min(max(present, rate.fit().threshold(allowed)), rate.fit(_CAUTION).threshold(allowed))
    threshold = min(wanted, ceiling)
    low, likely, high = (
        rate.fit(errors).expected_alarms(max(threshold, rate.start)) / weeks for errors in (-1, 0, 1)
    )
    shown = sorted({*(score for score in _SHOWN if score >= lowest), present, threshold})
    left = [peak for peak in peaks if peak.score >= threshold]
    return Proposal(
        present,
        threshold,
        too_short,
        wanted > ceiling,
        (low, likely, high),
        [_trade(peaks, weeks, score, references) for score in shown],
        [peak for peak in left if peak in rate.likely_fights or (too_short and not peak.label)],
        [peak for peak in left if peak in normal] if wanted > ceiling else [],
    )


def _trade(
    peaks: Sequence[SitePeak], weeks: float, threshold: float, references: ReferenceFights
) -> TradeOff:
    count = sum(peak.score >= threshold for peak in peaks)

    def bound(n: int, z: float) -> float:  # Byar's approximation
        return n and n * (1 - 1 / (9 * n) + z / (3 * math.sqrt(n))) ** 3 / weeks

    interval = bound(count, -_Z), bound(count + 1, _Z)
    return TradeOff(threshold, count, count / weeks, interval, references.caught(threshold))
