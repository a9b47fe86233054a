"""The wall clock, which on a board without a battery may be wrong by years. Timers never use it."""

import ctypes
import time
from datetime import UTC, datetime
from pathlib import Path

_TIMESYNCD_FLAG = Path("/run/systemd/timesync/synchronized")
_TIME_ERROR = 5
_TIMEX_BYTES = 256  # more than struct timex; all zero means that nothing is set

_libc = ctypes.CDLL(None)


class WallClock:
    def now(self) -> datetime:
        time.tzset()  # a first boot sets the zone after the camera has started
        return datetime.now(UTC)

    def synchronised(self) -> bool:
        """Whether a time service has set the clock. Services other than timesyncd tell only the kernel."""
        if _TIMESYNCD_FLAG.exists():
            return True
        return 0 <= _libc.adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) < _TIME_ERROR
