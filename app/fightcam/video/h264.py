"""The one H.264 encoder: for clips, exports and annotated videos."""

from collections.abc import Mapping
from fractions import Fraction

import av
import cv2
import numpy as np
from av.container import OutputContainer

from fightcam.frames import Image

TICK_S = Fraction(1, 90_000)
FRAGMENTED = {
    "movflags": "empty_moov+delay_moov+default_base_moof",
    "frag_duration": "1000000",
    "flush_packets": "1",
}
"""The options of an MP4 that is written forwards, and is readable up to its last whole second."""

_LONE_FRAME_TICKS = 9_000


class Encoder:
    """Encodes pictures to H.264, from the first one's time and at its size, padded to even numbers.

    It holds no picture back, so memory stays small, and there is nothing to flush.
    """

    def __init__(self, container: OutputContainer, options: Mapping[str, str]) -> None:
        self._container = container
        self._options = {**options, "tune": "zerolatency"}
        self._stream: av.VideoStream | None = None
        self._first_s = 0.0
        self._last_tick = -1
        self._step_ticks = _LONE_FRAME_TICKS

    @property
    def is_empty(self) -> bool:
        return self._stream is None

    def write(self, bgr: Image, time_s: float) -> None:
        if self._stream is None:
            self._size, self._first_s = (bgr.shape[1], bgr.shape[0]), time_s
            self._stream = self._add_stream(*self._size)
        tick = round((time_s - self._first_s) / TICK_S)
        if tick <= self._last_tick:  # the source's clock stood still or was reset
            tick = self._last_tick + self._step_ticks
            self._first_s = time_s - float(tick * TICK_S)
        if self._last_tick >= 0:
            self._step_ticks = tick - self._last_tick
        frame = av.VideoFrame.from_ndarray(self._planes(bgr), "yuv420p")
        frame.pts, frame.time_base, self._last_tick = tick, TICK_S, tick
        for packet in self._stream.encode(frame):
            packet.duration = self._step_ticks  # only the last one's counts; the rest follow from the times
            self._container.mux(packet)

    def _add_stream(self, width: int, height: int) -> av.VideoStream:
        stream = self._container.add_stream("libx264", rate=10, options=self._options)
        stream.width, stream.height = width + width % 2, height + height % 2
        stream.time_base = stream.codec_context.time_base = TICK_S
        stream.codec_context.thread_count = 1
        return stream

    def _planes(self, bgr: Image) -> Image:
        width, height = self._size
        picture = bgr if bgr.shape[:2] == (height, width) else cv2.resize(bgr, self._size)
        even = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        return np.asarray(cv2.cvtColor(even, cv2.COLOR_BGR2YUV_I420), np.uint8)
