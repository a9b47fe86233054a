"""Writes pictures, usually with the overlay on them, to an MP4 that a browser can play."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import cv2
import numpy as np

from fightcam.errors import VideoError
from fightcam.frames import Image
from fightcam.overlay import draw_overlay
from fightcam.ownership import SIGNATURE

__all__ = ["VideoWriter", "draw_overlay"]

_TICK_S = Fraction(1, 90_000)
_LONE_FRAME_TICKS = 9_000


class VideoWriter:
    """H.264 at the frames' own times. `path` is replaced only when the `with` block ends without an error.

    The video starts at the first frame's time and has its size, padded to even numbers.
    """

    def __init__(self, path: Path | str, *, preset: str = "veryfast", signature: str = SIGNATURE) -> None:
        self._path = Path(path)
        self._preset = preset
        self._signature = signature
        self._stream: av.VideoStream | None = None
        self._first_s = 0.0
        self._last_tick = -1
        self._step_ticks = _LONE_FRAME_TICKS

    def __enter__(self) -> Self:
        self._target = self._path.resolve()
        if self._target.exists() and not self._target.is_file():
            raise VideoError(f"{self._path}: cannot write the video: it is not a file")
        self._partial = self._target.with_name(f".{secrets.token_hex(8)}.mp4.tmp")
        with self._as_video_error():
            self._partial.touch(exist_ok=False)
            self._container = av.open(str(self._partial), "w", "mp4", options={"movflags": "+faststart"})
            self._container.metadata["comment"] = self._signature
        return self

    def write(self, bgr: Image, time_s: float) -> None:
        with self._as_video_error():
            if self._stream is None:
                self._size = (bgr.shape[1], bgr.shape[0])
                self._first_s = time_s
                self._stream = self._add_stream(*self._size)
            frame = av.VideoFrame.from_ndarray(self._fit(bgr), format="bgr24")
            tick = round((time_s - self._first_s) / _TICK_S)
            if tick <= self._last_tick:  # the source's clock stood still or was reset
                tick = self._last_tick + self._step_ticks
                self._first_s = time_s - float(tick * _TICK_S)
            if self._last_tick >= 0:
                self._step_ticks = tick - self._last_tick
            frame.pts, frame.time_base, self._last_tick = tick, _TICK_S, tick
            self._mux(self._stream.encode(frame))

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._finish()
        finally:
            with suppress(av.FFmpegError, OSError):  # the first error is the one to report
                self._container.close()
            self._partial.unlink(missing_ok=True)

    def _add_stream(self, width: int, height: int) -> av.VideoStream:
        # zerolatency keeps no frames back, so memory stays small and packets come in the frames' order.
        stream = self._container.add_stream(
            "libx264", options={"preset": self._preset, "tune": "zerolatency"}
        )
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = width + width % 2, height + height % 2
        stream.pix_fmt = "yuv420p"
        stream.time_base = stream.codec_context.time_base = _TICK_S
        stream.codec_context.thread_count = 1
        return stream

    def _fit(self, bgr: Image) -> Image:
        width, height = self._size
        picture = bgr if bgr.shape[:2] == (height, width) else cv2.resize(bgr, self._size)
        return np.asarray(
            cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE), np.uint8
        )

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._step_ticks  # only the last one's counts; the rest follow from the times
            self._container.mux(packet)

    def _finish(self) -> None:
        if self._stream is None:
            raise VideoError(f"{self._path}: there are no frames to write")
        with self._as_video_error():
            self._mux(self._stream.encode(None))
            self._container.close()
            with self._partial.open("rb") as file:
                os.fsync(file.fileno())
            self._partial.replace(self._target)

    @contextmanager
    def _as_video_error(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            raise VideoError(f"{self._path}: cannot write the video: {error.strerror}") from error
