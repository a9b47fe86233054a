"""The verifier for recorded footage: as many networks as looks are wanted at once and memory allows."""

import os
import queue

from fightcam.detection.verifier.candidates import Look
from fightcam.detection.verifier.client import OfflineClient
from fightcam.detection.verifier.embedder import Embedder, Network
from fightcam.frames import Floats, Image

_MEMORY_FOR_EACH = 1 << 30  # it takes a sixth of that


class NetworkPool:
    """Safe from any thread. The weights must have been fetched. None is loaded before the first look."""

    def __init__(self, embedder: Embedder, threads: int = 1) -> None:
        """Each look runs on this many threads."""
        self.embedder, self._threads = embedder, threads
        self._idle: queue.LifoQueue[Network | None] = queue.LifoQueue()
        for _ in range(max(1, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _MEMORY_FOR_EACH)):
            self._idle.put(None)

    def client(self) -> OfflineClient:
        return OfflineClient(self._embed_look)

    def embed(self, pictures: Image) -> Floats:
        network = self._idle.get()
        try:
            network = network or self.embedder.load(self._threads)
            return self.embedder.embed(network, pictures)
        finally:
            self._idle.put(network)

    def _embed_look(self, look: Look) -> Floats:
        return self.embed(look.pictures())
