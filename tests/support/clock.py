"""Time for the service under test. While a test waits and all of the service's threads do too, it skips."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from fightcam.clock import Clock

_POLL_S = 0.01
_OUTSIDERS = ("MainThread", "CP Server", "control", "paho")
"""These threads read the time, but wait for sockets instead."""


class _Wait(NamedTuple):
    condition: threading.Condition
    predicate: Callable
    until: float


class Timeline:
    """Real time, plus all that has been skipped. No timer is skipped over, so the order of things is true.

    A thread is known once it has read the time. While it works, or waits for anything else such as a
    socket, time runs at its real speed.
    """

    def __init__(self):
        self._skipped_s = 0.0
        self._changed = threading.Condition()
        self._waits = {}
        self._may_skip = False

    def monotonic(self):
        thread = threading.current_thread()
        if thread not in self._waits and not thread.name.startswith(_OUTSIDERS):
            self._note(None)
        return time.monotonic() + self._skipped_s

    def wait_for(self, condition, predicate, timeout_s=None):
        until = math.inf if timeout_s is None else self.monotonic() + timeout_s
        try:
            while not predicate() and (left_s := until - self.monotonic()) > 0:
                self._note(_Wait(condition, predicate, until))
                condition.wait(None if timeout_s is None else left_s)
        finally:
            self._note(None)
        return bool(predicate())

    def wait(self, event, timeout_s=None):
        with event._cond:
            return self.wait_for(event._cond, event.is_set, timeout_s)

    def sleep(self, seconds):
        """The test's own thread is the one that moves time on."""
        if threading.current_thread() is not threading.main_thread():
            self.wait(threading.Event(), seconds)
            return
        until = self.monotonic() + seconds
        while self.monotonic() < until:
            self._skip(until)

    def poll(self):
        """The pause between two tries of a condition. Time then runs at up to twenty times its speed."""
        time.sleep(_POLL_S / 10 if self._may_skip and self._waits else _POLL_S)
        if self._may_skip and self._waits:
            self.sleep(2 * _POLL_S)

    @contextmanager
    def skipping(self, may_skip=True):
        """Turn it off around a peer that keeps real time, such as a live stream."""
        before, self._may_skip = self._may_skip, may_skip
        try:
            yield
        finally:
            self._may_skip = before

    def forget_threads(self):
        with self._changed:
            self._waits.clear()

    def _note(self, wait):
        with self._changed:
            self._waits[threading.current_thread()] = wait
            self._changed.notify()

    def _is_idle(self):
        self._waits = {thread: wait for thread, wait in self._waits.items() if thread.is_alive()}
        return self._may_skip and all(wait and not wait.predicate() for wait in self._waits.values())

    def _skip(self, until):
        with self._changed:
            if self._changed.wait_for(self._is_idle, _POLL_S):
                due = min([until, *(wait.until for wait in self._waits.values())])
                self._skipped_s += max(due - self.monotonic(), 0)
            now = self.monotonic()
            ended = {thread: wait for thread, wait in self._waits.items() if wait and wait.until <= now}
            self._waits |= dict.fromkeys(ended)
        for wait in ended.values():
            with wait.condition:
                wait.condition.notify_all()


timeline = Timeline()


class SkippingClock(Clock):
    """Its timers follow `timeline`. Its date and time are the computer's."""

    monotonic, sleep, wait, wait_for = timeline.monotonic, timeline.sleep, timeline.wait, timeline.wait_for


class FakeClock(SkippingClock):
    """Its date and time stand still until the test sets `time`."""

    def __init__(self, time=datetime(2027, 3, 5, 12, tzinfo=UTC), synced=True):
        self.time, self.synced = time, synced

    def now(self):
        return self.time

    def synchronised(self):
        return self.synced
