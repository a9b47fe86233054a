"""How much life a camera has seen. Only time in which something moves shows that it stays quiet."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fightcam.detection.assessment import Assessment

DAY_S = 86400
KEPT_DAYS = 28
"""The days whose peaks a threshold rests on."""

REMEMBERED_DAYS = 91
"""The days that say what a busy day is like. They outlast a long holiday."""

_BUSY_AFTER_MOTION_S = 60.0
_SHORTEST_BUSY_DAY_S = 3600.0
_BUSY_QUANTILE = 0.9


class BusyTimer:
    """Measures busy time: the minute after anything moves. Give it assessments in time order."""

    def __init__(self) -> None:
        self._last_s = self._busy_until_s = -math.inf

    def push(self, assessment: Assessment) -> float:
        """The busy seconds since the assessment before."""
        now_s, last_s, until_s = assessment.time_s, self._last_s, self._busy_until_s
        self._last_s = now_s
        if assessment.ready and assessment.box is not None:
            self._busy_until_s = now_s + _BUSY_AFTER_MOTION_S
        elif now_s < last_s:
            self._busy_until_s = -math.inf
        return min(now_s, until_s) - last_s if last_s < min(now_s, until_s) else 0.0


@dataclass(frozen=True, slots=True)
class Activity:
    busy_s: Mapping[int, float]
    """The busy seconds of each day, by how many days ago it was."""

    kept_days: int = KEPT_DAYS
    """The days whose peaks are known."""

    def share(self, days_ago: int) -> float:
        """How much of a busy day that day was, from 0 to 1."""
        known = [seconds for seconds in self.busy_s.values() if seconds]
        if len(known) < 3:  # no whole day lies between two others yet
            return self.busy_s.get(days_ago, 0) / DAY_S
        busy_day_s = max(float(np.quantile(known, _BUSY_QUANTILE)), _SHORTEST_BUSY_DAY_S)
        return min(self.busy_s.get(days_ago, 0) / busy_day_s, 1)

    @property
    def days(self) -> float:
        """How many busy days the last weeks are worth. An empty day is worth none."""
        return sum(self.share(ago) for ago in self.busy_s if ago < self.kept_days)

    @property
    def span_days(self) -> int:
        """The calendar days that the known peaks span, with today."""
        return min(max(self.busy_s, default=-1) + 1, self.kept_days)
