"""The verifier of a running process: one thread and one network, which all its cameras share."""

import logging
import math
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from fightcam.detection.verifier.candidates import Look
from fightcam.detection.verifier.lines import Answer, respond
from fightcam.detection.verifier.network import Network, load_network
from fightcam.detection.verifier.queue import LookQueue
from fightcam.detection.verifier.sizes import Choice
from fightcam.detection.verifier.weights import MOTION_DECIDES
from fightcam.errors import NetworkError
from fightcam.health import Health

log = logging.getLogger(__name__)

HANG_S = 10.0
"""A look hangs once it has taken this long, and four times as long as it should."""

FIRST_RETRY_S = 60.0
FETCH = (sys.executable, "-m", "fightcam", "fetch")
"""A process of its own, as converting the weights would hold up the cameras' threads."""

_LAST_RETRY_S = 3600.0


class Verifier:
    """Safe from any thread. While it has no working network, its lines are not open and health says why."""

    def __init__(self, health: Health, load: Callable[[Choice], Network] = load_network) -> None:
        self._health, self._load = health, load
        self._wake = threading.Event()
        self._queue = LookQueue(lambda: self.network is not None, self._wake.set)
        self.line = self._queue.line
        self._wanted: Choice = "off"
        self._tried: Choice = "off"
        self._network: Network | None = None
        self._fault: str | None = None
        self._retry_at, self._retry_s = math.inf, FIRST_RETRY_S
        self._hangs_at = math.inf
        self._fetching = self._closing = False
        self._thread = threading.Thread(target=self._work, name="verifier", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def configure(self, choice: Choice) -> None:
        self._wanted = choice
        self._wake.set()

    @property
    def network(self) -> Network | None:
        """None while the motion stage must decide."""
        return self._network if self._wanted != "off" and time.monotonic() < self._hangs_at else None

    def is_settled(self, after_download: bool) -> bool:
        """Whether the chosen network has been loaded, or found missing."""
        return self._tried == self._wanted and not (after_download and self._fetching)

    def report_health(self) -> None:
        """For a thread that goes on when the verifier's hangs."""
        fault = "The verifier does not respond." if time.monotonic() >= self._hangs_at else self._fault
        self._health.report(
            "verifier", f"{fault} {MOTION_DECIDES}" if fault and self._wanted != "off" else None
        )

    def close(self, timeout_s: float = 2.0) -> bool:
        """False if a look is still under way."""
        self._closing = True
        self._wake.set()
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _work(self) -> None:
        while not self._closing:
            self._wake.clear()
            wanted = self._wanted
            try:
                if wanted != self._tried or time.monotonic() >= self._retry_at:
                    self._reload(wanted)
                elif not (self._network and self._queue.serve(partial(self._respond, self._network))):
                    self._wake.wait(min(self._retry_at - time.monotonic(), _LAST_RETRY_S))
            except NetworkError as error:
                self._fail(wanted, str(error))
            except Exception as error:  # whatever it is, the motion stage must take over
                log.exception("the verifier failed")
                self._fail(
                    wanted, f"The verifier failed with {type(error).__name__}; the log has the details."
                )

    def _reload(self, choice: Choice) -> None:
        self._network = None  # a small board has no room for two
        if choice != "off":
            self._network = network = self._load_or_fetch(choice)
            log.info("the verifier runs at %s size; a look takes %.1f s", network.size.name, network.look_s)
        self._fault, self._retry_at, self._retry_s = None, math.inf, FIRST_RETRY_S
        self._tried, self._fetching = choice, False

    def _load_or_fetch(self, choice: Choice) -> Network:
        try:
            return self._load(choice)
        except NetworkError as error:
            self._fault, self._fetching, self._tried = str(error), True, choice
            with subprocess.Popen(FETCH, stdout=subprocess.DEVNULL) as fetch:
                while fetch.poll() is None and not self._closing and self._wanted != "off":
                    time.sleep(0.2)
                fetch.terminate()
            return self._load(choice)

    def _fail(self, choice: Choice, fault: str) -> None:
        self._network, self._fault = None, fault
        self._retry_at, self._retry_s = (
            time.monotonic() + self._retry_s,
            min(2 * self._retry_s, _LAST_RETRY_S),
        )
        self._tried, self._fetching = choice, False

    def _respond(self, network: Network, look: Look) -> Answer:
        self._hangs_at = time.monotonic() + max(HANG_S, 4 * network.look_s)
        try:
            return respond(look, network.size, lambda _, size: network.embed(look.pictures(size)))
        finally:
            self._hangs_at = math.inf
