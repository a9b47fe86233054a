"""The one fit of a threshold to a false-alarm budget: for `train`, `evaluate`, `calibrate` and the page."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise

import numpy as np

from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.scorer import margin_of, score_of
from fightcam.detection.trace import Trace, count_alarms

HIGHEST_THRESHOLD = 0.999
ENOUGH_ALARMS = 3
"""The fewest alarms that a budget must allow in some footage.

If none occurs, it is met, at 95% confidence.
"""
TAIL_ALARMS = 10
"""The very highest scores of a recording are largely luck, so a tail is fitted to this many."""

_TRIED_THRESHOLDS = [score_of(margin) for margin in np.arange(margin_of(HIGHEST_THRESHOLD), 0, -0.01)]


@dataclass(frozen=True, slots=True)
class AlarmFit:
    """How many alarms some normal footage raises at each threshold.

    The highest `count` alarms score above `start`. Beyond it their number falls as a Gaussian of the margin.
    """

    start: float
    count: float
    spread: float

    @classmethod
    def of(cls, scores: Iterable[float], count: int, lowest: float = 0.0) -> "AlarmFit":
        """Fits the first `count` of the alarms' scores, highest first. None is known below `lowest`."""
        *top, start = islice(chain(scores, [lowest]), count + 1)
        excess = [margin_of(score) ** 2 - margin_of(start) ** 2 for score in top]
        return cls(start, len(top), float(np.mean(excess)) if top else 0.0)

    def threshold(self, allowed: float) -> float:
        """The lowest threshold, in thousandths, that should leave no more than `allowed` alarms."""
        score = self.start
        if self.count > allowed:
            score = score_of(math.sqrt(margin_of(score) ** 2 + self.spread * math.log(self.count / allowed)))
        return min((math.floor(1000 * score) + 1) / 1000, HIGHEST_THRESHOLD)

    def expected_alarms(self, threshold: float) -> float:
        """The number of alarms to expect at a threshold above `start`, in footage of the same length."""
        return self.count * math.exp((margin_of(self.start) ** 2 - margin_of(threshold) ** 2) / self.spread)


def threshold_for_budget(traces: Sequence[Trace], rules: EpisodeRules, per_hour: float) -> float:
    """The threshold at which footage like this should raise `per_hour` alarms. `rules.threshold` is unused.

    It is found by counting if the budget allows three alarms in the footage, and otherwise from the tail.
    """
    allowed = per_hour * sum(trace.scored_s for trace in traces) / 3600
    count = math.floor(allowed) if allowed >= ENOUGH_ALARMS else TAIL_ALARMS
    return AlarmFit.of(_alarm_scores(traces, rules), count, _TRIED_THRESHOLDS[-1]).threshold(allowed)


def _alarm_scores(traces: Sequence[Trace], rules: EpisodeRules) -> Iterator[float]:
    """For each alarm, highest first: the lowest of the tried thresholds that does not yet raise it."""
    found = 0
    for higher, lower in pairwise(_TRIED_THRESHOLDS):
        count = max(count_alarms(traces, replace(rules, threshold=lower)), found)
        yield from [higher] * (count - found)
        found = count
