"""Keeps the C library from hoarding memory, of which a Zero 2 W has little."""

import ctypes
import time

_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_LARGE_BYTES = 128 * 1024
_TRIM_EVERY_S = 5.0


def limit_heaps() -> None:
    """Makes glibc use one heap and free large blocks. Call it before any thread starts.

    Left alone, glibc gives each of our twenty threads a heap of its own, and each heap keeps the room of all
    the pictures that ever passed through it at once.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # only glibc has it
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)  # pictures then go back to the system when freed


class HeapTrimmer:
    """Gives the gaps in the heap back to the system, which glibc does only at the heap's end."""

    def __init__(self) -> None:
        self._trim, self._due_at = getattr(ctypes.CDLL(None), "malloc_trim", None), 0.0

    def update(self) -> None:
        if self._trim and (now := time.monotonic()) >= self._due_at:
            self._due_at = now + _TRIM_EVERY_S
            self._trim(0)
