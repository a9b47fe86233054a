"""The last hour of scores, in a fixed block of memory."""

import threading

import numpy as np

from fightcam.detection.assessment import ANALYSIS_HZ, Assessment
from fightcam.detection.trace import Trace, trace_row

HISTORY_S = 3600.0


class ScoreHistory:
    """A ring buffer of scores, by frame time, which rises even if the camera's clock is reset.

    Thread-safe.
    """

    def __init__(self, capacity: int = int(HISTORY_S * ANALYSIS_HZ)) -> None:
        self._lock = threading.Lock()
        self._rows = np.zeros((capacity, 3))
        self._count = 0

    def add(self, assessment: Assessment) -> None:
        with self._lock:
            self._rows[self._count % len(self._rows)] = trace_row(assessment)
            self._count += 1

    def recent(self, seconds: float = HISTORY_S) -> Trace:
        """The scores of the last `seconds`, oldest first."""
        with self._lock:
            split = self._count % len(self._rows)
            older = self._rows[split:] if self._count >= len(self._rows) else self._rows[:0]
            since_s = self._rows[split - 1, 0] - seconds
            parts = (part[np.searchsorted(part[:, 0], since_s) :] for part in (older, self._rows[:split]))
            return Trace(*np.concatenate(list(parts)).T)
