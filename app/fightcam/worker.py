"""A thread behind a bounded queue, so that no output can stall the camera or another output."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from fightcam.clock import Clock
from fightcam.errors import FightcamError
from fightcam.health import Health

log = logging.getLogger(__name__)

Job = Callable[[], object]

_CAPACITY = 1000
_STUCK_S = 30.0


class Worker:
    """Public methods of a subclass queue jobs and return at once. The rest run on the worker's thread."""

    def __init__(self, name: str, health: Health, clock: Clock) -> None:
        self.name = name
        self._health, self._clock = health, clock
        self._jobs: deque[Job] = deque()
        self._job_added = threading.Condition()
        self._closing = threading.Event()
        self._busy_since: float | None = None
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def submit(self, job: Job, about: object = "an instruction") -> None:
        with self._job_added:
            if len(self._jobs) < _CAPACITY:
                self._jobs.append(job)
                self._job_added.notify()
                return
        log.warning("%s: too much is waiting, so %s is dropped", self.name, about)

    def offer(self, job: Job, unless_waiting: int) -> None:
        """For jobs that may be lost, such as frames. A small limit leaves room for events."""
        if len(self._jobs) < unless_waiting:
            self.submit(job)

    def close(self, timeout_s: float = 8.0) -> None:
        """Finishes what is queued. A worker that hangs is left behind."""
        self._closing.set()
        self.offer(lambda: None, 1)
        self._thread.join(timeout_s)

    def report_health(self) -> None:
        """For another thread, which goes on when this one hangs."""
        since = self._busy_since
        stuck = since is not None and self._clock.monotonic() - since > _STUCK_S
        self._health.report(
            f"{self.name}_stuck", f"The {self.name} task does not respond." if stuck else None
        )

    def _tick(self) -> float:
        """Runs after every job. Returns how many seconds it can wait for the next."""
        return 60.0

    def _finish(self) -> None:
        """Runs last."""

    def _fault(self, message: str | None) -> None:
        self._health.report(self.name, message)

    def _work(self) -> None:
        wait_s = 0.0
        while self._jobs or not self._closing.is_set():
            self._guarded(self._next_job(wait_s))
            asked_s = self._guarded(self._tick)
            wait_s = max(asked_s, 0.0) if isinstance(asked_s, float) else 1.0
        self._guarded(self._finish)

    def _next_job(self, wait_s: float) -> Job:
        with self._job_added:
            has_one = self._clock.wait_for(self._job_added, self._jobs.__len__, wait_s)
            return self._jobs.popleft() if has_one else lambda: None

    def _guarded(self, job: Job) -> object:
        self._busy_since = self._clock.monotonic()
        try:
            return guarded(self.name, self._health, job)
        finally:
            self._busy_since = None


def guarded(code: str, health: Health, job: Job, clears: bool = False) -> object:
    """A failure shows in health. With `clears`, a success ends it."""
    try:
        result = job()
    except FightcamError as error:
        health.report(code, str(error))
    except Exception as error:
        message = f"Unexpected {type(error).__name__}; the log has the details."
        if health.problems.get(code) != message:
            log.exception("%s failed", code)
        health.report(code, message)
    else:
        if clears:
            health.report(code, None)
        return result
    return None
