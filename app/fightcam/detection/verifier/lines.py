"""A camera's way to the verifier: one look may be under way, and one more may wait."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from fightcam.detection.verifier.candidates import Look, more_suspicious
from fightcam.detection.verifier.sizes import FULL, LIGHT, LIGHT_COST, Size
from fightcam.frames import Floats

MODELLED_LOOK_S = 0.8
"""Recorded footage is judged as if each look took this long, whatever it really takes."""

_TIME_SLACK_S = 1e-3


class Answer(NamedTuple):
    look: Look
    size: Size
    embedding: Floats
    is_glance: bool = False


Embed = Callable[[Look, Size], Floats]


def respond(look: Look, size: Size, embed: Embed) -> Answer:
    if size == FULL and look.is_plain and look.is_plain(glance := embed(look, LIGHT)):
        return Answer(look, LIGHT, glance, is_glance=True)
    return Answer(look, size, embed(look, size))


class Line(Protocol):
    @property
    def open(self) -> bool:
        """False while the verifier is off, missing or hanging."""

    @property
    def busy(self) -> bool:
        """Whether an answer is still to come."""

    def ask(self, look: Look) -> None: ...

    def answer(self, now_s: float) -> Answer | None: ...

    def clear(self) -> None:
        """Forgets all that has been asked."""


class ModelledLine:
    """Answers by the footage's own clock, so the same footage always gives the same result."""

    open = True

    def __init__(self, size: Size, embed: Embed, look_s: float = MODELLED_LOOK_S) -> None:
        self._size, self._embed, self._look_s = size, embed, look_s
        self._current: Answer | None = None
        self._waiting: Look | None = None
        self._due_s = 0.0

    @property
    def busy(self) -> bool:
        return self._current is not None

    def ask(self, look: Look) -> None:
        if self._current is None:
            self._begin(look, look.candidate.time_s)
        else:
            self._waiting = more_suspicious(self._waiting, look)

    def answer(self, now_s: float) -> Answer | None:
        if self._current is None or now_s + _TIME_SLACK_S < self._due_s:
            return None
        answer, waiting = self._current, self._waiting
        self.clear()
        if waiting:
            self._begin(waiting, self._due_s)
        return answer

    def clear(self) -> None:
        self._current = self._waiting = None

    def _begin(self, look: Look, now_s: float) -> None:
        self._current = respond(look, self._size, self._embed)
        has_glanced = self._size == FULL and look.is_plain is not None
        self._due_s = now_s + self._look_s * (has_glanced * LIGHT_COST + (not self._current.is_glance))
