"""The time of the running service. It is passed in, so that tests can move it on instead of sleeping."""

import ctypes
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

_TIMESYNCD_FLAG = Path("/run/systemd/timesync/synchronized")
_TIME_ERROR = 5
_TIMEX_BYTES = 256  # more than struct timex; all zero means that nothing is set

_libc = ctypes.CDLL(None)


class Clock:
    def monotonic(self) -> float:
        """Seconds that never go back. All timers and watchdogs count them."""
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def wait(self, event: threading.Event, timeout_s: float | None) -> bool:
        """`event.wait`, by this clock."""
        return event.wait(timeout_s)

    def wait_for(
        self, condition: threading.Condition, predicate: Callable[[], object], timeout_s: float | None
    ) -> bool:
        """`condition.wait_for`, by this clock."""
        return bool(condition.wait_for(predicate, timeout_s))

    def now(self) -> datetime:
        """The date and time, which on a board without a battery may be wrong by years."""
        time.tzset()  # a first boot sets the zone after the camera has started
        return datetime.now(UTC)

    def synchronised(self) -> bool:
        """Whether a time service has set the clock. Services other than timesyncd tell only the kernel."""
        if _TIMESYNCD_FLAG.exists():
            return True
        return 0 <= _libc.adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) < _TIME_ERROR
