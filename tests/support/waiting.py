"""Waiting on conditions, with limits that a loaded machine meets."""

import os
import socket
import time
from collections import deque
from contextlib import suppress
from itertools import cycle

from support.clock import timeline

_PORTS = cycle(range(10_000 + os.getpid() % 200 * 100, 32_000))
_CLAIMS = deque(maxlen=50)


def wait_for(condition, timeout_s=40):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {timeout_s} s")
        timeline.poll()
    return value


def free_port():
    """One that stays free: it is below those that the kernel hands out, and no other test takes it."""
    while True:
        port = next(_PORTS)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            claim = socket.socket(socket.AF_UNIX)
            _CLAIMS.append(claim)
            claim.bind(f"\0fightcam-test-port-{port}")
            return port
