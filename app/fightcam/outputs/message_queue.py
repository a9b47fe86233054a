"""One recipient's waiting messages, and the rules for which goes when.

1. Fights go first; otherwise messages go by their numbers. None passes an earlier one about the same fight.
2. A newer state replaces an older one.
3. After a failure that may be the message's own, others get a turn: all that have not failed yet, or else the
   one that has failed least. Then the queue pauses, for longer each time. A new message ends the pause,
   unless the service has asked for it.
4. A message that may have arrived is repeated only a few times, further and further apart.
5. A message stays on disk until it is delivered, replaced, withdrawn, or given up with a reason.
"""

import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from fightcam.clock import Clock
from fightcam.outputs.messages import Message
from fightcam.outputs.transports import Failure

FOLDER = "notify"
MAX_WAITING = 100
REPEAT_AFTER_S = (15.0, 60.0, 300.0, 3600.0, 6 * 3600.0)

_FIRST_PAUSE_S, _LAST_PAUSE_S = 2.0, 60.0
_MAX_FAILURES = 1440  # a day of the longest pauses
_LATE_S = 10.0


def message_file(recipient: str) -> str:
    """A new name for a message's file, below the storage folder."""
    return f"{FOLDER}/{recipient}-{secrets.token_hex(8)}.json"


@dataclass(eq=False, slots=True)
class Waiting:
    """A message in a queue. Times are by the monotonic clock."""

    file: str
    message: Message
    due_at: float
    repeat_at: float = -math.inf
    failures: int = 0
    fault: str | None = None
    is_being_sent: bool = False

    @property
    def ready_at(self) -> float:
        return max(self.due_at, self.repeat_at)

    def is_late(self, now: float) -> bool:
        return now - self.due_at > _LATE_S


class MessageQueue:
    """The rules above. The caller holds a lock, and does the sending."""

    def __init__(
        self,
        key: str,
        clock: Clock,
        save: Callable[[str, bytes | None], None],
        on_giving_up: Callable[[Message, str], None],
    ) -> None:
        """`save` writes a file, or with None deletes it. `on_giving_up` gets a message and the reason."""
        self.waiting: list[Waiting] = []
        self._key, self._clock, self._save, self._on_giving_up = key, clock, save, on_giving_up
        self._pause_s = _FIRST_PAUSE_S
        self._paused_until = self._limited_until = -math.inf
        self._suspect: Waiting | None = None

    def add(self, message: Message) -> None:
        due_at = self._clock.monotonic() + message.delay_s
        self._append(Waiting(message_file(self._key), message, due_at))

    def restore(self, messages: dict[str, Message]) -> None:
        """Puts an earlier run's messages, by file, before this run's."""
        newer, self.waiting = self.waiting, []
        for file, message in sorted(messages.items(), key=lambda item: item[1].number):
            # The wall clock may have been set back, so no escalation waits longer than it would have.
            left_s = (message.due - self._clock.now()).total_seconds() if message.due else -math.inf
            due_at = self._clock.monotonic() + min(left_s, message.delay_s)
            self._append(Waiting(file, message, due_at), is_saved=True)
        for one in newer:
            self._append(one)

    def withdraw_escalation(self, event_id: str) -> set[str]:
        """Takes back a fight's escalation. Returns the `request` of each that has surely not arrived."""
        found = [
            one for one in self.waiting if (one.message.kind, one.message.subject) == ("unanswered", event_id)
        ]
        for one in found:
            self._remove(one)
        return {one.message.request for one in found if not (one.is_being_sent or one.message.copies)}

    def next(self) -> Waiting | None:
        """The message whose turn it is now. It may be on its way already."""
        now = self._clock.monotonic()
        if now < max(self._paused_until, self._limited_until):
            return None
        ready = self._ready(now)
        if others := [one for one in ready if self._suspect and one is not self._suspect]:
            return min(others, key=lambda one: one.failures)
        return ready[0] if ready else None

    def wait_s(self) -> float | None:
        """How long until `next` may change by itself; None if it will not."""
        now = self._clock.monotonic()
        times = (self._paused_until, self._limited_until, *(one.ready_at for one in self.waiting))
        return min((time - now for time in times if time > now), default=None)

    def delivered(self, one: Waiting) -> None:
        self._remove(one)
        self._pause_s, self._paused_until, self._suspect = _FIRST_PAUSE_S, -math.inf, None

    def failed(self, one: Waiting, failure: Failure) -> None:
        now, one.fault = self._clock.monotonic(), str(failure)
        asked_s = failure.retry_after_s or (self._pause_s if failure.kind == "limited" else 0)
        self._limited_until = max(self._limited_until, now + asked_s)
        one.failures += failure.kind == "failed"
        repeats = REPEAT_AFTER_S[one.message.copies :]
        if failure.kind == "refused" or one.failures >= _MAX_FAILURES:
            self.give_up(one, f"it {failure}")
        elif failure.kind == "unconfirmed" and not repeats:
            self.give_up(one, f"it {failure}, though the message may have arrived")
        elif failure.kind == "unconfirmed":
            one.repeat_at = now + repeats[0]
            self._amend(one, copies=one.message.copies + 1)
        elif failure.kind == "failed" and any(
            other is not one and not (self._suspect and other.failures) for other in self._ready(now)
        ):
            self._suspect = one
        else:
            self._suspect, self._paused_until = None, now + self._pause_s
            self._pause_s = min(2 * self._pause_s, _LAST_PAUSE_S)

    def give_up(self, one: Waiting, reason: str) -> None:
        if one in self.waiting:
            self._on_giving_up(one.message, reason)
            self._remove(one)

    def _ready(self, now: float) -> list[Waiting]:
        first_kinds = {one.message.subject: one.message.kind for one in reversed(self.waiting)}
        ready = [
            one
            for one in self.waiting
            if one.ready_at <= now
            and (one.message.is_state or one.message.kind == first_kinds[one.message.subject])
        ]
        return sorted(ready, key=lambda one: not one.message.is_urgent)

    def _append(self, new: Waiting, is_saved: bool = False) -> None:
        number = self.waiting[-1].message.number + 1 if self.waiting else 0
        topic = (new.message.subject, new.message.request)
        outdated = [one for one in self.waiting if (one.message.subject, one.message.request) == topic]
        self.waiting.append(new)
        if not is_saved:
            self._amend(new, number=number)
        for one in outdated if new.message.is_state else ():
            self._remove(one)
        if len(counted := [one for one in self.waiting if not one.message.is_state]) > MAX_WAITING:
            self.give_up(min(counted, key=lambda one: one.message.is_urgent), "too many were waiting")
        self._paused_until, self._suspect = -math.inf, None

    def _amend(self, one: Waiting, **changes: int) -> None:
        one.message = one.message.model_copy(update=changes)
        if one in self.waiting:
            self._save(one.file, one.message.model_dump_json().encode())

    def _remove(self, one: Waiting) -> None:
        if one in self.waiting:
            self.waiting.remove(one)
            self._save(one.file, None)
