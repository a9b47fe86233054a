"""The last hour of scores, in a fixed block of memory."""

import threading

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.assessment import ANALYSIS_HZ, Assessment

HISTORY_S = 3600.0


class ScoreHistory:
    """Safe from any thread. Times are the frames', and rise even when the camera's clock is reset."""

    def __init__(self, capacity: int = int(HISTORY_S * ANALYSIS_HZ)) -> None:
        self._lock = threading.Lock()
        self._rows = np.zeros((capacity, 2))
        self._count = 0

    def add(self, assessment: Assessment) -> None:
        with self._lock:
            self._rows[self._count % len(self._rows)] = (assessment.time_s, assessment.score)
            self._count += 1

    def recent(self, seconds: float = HISTORY_S) -> NDArray[np.float64]:
        """Rows of time and score, oldest first."""
        with self._lock:
            split = self._count % len(self._rows)
            older = self._rows[split:] if self._count >= len(self._rows) else self._rows[:0]
            since_s = self._rows[split - 1, 0] - seconds
            parts = (part[np.searchsorted(part[:, 0], since_s) :] for part in (older, self._rows[:split]))
            return np.concatenate(list(parts))
