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
"""No alarm in a time that the budget allows three for shows, with 95% confidence, that the budget is met."""
TAIL_ALARMS = 10
"""The very highest scores of a recording are largely luck, so a tail is fitted to this many."""

_TRIED_MARGINS = np.arange(margin_of(HIGHEST_THRESHOLD), 0, -0.01).tolist()


@dataclass(frozen=True, slots=True)
class AlarmFit:
    """How many alarms some normal footage raises at each threshold.

    The highest `count` alarms lie above the margin `start`. Beyond it their number falls as a Gaussian's.
    """

    start: float
    count: int
    spread: float

    @classmethod
    def of(cls, margins: Iterable[float], count: int, lowest: float = -math.inf) -> "AlarmFit":
        """Fits the first `count` of the alarms' margins, highest first. None is known below `lowest`."""
        *top, start = islice(chain(margins, [lowest]), count + 1)
        return cls(start, len(top), float(np.mean(np.square(top))) - start**2 if top else 0.0)

    def threshold(self, allowed: float) -> float:
        """The lowest threshold, in thousandths, that should leave no more than `allowed` alarms."""
        margin = self.start
        if self.count > allowed:
            margin = math.sqrt(margin**2 + self.spread * math.log(self.count / allowed))
        return min((math.floor(1000 * score_of(margin) + 1e-6) + 1) / 1000, HIGHEST_THRESHOLD)

    def expected_alarms(self, threshold: float) -> float:
        """The number of alarms to expect at a threshold above `start`, in footage of the same length."""
        return self.count * math.exp((self.start**2 - margin_of(threshold) ** 2) / self.spread)


def threshold_for_budget(traces: Sequence[Trace], rules: EpisodeRules, per_hour: float) -> float:
    """The threshold at which footage like this should raise `per_hour` alarms. `rules.threshold` is unused.

    It is found by counting if the budget allows three alarms in the footage, and otherwise from the tail.
    """
    allowed = per_hour * sum(trace.scored_s for trace in traces) / 3600
    count = math.floor(allowed) if allowed >= ENOUGH_ALARMS else TAIL_ALARMS
    return AlarmFit.of(_alarm_margins(traces, rules), count, _TRIED_MARGINS[-1]).threshold(allowed)


def _alarm_margins(traces: Sequence[Trace], rules: EpisodeRules) -> Iterator[float]:
    """For each alarm, highest first: the lowest of the tried margins that does not yet raise it."""
    found = 0
    for margin, lower in pairwise(_TRIED_MARGINS):
        count = max(count_alarms(traces, replace(rules, threshold=score_of(lower))), found)
        yield from [margin] * (count - found)
        found = count
