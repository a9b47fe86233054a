"""The verifier of a running process: one thread and one copy of each network, which all its cameras share."""

import logging
import math
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable

from fightcam.clock import Clock
from fightcam.detection.verifier.candidates import Look
from fightcam.detection.verifier.client import MAX_WAIT_S
from fightcam.detection.verifier.embedder import MOTION_DECIDES, Embedder, Network, load_live
from fightcam.detection.verifier.queue import LookQueue
from fightcam.errors import NetworkError
from fightcam.frames import Floats
from fightcam.health import Health

log = logging.getLogger(__name__)

HANG_S = 10.0
"""A look hangs once it has taken this long, and four times as long as the one before. It is slow if it ends
after this time."""

FIRST_RETRY_S = 60.0
FETCH = (sys.executable, "-m", "fightcam", "fetch")
"""The command that fetches weights. Converting them in this process would hold up the cameras."""

_LAST_RETRY_S = 3600.0
_STALE_S = 300.0  # an alert this late helps nobody, and motion has long been deciding


def time_look(embedder: Embedder, rounds: int = 1) -> float:
    """The shortest of some looks, in seconds, on a camera's number of threads. Raises NetworkError."""
    network, look, times_s = load_live(embedder), Look.blank(embedder), []
    for _ in range(rounds):
        started_s = time.perf_counter()
        embedder.embed(network, look.pictures())
        times_s.append(time.perf_counter() - started_s)
    return min(times_s)


class Verifier:
    """Answers all cameras' looks on one thread. While it has no working network, health says why."""

    def __init__(self, health: Health, clock: Clock, load: Callable[[Embedder], Network] = load_live) -> None:
        self._health, self._clock, self._load = health, clock, load
        self._wake = threading.Event()
        self._queue = LookQueue(lambda: self.is_serving, self._wake.set)
        self.client = self._queue.client
        self._wanted: dict[str, Embedder] = {}
        self._tried: dict[str, Embedder] = {}
        self._networks: dict[str, Network] = {}
        self._fault: str | None = None
        self._retry_at, self._retry_s = math.inf, FIRST_RETRY_S
        self._hangs_at = self._time_again_at = math.inf
        self._fetching = self._closing = False
        self._thread = threading.Thread(target=self._work, name="verifier", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def configure(self, embedders: Iterable[Embedder]) -> None:
        self._wanted = {embedder.network: embedder for embedder in embedders}
        self._wake.set()

    @property
    def is_serving(self) -> bool:
        """Whether looks are being answered. If not, the motion stage must decide."""
        wanted = self._wanted.keys()
        return bool(wanted) and wanted == self._networks.keys() and self._clock.monotonic() < self._hangs_at

    def is_settled(self, after_download: bool) -> bool:
        """Whether the networks have been loaded, or found missing."""
        return self._tried.keys() == self._wanted.keys() and not (after_download and self._fetching)

    def report_health(self) -> None:
        """Reports a missing, slow or hanging verifier. Call it from another thread than the verifier's."""
        fault = "The verifier does not respond." if self._clock.monotonic() >= self._hangs_at else self._fault
        problem = fault and f"{fault} {MOTION_DECIDES}"
        if not problem and (self._queue.look_s or 0) > HANG_S:
            problem = (
                f"The verifier takes over {HANG_S:g} s for a look, so alerts come late. "
                "Check the cooling, the power supply and what else runs on this computer."
            )
        self._health.report("verifier", problem if self._wanted else None)

    def close(self, timeout_s: float = 2.0) -> bool:
        """Stops the thread. Returns False if a look is still under way."""
        self._closing = True
        self._wake.set()
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _work(self) -> None:
        while not self._closing:
            self._wake.clear()
            wanted = self._wanted
            try:
                self._step(wanted)
            except NetworkError as error:
                self._fail(wanted, str(error))
            except MemoryError:
                self._fail(wanted, "There is not enough memory for the video network.")
            except Exception as error:  # whatever it is, the motion stage must take over
                log.exception("the verifier failed")
                self._fail(
                    wanted, f"The verifier failed with {type(error).__name__}; the log has the details."
                )

    def _step(self, wanted: dict[str, Embedder]) -> None:
        if wanted.keys() != self._tried.keys() or self._clock.monotonic() >= self._retry_at:
            self._reload(wanted)
        elif self._networks and self._queue.serve(self._embed):
            pass
        elif self._clock.monotonic() >= self._time_again_at:  # or a still scene would leave the warning up
            self._embed(Look.blank(next(iter(wanted.values()))))
        else:
            self._clock.wait(
                self._wake,
                min(min(self._retry_at, self._time_again_at) - self._clock.monotonic(), _LAST_RETRY_S),
            )

    def _reload(self, wanted: dict[str, Embedder]) -> None:
        self._unload()  # a small board has no room for two
        self._networks = {name: self._load_or_fetch(wanted, name) for name in wanted}
        if wanted:
            log.info("the verifier is ready")
        self._fault, self._retry_at, self._retry_s = None, math.inf, FIRST_RETRY_S
        self._tried, self._fetching = wanted, False

    def _load_or_fetch(self, wanted: dict[str, Embedder], name: str) -> Network:
        try:
            return self._load(wanted[name])
        except NetworkError as error:
            self._fault, self._fetching, self._tried = str(error), True, wanted
            with subprocess.Popen([*FETCH, f"--network={name}"], stdout=subprocess.DEVNULL) as fetch:
                while fetch.poll() is None and not self._closing and self._wanted:
                    self._clock.sleep(0.2)
                fetch.terminate()
            return self._load(wanted[name])

    def _unload(self) -> None:
        self._networks, self._queue.look_s, self._time_again_at = {}, None, math.inf
        self._queue.clear()

    def _fail(self, wanted: dict[str, Embedder], fault: str) -> None:
        self._unload()
        self._fault, self._retry_at = fault, self._clock.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, _LAST_RETRY_S)
        self._tried, self._fetching = wanted, False

    def _embed(self, look: Look) -> Floats:
        started_at = self._clock.monotonic()
        self._hangs_at = started_at + min(max(HANG_S, 4 * (self._queue.look_s or 0)), MAX_WAIT_S)
        try:
            return look.embedder.embed(self._networks[look.embedder.network], look.pictures())
        finally:
            self._queue.look_s = look_s = self._clock.monotonic() - started_at
            self._time_again_at = self._clock.monotonic() + FIRST_RETRY_S if look_s > HANG_S else math.inf
            if look_s > _STALE_S:
                self._queue.clear()
            self._hangs_at = math.inf
