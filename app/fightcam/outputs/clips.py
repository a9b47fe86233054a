"""Clips that survive a power cut.

A clip grows as a fragmented MP4, which is readable up to its last whole fragment. Finishing copies its
packets into an ordinary MP4, in which browsers can seek. The same step rescues what a crash left behind.
"""

import os
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

_TICK_S = Fraction(1, 1000)
_FRAGMENTED = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}
# The cheapest H.264 in time and memory: a Zero 2 W encodes it beside the detector.
_X264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "26", "g": "30"}


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class GrowingClip:
    """Writes to the disk about once for each second of video."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch(0o640, exist_ok=False)
        self._container = av.open(f"file:{path}", "w", "mp4", options=_FRAGMENTED)
        self._stream: av.VideoStream | None = None
        self._first_s = 0.0
        self._last_tick = -1

    def write(self, time_s: float, jpeg: bytes) -> None:
        picture = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)
        if self._stream is None:
            self._first_s = time_s
            self._stream = stream = self._container.add_stream("libx264", rate=10, options=_X264)
            stream.height, stream.width = (side + side % 2 for side in picture.shape[:2])
            stream.time_base = stream.codec_context.time_base = _TICK_S
            stream.codec_context.thread_count = 1
        size = (self._stream.width, self._stream.height)
        planes = cv2.cvtColor(cv2.resize(picture, size), cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(np.asarray(planes, np.uint8), "yuv420p")
        self._last_tick = max(round((time_s - self._first_s) / _TICK_S), self._last_tick + 1)
        frame.pts, frame.time_base = self._last_tick, _TICK_S
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        """After a failure the file keeps its whole fragments."""
        with suppress(av.FFmpegError, OSError):
            self._container.close()  # zerolatency holds no frames back


def finish_clip(part: Path) -> None:
    """Replaces `<id>.part` with `<id>.mp4`, or with nothing if it holds no whole frame."""
    temporary = part.with_suffix(".tmp")
    try:
        temporary.touch(0o640)
        if _copy_packets(part, temporary):
            sync(temporary)
            temporary.replace(part.with_suffix(".mp4"))
            sync(part.parent)
        part.unlink()
    finally:
        temporary.unlink(missing_ok=True)


def _copy_packets(part: Path, target: Path) -> int:
    count = 0
    try:
        with (
            av.open(f"file:{part}", format="mp4") as source,
            av.open(f"file:{target}", "w", "mp4", options={"movflags": "faststart"}) as copy,
        ):
            for original in source.streams.video:
                stream = copy.add_stream_from_template(original)
                for packet in source.demux(original):
                    if not _is_whole(packet):
                        break
                    packet.stream = stream
                    copy.mux(packet)
                    count += 1
    except av.FFmpegError as error:
        if isinstance(error, OSError):  # the disk's fault, and not the torn end of the file
            raise
    return count


def _is_whole(packet: av.Packet) -> bool:
    """After a power cut a file may have its full length, but end in zeros. No H.264 unit does."""
    return packet.size > 0 and not packet.is_corrupt and bytes(packet)[-1] != 0
