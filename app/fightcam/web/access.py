"""Who may see the page: password checks with a limit on attempts, and sessions.

Both live in memory on the monotonic clock, so a stepped wall clock changes nothing, and a restart logs
everyone out.
"""

import hashlib
import math
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

SESSION_S = 7 * 24 * 3600
FAILURE_WINDOW_S = 300
FAILURES_PER_ADDRESS = 5
FAILURES_IN_ALL = 30
_MAX_SESSIONS = 64


class TooManyAttemptsError(Exception):
    def __init__(self, wait_s: int) -> None:
        super().__init__(f"Too many wrong passwords. Try again in {math.ceil(wait_s / 60)} min.")
        self.wait_s = wait_s


@dataclass(frozen=True, slots=True)
class Session:
    token: str
    csrf_token: str
    expires_s: float


def same_secret(given: str, wanted: str) -> bool:
    """Compares in a time that tells nothing about the secret, not even its length."""
    first, second = (hashlib.sha256(text.encode()).digest() for text in (given, wanted))
    return secrets.compare_digest(first, second)


class Access:
    def __init__(self, password: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.is_closed = False
        self._password = password
        self._clock = clock
        self._lock = threading.Lock()  # requests come on several threads
        self._failures: list[tuple[float, str]] = []
        self._sessions: OrderedDict[str, Session] = OrderedDict()

    def check_password(self, password: str, address: str) -> bool:
        """Checks a password. Past the limit even the right one is refused, or the refusals would show it."""
        with self._lock:
            now = self._clock()
            self._failures = [failure for failure in self._failures if failure[0] > now - FAILURE_WINDOW_S]
            own = [failure for failure in self._failures if failure[1] == address]
            for failures, limit in ((own, FAILURES_PER_ADDRESS), (self._failures, FAILURES_IN_ALL)):
                if len(failures) >= limit:
                    raise TooManyAttemptsError(math.ceil(failures[0][0] + FAILURE_WINDOW_S - now))
            if same_secret(password, self._password):
                return True
            self._failures.append((now, address))
            return False

    def open_session(self) -> Session:
        session = Session(secrets.token_urlsafe(), secrets.token_urlsafe(), self._clock() + SESSION_S)
        with self._lock:
            self._sessions[session.token] = session
            if len(self._sessions) > _MAX_SESSIONS:
                self._sessions.popitem(last=False)
        return session

    def find_session(self, token: str) -> Session | None:
        with self._lock:
            session = self._sessions.get(token)
        return session if session and self._clock() < session.expires_s else None

    def close_all(self) -> None:
        self.is_closed = True
        with self._lock:
            self._sessions.clear()

    def close_session(self, session: Session) -> None:
        with self._lock:
            self._sessions.pop(session.token, None)
