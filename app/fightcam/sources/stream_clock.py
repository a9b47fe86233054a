"""Times for a live stream, whose own timestamps may stop, leap, stray or come in bunches."""

from collections import deque
from statistics import median

_WINDOW_S = 5.0
_MAX_FRAMES = 300
_SETTLED_S = 2.0  # a stream opens with a burst, so at first the arrivals show no rate
_POSSIBLE_STEPS_S = (1 / 125, 0.5)
_FIRST_GUESS_S = 0.05
_CREDIBLE_SHARE = 0.7


class StreamClock:
    """Follows the timestamps while their steps agree with the rate of arrival, and otherwise that rate."""

    def __init__(self) -> None:
        self.time_s = self.step_s = 0.0
        self.follows_stamps = False
        self._stamp_s: float | None = None
        self._arrivals: deque[float] = deque(maxlen=_MAX_FRAMES)
        self._steps_s: deque[float] = deque(maxlen=_MAX_FRAMES)

    def push(self, stamp_s: float | None, arrived: float, unread_s: float = 0.0) -> float:
        """A frame's time, which starts at 0 and always rises. `arrived` is up to `unread_s` late."""
        before_s, self._stamp_s = self._stamp_s, stamp_s
        self._arrivals.append(arrived)
        if len(self._arrivals) > 1:
            self._steps_s.append(0.0 if stamp_s is None or before_s is None else stamp_s - before_s)
            while len(self._arrivals) > 3 and arrived - self._arrivals[1] > _WINDOW_S:
                self._arrivals.popleft()
            while len(self._steps_s) >= len(self._arrivals):
                self._steps_s.popleft()
            self.step_s = self._step(waited_s=arrived - self._arrivals[-2] + unread_s)
            self.time_s += self.step_s
        return self.time_s

    def _step(self, waited_s: float) -> float:
        steps_s, span_s = self._steps_s, self._arrivals[-1] - self._arrivals[0]
        if span_s >= _SETTLED_S or len(self._arrivals) == _MAX_FRAMES:
            usual_s = max(span_s / len(steps_s), 1e-3)
            min_s, max_s = usual_s / 2.5, usual_s * 1.8
        else:
            usual_s, (min_s, max_s) = _FIRST_GUESS_S, _POSSIBLE_STEPS_S
        credible = [step_s for step_s in steps_s if min_s <= step_s <= max_s]
        self.follows_stamps = len(credible) >= _CREDIBLE_SHARE * len(steps_s)
        if not self.follows_stamps:
            return usual_s
        usual_s = median(credible)
        # Frames may really have been lost, but then nothing arrived for about as long.
        return steps_s[-1] if usual_s / 4 <= steps_s[-1] <= 4 * usual_s + waited_s else usual_s
