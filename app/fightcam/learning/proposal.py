"""From the peaks of ordinary footage to a threshold for a budget: for the page and for `calibrate`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from fightcam.detection.calibration import ENOUGH_ALARMS, AlarmFit
from fightcam.detection.scorer import margin_of
from fightcam.frames import Box
from fightcam.learning.references import References

_STEPS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)
_OUTLYING = 0.5  # in margins, above all the rest
_MOST_OUTLYING = 3
_CLUSTER_REACH = 0.12
_LARGEST_IGNORED = 0.25
_Z = 1.96


class Scored(Protocol):
    @property
    def score(self) -> float: ...
    @property
    def box(self) -> Box | None: ...
    @property
    def label(self) -> str | None: ...


P = TypeVar("P", bound=Scored)


class Trade(NamedTuple):
    """What one threshold gives."""

    threshold: float
    alarms: int
    per_week: float
    interval: tuple[float, float]
    """Poisson, 95%. Alarms cluster, so the truth is wider."""

    caught: int
    """Of the reference fights."""


@dataclass(frozen=True, slots=True)
class Proposal(Generic[P]):
    threshold: float
    too_short: bool
    """To show that the budget is met. The threshold is then never lowered."""

    trades: list[Trade]
    outliers: list[P]
    """They are unmarked and may be fights, so they did not push the threshold up."""

    uncured: list[P]
    """Alarms that remain, if they are over the budget: the guard allows no higher threshold."""

    ignore: Box | None
    """Where those cluster."""

    def trade(self, threshold: float) -> Trade:
        return next(trade for trade in self.trades if trade.threshold == threshold)


def propose(
    peaks: Sequence[P],
    weeks: float,
    per_week: float,
    present: float,
    own: float,
    references: References,
    lowest: float,
) -> Proposal[P]:
    """`own` is the model's threshold. Peaks under `lowest` are not all known."""
    peaks = sorted((peak for peak in peaks if peak.label != "fight"), key=lambda peak: -peak.score)
    allowed, ceiling = math.floor(per_week * weeks), max(references.ceiling(own), present)
    outliers = _outliers(peaks, ceiling)
    ordinary = [peak for peak in peaks if not any(peak is one for one in outliers)]
    too_short = per_week * weeks < ENOUGH_ALARMS
    threshold = max(_counted_threshold(ordinary, allowed), lowest)
    if threshold > present:
        threshold = max(
            _counted_threshold([peak for peak in ordinary[allowed:] if peak.score < ceiling], 0), present
        )
        threshold = min(threshold, ceiling)
    elif too_short:
        threshold = present
    else:  # on the way down, an outlier may as well be a false alarm
        threshold = min(max(_counted_threshold(peaks, allowed), lowest), present)

    left = [peak for peak in peaks if peak.score >= threshold]
    uncured = left if len(left) > allowed else []
    shown = sorted({*(step for step in _STEPS if step >= lowest), present, threshold})
    trades = [_trade(peaks, weeks, step, references) for step in shown]
    return Proposal(threshold, too_short, trades, outliers, uncured, cluster([peak.box for peak in uncured]))


def cluster(boxes: Sequence[Box | None]) -> Box | None:
    """Around most of these boxes, if that is a small part of the picture."""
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
    if len(members) < max(ENOUGH_ALARMS, 0.6 * len(known)) or size.prod() > _LARGEST_IGNORED:
        return None
    return Box(*np.round([*corner, *size], 3).tolist())


def corners_of(box: Box) -> list[list[float]]:
    right, bottom = min(round(box.x + box.width, 3), 1), min(round(box.y + box.height, 3), 1)
    return [[box.x, box.y], [right, box.y], [right, bottom], [box.x, bottom]]


def _outliers(peaks: Sequence[P], ceiling: float) -> list[P]:
    margins = [margin_of(peak.score) for peak in peaks[: _MOST_OUTLYING + 1]]
    apart = max((i for i in range(1, len(margins)) if margins[i - 1] - margins[i] >= _OUTLYING), default=0)
    return [
        peak for i, peak in enumerate(peaks) if peak.label is None and (i < apart or peak.score >= ceiling)
    ]


def _counted_threshold(peaks: Sequence[Scored], allowed: int) -> float:
    """The lowest threshold that leaves no more than `allowed` of these peaks, which are highest first."""
    return AlarmFit.of((peak.score for peak in peaks), allowed).threshold(allowed)


def _trade(peaks: Sequence[Scored], weeks: float, threshold: float, references: References) -> Trade:
    count = sum(peak.score >= threshold for peak in peaks)

    def bound(n: int, z: float) -> float:  # Byar's approximation
        return n and n * (1 - 1 / (9 * n) + z / (3 * math.sqrt(n))) ** 3 / weeks

    return Trade(
        threshold,
        count,
        count / weeks,
        (bound(count, -_Z), bound(count + 1, _Z)),
        references.caught(threshold),
    )
