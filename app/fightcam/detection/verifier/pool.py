"""The verifier for recorded footage: as many networks as looks are wanted at once and memory allows."""

import os
import queue

from fightcam.detection.verifier.candidates import Look
from fightcam.detection.verifier.lines import ModelledLine
from fightcam.detection.verifier.network import Network
from fightcam.detection.verifier.sizes import Size
from fightcam.frames import Floats

_MEMORY_FOR_EACH = 1 << 30  # it takes a sixth of that


class NetworkPool:
    """Safe from any thread. The network's file must be whole. None is loaded before the first look."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self._idle: queue.LifoQueue[Network | None] = queue.LifoQueue()
        for _ in range(max(1, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _MEMORY_FOR_EACH)):
            self._idle.put(None)

    def line(self) -> ModelledLine:
        return ModelledLine(self.size, self._embed)

    def _embed(self, look: Look, size: Size) -> Floats:
        network = self._idle.get()
        try:
            network = network or Network(self.size)
            return network.embed(look.pictures(size))
        finally:
            self._idle.put(network)
