"""Decodes on a thread of its own, which goes on while the verifier looks."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from fightcam.frames import Frame

_MOST_FRAMES = 60
_MOST_PIXELS = 40_000_000


def read_ahead(frames: Iterator[Frame]) -> Iterator[Frame]:
    """The same frames, and the same error after them."""
    decoder = ThreadPoolExecutor(1, "decoder")
    try:
        coming = deque([decoder.submit(next, frames, None)])
        while (frame := coming.popleft().result()) is not None:
            while len(coming) < min(_MOST_FRAMES, _MOST_PIXELS // frame.gray.size + 1):
                coming.append(decoder.submit(next, frames, None))
            yield frame
    finally:
        decoder.shutdown(cancel_futures=True)
