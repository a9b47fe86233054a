"""From the peaks of ordinary footage to a threshold for a budget: for the page and for `calibrate`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from fightcam.detection.calibration import ENOUGH_ALARMS, AlarmFit
from fightcam.detection.scorer import margin_of
from fightcam.frames import Box
from fightcam.learning.references import ReferenceFights

_STEPS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)
_OUTLYING = 0.5  # in margins, above all the rest
_MAX_OUTLYING = 3
_CLUSTER_REACH = 0.12
_MAX_IGNORED = 0.25
_Z = 1.96


class ScoredPeak(Protocol):
    @property
    def score(self) -> float: ...
    @property
    def box(self) -> Box | None: ...
    @property
    def label(self) -> str | None: ...


P = TypeVar("P", bound=ScoredPeak)


class TradeOff(NamedTuple):
    """The false alarms and the catches that one threshold gives."""

    threshold: float
    alarms: int
    per_week: float
    interval: tuple[float, float]
    """The 95% Poisson interval of `per_week`. Alarms cluster, so the true one is wider."""

    caught: int
    """How many of the reference fights are caught."""


@dataclass(frozen=True, slots=True)
class Proposal(Generic[P]):
    threshold: float
    too_short: bool
    """Whether the footage is too short to show that the budget is met.

    If so, the threshold is not lowered.
    """

    trades: list[TradeOff]
    outliers: list[P]
    """Unmarked peaks that may be fights, and so did not push the threshold up."""

    remaining: list[P]
    """The alarms that remain over the budget, as a higher threshold would lose too many reference fights."""

    ignore: Box | None
    """An area to ignore, if the remaining alarms cluster there."""

    def trade(self, threshold: float) -> TradeOff:
        return next(trade for trade in self.trades if trade.threshold == threshold)


def propose(
    peaks: Sequence[P],
    weeks: float,
    per_week: float,
    present: float,
    model_threshold: float,
    references: ReferenceFights,
    lowest: float,
) -> Proposal[P]:
    """Proposes a threshold for `per_week` false alarms. Peaks under `lowest` are not all known."""
    peaks = sorted((peak for peak in peaks if peak.label != "fight"), key=lambda peak: -peak.score)
    allowed, max_threshold = (
        math.floor(per_week * weeks),
        max(references.max_threshold(model_threshold), present),
    )
    outliers = _outliers(peaks, max_threshold)
    ordinary = [peak for peak in peaks if not any(peak is one for one in outliers)]
    too_short = per_week * weeks < ENOUGH_ALARMS
    threshold = max(_counted_threshold(ordinary, allowed), lowest)
    if threshold > present:
        threshold = max(
            _counted_threshold([peak for peak in ordinary[allowed:] if peak.score < max_threshold], 0),
            present,
        )
        threshold = min(threshold, max_threshold)
    elif too_short:
        threshold = present
    else:  # on the way down, an outlier may as well be a false alarm
        threshold = min(max(_counted_threshold(peaks, allowed), lowest), present)

    left = [peak for peak in peaks if peak.score >= threshold]
    remaining = left if len(left) > allowed else []
    shown = sorted({*(step for step in _STEPS if step >= lowest), present, threshold})
    trades = [_trade(peaks, weeks, step, references) for step in shown]
    return Proposal(
        threshold, too_short, trades, outliers, remaining, cluster([peak.box for peak in remaining])
    )


def cluster(boxes: Sequence[Box | None]) -> Box | None:
    """A box around most of these boxes, if that is a small part of the picture."""
    known = np.array([box for box in boxes if box]).reshape(-1, 4)
    if len(known) < ENOUGH_ALARMS:
        return None
    centres = known[:, :2] + known[:, 2:] / 2
    near = abs(centres[:, None] - centres).max(axis=2) <= _CLUSTER_REACH
    members = known[near[near.sum(axis=1).argmax()]]
    corner, size = (
        members[:, :2].min(axis=0),
        np.ptp([members[:, :2], members[:, :2] + members[:, 2:]], axis=(0, 1)),
    )
    if len(members) < max(ENOUGH_ALARMS, 0.6 * len(known)) or size.prod() > _MAX_IGNORED:
        return None
    return Box(*np.round([*corner, *size], 3).tolist())


def corners_of(box: Box) -> list[list[float]]:
    right, bottom = min(round(box.x + box.width, 3), 1), min(round(box.y + box.height, 3), 1)
    return [[box.x, box.y], [right, box.y], [right, bottom], [box.x, bottom]]


def _outliers(peaks: Sequence[P], max_threshold: float) -> list[P]:
    margins = [margin_of(peak.score) for peak in peaks[: _MAX_OUTLYING + 1]]
    apart = max((i for i in range(1, len(margins)) if margins[i - 1] - margins[i] >= _OUTLYING), default=0)
    return [
        peak
        for i, peak in enumerate(peaks)
        if peak.label is None and (i < apart or peak.score >= max_threshold)
    ]


def _counted_threshold(peaks: Sequence[ScoredPeak], allowed: int) -> float:
    """The lowest threshold that leaves no more than `allowed` of these peaks, which are highest first."""
    return AlarmFit.of((peak.score for peak in peaks), allowed).threshold(allowed)


def _trade(
    peaks: Sequence[ScoredPeak], weeks: float, threshold: float, references: ReferenceFights
) -> TradeOff:
    count = sum(peak.score >= threshold for peak in peaks)

    def bound(n: int, z: float) -> float:  # Byar's approximation
        return n and n * (1 - 1 / (9 * n) + z / (3 * math.sqrt(n))) ** 3 / weeks

    return TradeOff(
        threshold,
        count,
        count / weeks,
        (bound(count, -_Z), bound(count + 1, _Z)),
        references.caught(threshold),
    )
