"""An MP4 that is made while it is sent, so that it needs no disk and ends when its reader goes away."""

import io
from collections.abc import Generator, Iterable
from typing import Any

import av

from fightcam.frames import Image
from fightcam.overwriting import SIGNATURE
from fightcam.video.h264 import FRAGMENTED, Encoder


class Pipe(io.RawIOBase):
    """A file whose bytes are taken as they are written. It cannot seek, so its writer goes forwards."""

    def __init__(self) -> None:
        self._waiting = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._waiting += data
        return len(data)

    def take(self) -> bytes:
        taken, self._waiting = bytes(self._waiting), bytearray()
        return taken


def streamed_mp4(pictures: Iterable[tuple[Image, float]]) -> Generator[bytes, None, None]:
    """The bytes of a fragmented H.264 file of these pictures and times, about a second of it at a time."""
    pipe = Pipe()
    with av.open(pipe, "w", "mp4", options=FRAGMENTED) as container:
        container.metadata["comment"] = SIGNATURE
        encoder = Encoder(container, {"preset": "ultrafast", "g": "30"})
        for picture, time_s in pictures:
            encoder.write(picture, time_s)
            if chunk := pipe.take():
                yield chunk
    yield pipe.take()
