"""A camera's way to the verifier, live or offline: one look may be under way, and one more may wait."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from fightcam.detection.episodes import TIME_SLACK_S
from fightcam.detection.verifier.candidates import Look, more_suspicious
from fightcam.frames import Floats

MAX_WAIT_S = 60.0
"""A look that takes longer hangs, however slow the computer is."""

Embed = Callable[[Look], Floats]


class Answer(NamedTuple):
    look: Look
    embedding: Floats


class VerifierClient(Protocol):
    @property
    def is_available(self) -> bool:
        """False while the verifier is off, missing or hanging."""

    @property
    def busy(self) -> bool:
        """Whether an answer is still to come."""

    def ask(self, look: Look) -> None: ...

    def answer(self, now_s: float) -> Answer | None:
        """The oldest answer that has not been collected, if any."""

    def clear(self) -> None:
        """Forgets all that has been asked."""


class OfflineClient:
    """A client for recordings. It answers by the footage's clock, so results can be repeated."""

    is_available = True

    def __init__(self, embed: Embed, look_s: float | None = None) -> None:
        """Each look takes `look_s`, or by default its embedder's modelled time."""
        self._embed, self._look_s = embed, look_s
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
        if self._current is None or now_s + TIME_SLACK_S < self._due_s:
            return None
        answer, waiting = self._current, self._waiting
        self.clear()
        if waiting:
            self._begin(waiting, self._due_s)
        return answer

    def clear(self) -> None:
        self._current = self._waiting = None

    def _begin(self, look: Look, now_s: float) -> None:
        self._current = Answer(look, self._embed(look))
        self._due_s = now_s + (self._look_s or look.embedder.modelled_look_s)
