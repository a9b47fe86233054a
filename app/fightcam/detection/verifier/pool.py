"""The verifier for recorded footage: as many networks as looks are wanted at once and memory allows."""

import os
import queue
import threading

from fightcam.detection.verifier.candidates import Look
from fightcam.detection.verifier.client import OfflineClient
from fightcam.detection.verifier.embedder import Embedder, Network
from fightcam.frames import Floats, Image

_MEMORY_FOR_EACH = 1 << 30  # it takes a sixth of that


class NetworkPool:
    """Lends networks to threads, loading each when first needed. The weights must have been fetched."""

    def __init__(self, embedder: Embedder, threads: int = 1) -> None:
        """Each look runs on this many threads."""
        self.embedder, self._threads = embedder, threads
        self._idle: queue.LifoQueue[Network | None] = queue.LifoQueue()
        most = max(1, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _MEMORY_FOR_EACH)
        self._loading, self._has_one = threading.Lock(), False
        for _ in range(most):
            self._idle.put(None)

    def client(self) -> OfflineClient:
        return OfflineClient(self._embed_look)

    def embed(self, pictures: Image) -> Floats:
        network = None
        while network is None:
            network = self._idle.get() or self._load()
        try:
            return self.embedder.embed(network, pictures)
        finally:
            self._idle.put(network)

    def _load(self) -> Network | None:
        """Loads a further network; None if there is no memory for it, and the pool then shrinks."""
        with self._loading:
            try:
                network = self.embedder.load(self._threads)
            except BaseException as error:
                if isinstance(error, MemoryError) and self._has_one:
                    return None
                self._idle.put(None)
                raise
            self._has_one = True
            return network

    def _embed_look(self, look: Look) -> Floats:
        return self.embed(look.pictures())
