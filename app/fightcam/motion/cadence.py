"""Picks the frames to analyse, for fights and for phases, and notices gaps."""

import math
from typing import Literal

MAX_STEP_S = 1.0
"""The longest gap between frames across which motion is measured."""


class Cadence:
    """Picks frames by time.

    `even` takes the first that is `step_s` later: uneven steps look like acceleration. `steady` keeps to one
    frame in `step_s` on average, for measures that count frames.
    """

    def __init__(self, step_s: float, pace: Literal["even", "steady"] = "even") -> None:
        self._step_s, self._pace = step_s, pace
        self._taken_s = self._due_s = -math.inf

    def reset(self) -> None:
        self._taken_s = -math.inf

    def since(self, time_s: float) -> float:
        return time_s - self._taken_s

    def follows(self, time_s: float) -> bool:
        """Whether a frame can be compared with the last one taken."""
        return 0 < self.since(time_s) <= MAX_STEP_S

    def is_early(self, time_s: float) -> bool:
        if not 0 <= self.since(time_s) <= MAX_STEP_S:
            return False
        if self._pace == "even":
            return self.since(time_s) < self._step_s
        return time_s < self._due_s - self._step_s / 10

    def take(self, time_s: float, afresh: bool = False) -> None:
        self._due_s = (time_s if afresh else max(self._due_s, time_s - self._step_s / 2)) + self._step_s
        self._taken_s = time_s
