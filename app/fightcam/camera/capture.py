"""Reads the camera on a thread of its own, and reopens it when it fails."""

import logging
import threading
from collections import deque
from contextlib import closing
from typing import NamedTuple

from fightcam.clock import Clock
from fightcam.errors import FightcamError, LoginRefused
from fightcam.frames import Frame
from fightcam.sources.live import Source

log = logging.getLogger(__name__)

# Network cameras deliver in bursts, so this much may wait beyond a batch. Then the oldest frames go.
_MAX_WAITING_S = 0.35
_MAX_LEAD_S = 1.2  # beyond it, the source's clock has leapt
_MAX_WAITING_FRAMES = 24
_MAX_WAITING_LATE = 3  # frames that come late after a sleep wait for room, so none is dropped
_MAX_WAITING_PIXELS = 4_000_000
_FIRST_RETRY_S = 0.5
_LAST_RETRY_S = 5.0
# Hikvision cameras lock an address out for half an hour after five wrong logins in that time.
_LOGIN_RETRIES_S = (60.0, 600.0, 2100.0)


class CapturedFrame(NamedTuple):
    frame: Frame
    connection: int
    """Counts how often the source has been opened. Times from two connections cannot be compared."""

    max_age_s: float
    """The frame is dropped if it still waits when one comes that is this much newer."""


class Capture:
    def __init__(self, source: Source, clock: Clock) -> None:
        self.source, self._clock = source, clock
        self.frames = 0
        self.dropped = 0
        self.error: str | None = None
        """Why the last connection failed, until a frame arrives."""

        self.ended = False
        self.frame_at: float | None = None
        self.asked_at = self.active_at = self._clock.monotonic()
        """Monotonic times: of the last frame, of the request for this source, of the thread's last move."""

        self._waiting: deque[CapturedFrame] = deque()
        self._changed = threading.Condition()
        self._interrupt = threading.Event()
        self._closing = self._woken = False
        self._refusals = 0
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)

    def start(self) -> None:
        self.asked_at = self.active_at = self._clock.monotonic()
        self._thread.start()

    def take(self, timeout_s: float) -> CapturedFrame | None:
        with self._changed:
            self._clock.wait_for(self._changed, lambda: self._waiting or self._woken, timeout_s)
            self._woken = False
            if not self._waiting:
                return None
            self._changed.notify()
            return self._waiting.popleft()

    def wake(self) -> None:
        """Ends the wait in `take`."""
        with self._changed:
            self._woken = True
            self._changed.notify_all()

    def lead_s(self, taken: CapturedFrame) -> float:
        """How much newer than `taken` the last waiting frame is."""
        with self._changed:
            newest = self._waiting[-1] if self._waiting else taken
        lead_s = newest.frame.time_s - taken.frame.time_s
        return lead_s if newest.connection == taken.connection and 0 < lead_s <= _MAX_LEAD_S else 0.0

    @property
    def exhausted(self) -> bool:
        return self.ended and not self._waiting

    def reopen(self, source: Source | None = None) -> None:
        with self._changed:
            self.source, self._refusals = source or self.source, 0
            self.frame_at, self.asked_at = None, self._clock.monotonic()
            self._waiting.clear()
            self._interrupt.set()
            self._changed.notify()

    def close(self, timeout_s: float = 2.0) -> bool:
        """Closes the source. Returns False if it hangs."""
        self._closing = True
        self.reopen()
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _run(self) -> None:
        connection, retry_s = 0, _FIRST_RETRY_S
        while True:
            with self._changed:
                if self._closing:
                    return
                self._interrupt.clear()
                source = self.source
            connection += 1
            self.active_at, frames_before = self._clock.monotonic(), self.frames
            error = self._read(source, connection)
            if self._interrupt.is_set():
                continue
            self.error = error if source.finite else error or f"{source.name} has stopped."
            if source.finite:
                self.ended = True
                return
            retry_s = _FIRST_RETRY_S if self.frames > frames_before else min(2 * retry_s, _LAST_RETRY_S)
            wait_s = self._login_retry_s if self._refusals else retry_s
            self.active_at = self._clock.monotonic() + wait_s
            self._clock.wait(self._interrupt, wait_s)

    @property
    def _login_retry_s(self) -> float:
        return _LOGIN_RETRIES_S[min(self._refusals, len(_LOGIN_RETRIES_S)) - 1]

    def _read(self, source: Source, connection: int) -> str | None:
        refusals, self._refusals = self._refusals, 0
        try:
            with closing(source.frames()) as frames:
                for frame in frames:
                    captured = CapturedFrame(frame, connection, _MAX_WAITING_S + source.batch_window.length_s)
                    if not self._put(captured, source.can_wait):
                        break
        except LoginRefused as error:
            self._refusals = 0 if self._interrupt.is_set() else refusals + 1
            return f"{error} It is tried again after {self._login_retry_s / 60:g} min, or an edit."
        except FightcamError as error:
            return str(error)
        except Exception as error:  # drivers raise what they like, and reopening often helps
            message = f"{source.name} failed with {type(error).__name__}; the log has the details."
            if message != self.error:
                log.exception("the camera failed")
            return message
        return None

    def _put(self, captured: CapturedFrame, can_wait: bool) -> bool:
        frame, waiting, batch_window = captured.frame, self._waiting, self.source.batch_window
        can_wait, ahead = (True, _MAX_WAITING_LATE) if frame.age_s else (can_wait, _MAX_WAITING_FRAMES)
        with self._changed:
            if can_wait:
                self._changed.notify()  # of frames that wait for their batch
                self._changed.wait_for(lambda: len(waiting) < ahead or self._interrupt.is_set())
            if self._interrupt.is_set():
                return False
            room = min(_MAX_WAITING_FRAMES, _MAX_WAITING_PIXELS // frame.gray.size)
            while (
                waiting
                and not can_wait
                and (
                    len(waiting) >= room or abs(frame.time_s - waiting[0].frame.time_s) > waiting[0].max_age_s
                )
            ):
                waiting.popleft()
                self.dropped += 1
            waiting.append(captured)
            self.frames += 1
            self.frame_at = self.active_at = self._clock.monotonic()
            self.error = None
            batch_window.max_frames = max(room // 2, room - 4)
            if can_wait or not batch_window.covers(frame.time_s, len(waiting)):
                self._changed.notify()
        return True
