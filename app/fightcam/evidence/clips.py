"""Clips that survive a power cut.

A clip grows as a fragmented MP4, which is readable up to its last whole fragment. Finishing copies its
packets into an ordinary MP4, in which browsers can seek. The same step rescues what a crash left behind.
"""

import os
from contextlib import suppress
from pathlib import Path

import av
import cv2
import numpy as np

from fightcam.video.h264 import Encoder

_FRAGMENTED = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}
# The cheapest H.264 in time and memory: a Zero 2 W encodes it beside the detector.
_X264 = {"preset": "ultrafast", "crf": "26", "g": "30"}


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
        self._encoder = Encoder(self._container, _X264)

    def write(self, time_s: float, jpeg: bytes) -> None:
        picture = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)
        self._encoder.write(picture, time_s)

    def close(self) -> None:
        """After a failure the file keeps its whole fragments."""
        with suppress(av.FFmpegError, OSError):
            self._container.close()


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
