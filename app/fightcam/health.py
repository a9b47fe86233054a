"""What is wrong at the moment, in words for the owner."""

import logging
import threading

log = logging.getLogger(__name__)


class Health:
    """Any thread may report or clear a problem. Each change is logged once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._problems: dict[str, str] = {}

    def report(self, code: str, message: str | None) -> None:
        """No message means that the problem is over."""
        with self._lock:
            if self._problems.get(code) == message:
                return
            if message is None:
                del self._problems[code]
            else:
                self._problems[code] = message
        if message is None:
            log.info("%s: back to normal", code)
        else:
            log.warning("%s: %s", code, message)

    @property
    def problems(self) -> dict[str, str]:
        with self._lock:
            return dict(sorted(self._problems.items()))
