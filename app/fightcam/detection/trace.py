"""Recorded scores, which can be replayed under any rules: for training, and for the page's what-if."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.assessment import AnsweredLook, Assessment
from fightcam.detection.episodes import Episode, EpisodeRules, find_episodes


def trace_row(assessment: Assessment) -> tuple[float, float, float]:
    """What the first three columns of a `Trace` keep of an assessment."""
    return assessment.time_s, assessment.score, assessment.look.to_s if assessment.look else math.nan


@dataclass(frozen=True, slots=True)
class Trace:
    """The scores of one piece of footage, compact enough for days of it. A score of 0 means not ready."""

    times_s: NDArray[np.float64]
    scores: NDArray[np.float64]
    looks_s: NDArray[np.float64]
    """The time of the last frame of the look that gave each score; NaN for the motion stage's scores."""
    in_footage: NDArray[np.bool_] | bool = True

    @classmethod
    def of(cls, assessments: Iterable[Assessment]) -> "Trace":
        values = array("d")
        for one in assessments:
            values.extend((*trace_row(one), one.in_footage))
        times_s, scores, looks_s, in_footage = np.array(values).reshape(-1, 4).T
        return cls(times_s, scores, looks_s, in_footage > 0)

    @property
    def scored_s(self) -> float:
        """The time really scored: not warm-up, not gaps, and not the wait for the last look."""
        return float(np.diff(self.times_s)[(self.scores * self.in_footage)[1:] > 0].sum())

    @property
    def peak(self) -> float:
        return float(self.scores.max(initial=0))

    def episodes(self, rules: EpisodeRules) -> list[Episode]:
        """The fights that a camera with these rules raises. One that a look starts begins at its end."""
        # Episodes cannot change once the release time has run out, so the long quiet stretches are skipped.
        high = self.scores >= np.where(np.isnan(self.looks_s), rules.threshold, rules.holding_score)
        last_high_s = np.maximum.accumulate(np.where(high, self.times_s, -np.inf))
        needed = high.copy()
        needed[1:] |= (self.times_s - last_high_s <= rules.release_s)[:-1]
        columns = (column[needed].tolist() for column in (self.times_s, self.scores, self.looks_s))
        assessments = (
            Assessment(time_s, score, look=None if math.isnan(look_s) else AnsweredLook(look_s, look_s))
            for time_s, score, look_s in zip(*columns, strict=True)
        )
        return find_episodes(assessments, rules)


def count_alarms(traces: Iterable[Trace], rules: EpisodeRules) -> int:
    return sum(len(trace.episodes(rules)) for trace in traces if trace.peak >= rules.threshold)
