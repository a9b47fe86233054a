"""One address with its own outbox and thread, so that a dead one delays no other."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from fightcam.clock import Clock
from fightcam.errors import OutputError
from fightcam.evidence.journal import Journal
from fightcam.outputs.carriers import Carrier, Unwanted
from fightcam.outputs.messages import Message

log = logging.getLogger(__name__)

FOLDER = "notify"

_MAX_WAITING = 100
_FIRST_RETRY_S = 2.0
_LAST_RETRY_S = 300.0
_LATE_S = 10.0
_PICTURE_TRIES = 2
_MAX_OVERTAKINGS = 2


@dataclass(eq=False, slots=True)
class _Waiting:
    file: str
    message: Message
    posted_at: float
    failures: int = 0
    overtaken: int = 0


class Destination:
    """Safe from any thread. A message stays on disk until it has been taken, so it arrives at least once."""

    def __init__(
        self, key: str, carrier: Carrier, journal: Journal, clock: Clock, vet: Callable[[Message], Message]
    ) -> None:
        """`vet` applies today's privacy settings to a message that has waited."""
        self.name = carrier.name
        self.fault: str | None = None
        self._key, self._carrier, self._journal, self._vet = key, carrier, journal, vet
        self._clock = clock
        self._waiting: list[_Waiting] = []
        self._changed = threading.Condition()
        self._failures = 0
        self._retry_at = 0.0
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="notify", daemon=True)

    def __len__(self) -> int:
        return len(self._waiting)

    def start(self) -> None:
        self._thread.start()

    def post(self, message: Message) -> None:
        """It is tried at once, even during a back-off."""
        with self._changed:
            file = f"{FOLDER}/{self._key}-{time.time_ns():020}.json"
            self._journal.save_file(file, message.model_dump_json().encode())
            self._waiting.append(_Waiting(file, message, self._clock.monotonic()))
            self._wake()

    def restore(self, messages: dict[str, Message]) -> None:
        """Those of an earlier run, by file."""
        with self._changed:
            self._waiting[:0] = [_Waiting(file, message, -math.inf) for file, message in messages.items()]
            self._wake()

    def begin_closing(self, discard: bool = False) -> None:
        with self._changed:
            while discard and self._waiting:
                self._give_up(self._waiting[0], "its address was removed")
            self._closing = True
            self._changed.notify()

    def join(self, timeout_s: float) -> None:
        """It goes on sending until something fails."""
        self._thread.join(timeout_s)

    def _wake(self) -> None:
        while len(self._waiting) > _MAX_WAITING:
            self._give_up(self._waiting[0], "too many are waiting")
        self._retry_at = 0.0
        self._changed.notify()

    def _work(self) -> None:
        while one := self._next():
            try:
                self._carry(one)
            except Exception as error:  # a plugin may raise what it likes, and its text may hold the token
                self._failed(one, error)
            else:
                self._taken(one)

    def _is_due(self) -> bool:
        return bool(self._waiting) and self._clock.monotonic() >= self._retry_at

    def _next(self) -> _Waiting | None:
        with self._changed:
            while not self._is_due():
                if self._closing:
                    return None
                wait_s = self._retry_at - self._clock.monotonic() if self._waiting else None
                self._clock.wait_for(self._changed, lambda: self._closing or self._is_due(), wait_s)
            # Apprise does not say whether the address or the message is at fault, so each gets its turn.
            return self._waiting[0 if self._carrier.keeps_order else self._failures % len(self._waiting)]

    def _carry(self, one: _Waiting) -> None:
        late = self._clock.monotonic() - one.posted_at > _LATE_S
        message = self._vet(one.message) if late or one.failures else one.message
        try:
            self._carrier.carry(message, late)
        except OutputError:
            if message.jpeg is None or one.failures + 1 < _PICTURE_TRIES:
                raise
            self._carrier.carry(message.model_copy(update={"jpeg": None}), late)

    def _taken(self, one: _Waiting) -> None:
        with self._changed:
            if one in self._waiting:
                for earlier in self._waiting[: self._waiting.index(one)]:
                    earlier.overtaken += 1
            self._remove(one)
            self.fault, self._failures = None, 0

    def _failed(self, one: _Waiting, error: Exception) -> None:
        with self._changed:
            self.fault = (
                str(error) if isinstance(error, OutputError) else f"failed with {type(error).__name__}"
            )
            one.failures += 1
            if isinstance(error, Unwanted) or one.overtaken >= _MAX_OVERTAKINGS:
                self._give_up(one, f"it {self.fault}")
                return
            self._retry_at = self._clock.monotonic() + min(
                _FIRST_RETRY_S * 2 ** min(self._failures, 20), _LAST_RETRY_S
            )
            self._failures += 1

    def _give_up(self, one: _Waiting, reason: str) -> None:
        log.warning("notify: %r will not be sent to %s, as %s", one.message.title, self.name, reason)
        self._remove(one)

    def _remove(self, one: _Waiting) -> None:
        if one in self._waiting:
            self._waiting.remove(one)
            self._journal.save_file(one.file, None)
