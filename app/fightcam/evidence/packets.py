"""Pictures while they are compressed: as the camera sent them, or as JPEGs."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import av

from fightcam.frames import Frame, Packet
from fightcam.sources.decoding import SIZE_LIMIT, to_frame, turned
from fightcam.video.pictures import to_jpeg

_COPYABLE = ("h264", "hevc")
_PREDICTED_SLICE = re.compile(
    rb"\x00\x00\x01[\x01\x21\x41\x61]([\x80-\xff])"
)  # the first of its H.264 picture


class Format(NamedTuple):
    codec: str
    width: int
    height: int


def as_packet(frame: Frame) -> Packet:
    return Packet(to_jpeg(frame.bgr()), frame.time_s, is_key=True, codec="mjpeg")


def copyable_format(key: Packet) -> Format | None:
    """The format of the stream from this key frame on; None if it cannot go into an MP4 as it is."""
    if key.codec not in _COPYABLE or key.rotation:
        return None
    decoder = _decoder(key.codec)
    try:
        pictures = decoder.decode(av.Packet(key.data)) + decoder.decode(None)
    except av.FFmpegError:
        return None
    if not pictures or decoder.has_b_frames:  # a packet has only the time of its arrival
        return None
    return Format(key.codec, pictures[0].width, pictures[0].height)


def is_b_frame(packet: Packet) -> bool:
    """Whether this is an H.264 B-frame. Unlike those of H.265, its headers need not announce any."""
    start = _PREDICTED_SLICE.search(packet.data) if packet.codec == "h264" else None
    # After the bit for macroblock 0 comes the slice's type, as an Exp-Golomb code: 1 and 6 mean B.
    return start is not None and f"{start[1][0]:08b}".startswith(("1010", "100111"))


class Decoder:
    """Decodes packets to upright frames. It starts at a key frame, and skips damaged packets."""

    def __init__(self) -> None:
        self._codec: str | None = None
        self._times_s: deque[float] = deque(maxlen=17)

    def push(self, packet: Packet) -> Iterator[Frame]:
        if packet.codec != self._codec:
            if not packet.is_key:
                return
            self._codec, self._decoder = packet.codec, _decoder(packet.codec)
            self._times_s.clear()
        try:
            pictures = self._decoder.decode(av.Packet(packet.data))
        except av.FFmpegError:
            return
        self._times_s.append(packet.time_s)
        for picture in pictures:
            time_s = self._times_s.popleft() if self._times_s else packet.time_s
            yield turned(to_frame(picture, time_s, self._decoder), packet.rotation)


def _decoder(codec: str) -> av.VideoCodecContext:
    decoder = av.CodecContext.create(codec, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.options, decoder.thread_count = dict(SIZE_LIMIT), 1
    return decoder
