"""Who may see the page: password checks with a limit on attempts, and sessions.

Both live in memory on the monotonic clock, so a stepped wall clock changes nothing, and a restart logs
everyone out.
"""

import hashlib
import math
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

SESSION_S = 7 * 24 * 3600
FAILURE_WINDOW_S = 300
FAILURES_PER_ADDRESS = 5
FAILURES_IN_ALL = 30
_MAX_SESSIONS = 64

Role = Literal["owner", "staff"]


class TooManyAttemptsError(Exception):
    def __init__(self, wait_s: int) -> None:
        super().__init__(f"Too many wrong passwords. Try again in {math.ceil(wait_s / 60)} min.")
        self.wait_s = wait_s


@dataclass(frozen=True, slots=True)
class Session:
    token: str
    csrf_token: str
    expires_s: float
    role: Role


def same_secret(given: str, wanted: str) -> bool:
    """Compares in a time that tells nothing about the secret, not even its length."""
    first, second = (hashlib.sha256(text.encode()).digest() for text in (given, wanted))
    return secrets.compare_digest(first, second)


class Access:
    def __init__(
        self, password: str, clock: Callable[[], float] = time.monotonic, staff_password: str | None = None
    ) -> None:
        self.is_closed = False
        self._passwords: dict[Role, str | None] = {"owner": password, "staff": staff_password}
        self._clock = clock
        self._lock = threading.Lock()  # requests come on several threads
        self._failures: list[tuple[float, str]] = []
        self._sessions: dict[str, Session] = {}

    def check_password(self, password: str, address: str) -> Role | None:
        """A password's role. Past the limit even a right one is refused, or the refusals would show it."""
        with self._lock:
            now = self._clock()
            self._failures = [failure for failure in self._failures if failure[0] > now - FAILURE_WINDOW_S]
            own = [failure for failure in self._failures if failure[1] == address]
            for failures, limit in ((own, FAILURES_PER_ADDRESS), (self._failures, FAILURES_IN_ALL)):
                if len(failures) >= limit:
                    raise TooManyAttemptsError(math.ceil(failures[0][0] + FAILURE_WINDOW_S - now))
            for role, wanted in self._passwords.items():
                if wanted and same_secret(password, wanted):
                    return role
            self._failures.append((now, address))
            return None

    def open_session(self, role: Role) -> Session:
        session = Session(secrets.token_urlsafe(), secrets.token_urlsafe(), self._clock() + SESSION_S, role)
        with self._lock:
            self._sessions[session.token] = session
            of_role = [token for token, one in self._sessions.items() if one.role == role]
            if len(of_role) > _MAX_SESSIONS:
                del self._sessions[of_role[0]]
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
