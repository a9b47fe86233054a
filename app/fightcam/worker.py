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
    """A thread with a job queue. A subclass's public methods queue jobs; the rest run on that thread."""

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

    def submit_if_room(self, job: Job, max_waiting: int) -> None:
        """Queues a job that may be lost, such as a frame's, unless `max_waiting` jobs wait already."""
        if len(self._jobs) < max_waiting:
            self.submit(job)

    def close(self, timeout_s: float = 8.0) -> None:
        """Finishes what is queued, and stops. A worker that hangs is left behind."""
        self._closing.set()
        self.submit_if_room(lambda: None, 1)
        self._thread.join(timeout_s)

    def report_health(self) -> None:
        """Reports if the worker hangs. Call it from another thread."""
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
            self._run_job(self._next_job(wait_s))
            asked_s = self._run_job(self._tick)
            wait_s = max(asked_s, 0.0) if isinstance(asked_s, float) else 1.0
        self._run_job(self._finish)

    def _next_job(self, wait_s: float) -> Job:
        with self._job_added:
            has_one = self._clock.wait_for(self._job_added, self._jobs.__len__, wait_s)
            return self._jobs.popleft() if has_one else lambda: None

    def _run_job(self, job: Job) -> object:
        self._busy_since = self._clock.monotonic()
        try:
            return run_reporting_errors(self.name, self._health, job)
        finally:
            self._busy_since = None


def run_reporting_errors(code: str, health: Health, job: Job, clears: bool = False) -> object:
    """Runs a job. A failure shows in health under `code`; with `clears`, a success ends that."""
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
