"""Decodes on a thread of its own, which goes on while the verifier looks."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from fightcam.frames import Frame

_MAX_FRAMES = 60
_MAX_PIXELS = 40_000_000


def read_ahead(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Yields the same frames, and raises the same error after them, while a thread decodes ahead."""
    decoder = ThreadPoolExecutor(1, "decoder")
    try:
        coming = deque([decoder.submit(next, frames, None)])
        while (frame := coming.popleft().result()) is not None:
            while len(coming) < min(_MAX_FRAMES, _MAX_PIXELS // frame.gray.size + 1):
                coming.append(decoder.submit(next, frames, None))
            yield frame
    finally:
        decoder.shutdown(cancel_futures=True)
