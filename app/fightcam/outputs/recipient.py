"""Sends one recipient's queue. Fights have a thread of their own, so a slow notice never holds one up."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fightcam.clock import Clock
from fightcam.outputs.message_queue import MessageQueue, Waiting
from fightcam.outputs.transports import Failure


class Recipient:
    """Safe from any thread."""

    def __init__(self, queue: MessageQueue, send: Callable[[Waiting], None], clock: Clock) -> None:
        self._queue, self._send, self._clock = queue, send, clock
        self._changed = threading.Condition()
        self._changes = 0
        self._is_closing = self._is_closed = False
        self._threads = [
            threading.Thread(target=self._work, args=(urgent,), name="notify", daemon=True)
            for urgent in (True, False)
        ]

    @property
    def waiting(self) -> int:
        """The number of messages that are due."""
        now = self._clock.monotonic()
        return sum(one.due_at <= now for one in list(self._queue.waiting))

    @property
    def fault(self) -> str | None:
        """Why a waiting message has failed, if one has."""
        return next((one.fault for one in list(self._queue.waiting) if one.fault), None)

    @property
    def pictured(self) -> set[str]:
        """The ids of the events whose pictures it needs."""
        return {one.message.subject for one in list(self._queue.waiting) if one.message.has_picture}

    @contextmanager
    def queue(self) -> Iterator[MessageQueue]:
        """The queue, to change it."""
        with self._changed:
            yield self._queue
            self._changes += 1
            self._changed.notify_all()

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def begin_closing(self) -> None:
        """The threads end once no message can go at once."""
        with self.queue():
            self._is_closing = True

    def close(self, deadline: float) -> None:
        """Waits for them until this monotonic time. After that, no further message is begun."""
        for thread in self._threads:
            thread.join(max(deadline - self._clock.monotonic(), 0))
        with self.queue():
            self._is_closed = True

    def _work(self, urgent: bool) -> None:
        while one := self._take(urgent):
            failure = None
            try:
                self._send(one)
            except Failure as error:
                failure = error
            except Exception as error:  # a plugin may raise what it likes, and its text may hold the token
                failure = Failure(f"failed with {type(error).__name__}", "failed")
            with self.queue() as queue:
                one.is_being_sent = False
                if failure:
                    queue.failed(one, failure)
                else:
                    queue.delivered(one)

    def _take(self, urgent: bool) -> Waiting | None:
        with self._changed:
            while not self._is_closed:
                wait_s, one = self._queue.wait_s(), self._queue.next()
                if one and one.message.is_urgent == urgent:
                    one.is_being_sent = True
                    return one
                if self._is_closing and not one:
                    break
                self._await_change(wait_s)
        return None

    def _await_change(self, timeout_s: float | None) -> None:
        seen = self._changes
        self._clock.wait_for(self._changed, lambda: self._changes != seen, timeout_s)
