"""The looks that running cameras have asked for, and whose turn it is."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from fightcam.detection.verifier.candidates import Look, more_suspicious
from fightcam.detection.verifier.lines import Answer

_GAIN_PER_TURN = 0.5  # in suspicion, for a camera that was passed over: a busy one cannot starve it


@dataclass(eq=False, slots=True, weakref_slot=True)
class LiveLine:
    """The Line of one camera. No method waits for a look."""

    queue: "LookQueue"
    waiting: Look | None = None
    current: Look | None = None
    answered: Answer | None = None
    passed_over: int = 0
    wanted: bool = True
    """False for a camera that runs without the verifier."""

    @property
    def open(self) -> bool:
        return self.wanted and self.queue.is_served()

    @property
    def busy(self) -> bool:
        with self.queue.lock:
            return bool(self.waiting or self.current or self.answered)

    def ask(self, look: Look) -> None:
        with self.queue.lock:
            self.waiting = more_suspicious(self.waiting, look)
        self.queue.on_ask()

    def answer(self, now_s: float) -> Answer | None:
        with self.queue.lock:
            answer, self.answered = self.answered, None
        return answer

    def clear(self) -> None:
        with self.queue.lock:
            self.waiting = self.current = self.answered = None


@dataclass(slots=True)
class LookQueue:
    is_served: Callable[[], bool]
    on_ask: Callable[[], object]
    lines: WeakKeyDictionary[LiveLine, None] = field(default_factory=WeakKeyDictionary)
    lock: threading.Lock = field(default_factory=threading.Lock)
    """Over the fields of all lines: the cameras' loops and the verifier's thread both write them."""

    def line(self) -> LiveLine:
        with self.lock:
            line = LiveLine(self)
            self.lines[line] = None
            return line

    def serve(self, respond: Callable[[Look], Answer]) -> bool:
        """Answers the most suspicious look that waits. False if none does."""
        with self.lock:
            looks = {line: line.waiting for line in self.lines if line.waiting}
            if not looks:
                return False
            line = max(
                looks, key=lambda one: looks[one].candidate.suspicion + _GAIN_PER_TURN * one.passed_over
            )
            for other in looks:
                other.passed_over = 0 if other is line else other.passed_over + 1
            line.current, line.waiting = looks[line], None
        answer = None
        try:
            answer = respond(looks[line])
        finally:
            with self.lock:
                if line.current is not None:  # else it was cleared meanwhile
                    line.current, line.answered = None, answer
        return True
