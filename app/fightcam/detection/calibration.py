"""From the scores of ordinary footage to the threshold that meets a false-alarm budget."""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.assessment import Assessment, Sighting
from fightcam.detection.episodes import Episode, EpisodeRules, find_episodes
from fightcam.detection.scorer import margin_of, score_of

LOWEST_THRESHOLD = 0.5
HIGHEST_THRESHOLD = 0.999
ENOUGH_ALARMS = 3
"""No alarm in a time that the budget allows three for shows, with 95% confidence, that the budget is met."""

_TAIL_ALARMS = 10
_MARGIN_STEP = 0.01


@dataclass(frozen=True, slots=True)
class Trace:
    """The scores of one piece of footage, compact enough for days of it. A score of 0 means not ready."""

    times_s: NDArray[np.float64]
    scores: NDArray[np.float64]
    looked: NDArray[np.bool_]
    """Which scores come from a look of the verifier."""

    scored_s: float
    """The time really scored: not warm-up, not gaps, and not the wait for the last look."""

    @classmethod
    def of(cls, assessments: Iterable[Assessment]) -> "Trace":
        values = array("d")
        for one in assessments:
            values.extend((one.time_s, one.score, one.look is not None, one.in_footage))
        times_s, scores, looked, in_footage = np.array(values).reshape(-1, 4).T
        scored_s = np.diff(times_s)[(scores * in_footage)[1:] > 0].sum()
        return cls(times_s.copy(), scores.copy(), looked > 0, float(scored_s))

    @property
    def peak(self) -> float:
        return float(self.scores.max(initial=0))

    def episodes(self, rules: EpisodeRules) -> list[Episode]:
        """Their alerts are the detector's. Their starts and ends do not go back to the frames of a look."""
        # Episodes cannot change once the release time has run out, so the long quiet stretches are skipped.
        high = self.scores >= np.where(self.looked, rules.holding_score, rules.threshold)
        last_high_s = np.maximum.accumulate(np.where(high, self.times_s, -np.inf))
        needed = high.copy()
        needed[1:] |= (self.times_s - last_high_s <= rules.release_s)[:-1]
        columns = (column[needed].tolist() for column in (self.times_s, self.scores, self.looked))
        assessments = (
            Assessment(time_s, score, look=Sighting(time_s, time_s) if looked else None)
            for time_s, score, looked in zip(*columns, strict=True)
        )
        return find_episodes(assessments, rules)


def count_alarms(traces: Iterable[Trace], rules: EpisodeRules) -> int:
    return sum(len(trace.episodes(rules)) for trace in traces if trace.peak >= rules.threshold)


def threshold_for_budget(traces: Sequence[Trace], rules: EpisodeRules, per_hour: float) -> float:
    """The threshold at which footage like this should raise `per_hour` alarms. `rules.threshold` is unused.

    The very highest scores of a recording are largely luck. So unless the budget allows three alarms in it,
    a Gaussian tail is fitted to the margins at which the first ten appear, and followed to the budget.
    """
    allowed = per_hour * sum(trace.scored_s for trace in traces) / 3600
    wanted = math.floor(allowed) if allowed >= ENOUGH_ALARMS else _TAIL_ALARMS
    lowest, highest = margin_of(LOWEST_THRESHOLD), margin_of(HIGHEST_THRESHOLD)
    alarm_margins: list[float] = []
    margin = highest
    while margin > lowest + _MARGIN_STEP:
        count = count_alarms(traces, replace(rules, threshold=score_of(margin - _MARGIN_STEP)))
        if count > wanted:
            break
        alarm_margins += [margin] * (count - len(alarm_margins))
        margin -= _MARGIN_STEP
    if len(alarm_margins) > allowed > 0:
        excess = float(np.mean(np.square(alarm_margins))) - margin**2
        margin = math.sqrt(margin**2 + excess * math.log(len(alarm_margins) / allowed))
    return min(math.ceil(1000 * score_of(min(margin, highest))) / 1000, HIGHEST_THRESHOLD)
