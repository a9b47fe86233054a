"""What is wrong at the moment, in words for the owner."""

import logging
import threading
from collections.abc import Mapping
from typing import Literal, NamedTuple

log = logging.getLogger(__name__)


class Finding(NamedTuple):
    """The result of one of doctor's checks."""

    verdict: Literal["ok", "off", "warn", "FAIL"]
    detail: str
    remedy: str = ""


class Health:
    """The present problems, by code. Any thread may report or clear one. Each change is logged once."""

    def __init__(self, device: "Health | None" = None) -> None:
        """A camera's problems include those of its `device`."""
        self.log_prefix = ""
        self._device = device
        self._lock = threading.Lock()
        self._problems: dict[str, str] = {}

    def report_one_of(self, messages: Mapping[str, str], present: str | None) -> None:
        """Of problems that exclude each other, reports the one that is `present`, and clears the rest."""
        for code, message in messages.items():
            self.report(code, message if code == present else None)

    def report(self, code: str, message: str | None) -> None:
        """Sets the problem with this code. A message of None clears it."""
        with self._lock:
            if self._problems.get(code) == message:
                return
            if message is None:
                del self._problems[code]
            else:
                self._problems[code] = message
        if message is None:
            log.info("%s%s: back to normal", self.log_prefix, code)
        else:
            log.warning("%s%s: %s", self.log_prefix, code, message)

    @property
    def problems(self) -> dict[str, str]:
        shared = self._device.problems if self._device else {}
        with self._lock:
            return dict(sorted((shared | self._problems).items()))
