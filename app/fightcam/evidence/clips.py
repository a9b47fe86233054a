"""Clips that survive a power cut.

A clip grows as a fragmented MP4, which is readable up to its last whole fragment. Finishing copies its
packets into an ordinary MP4, in which browsers can seek. The same step rescues what a crash left behind.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import av

from fightcam.errors import VideoError
from fightcam.evidence.packets import Decoder, Format, copyable_format, is_b_frame
from fightcam.files import sha256_of
from fightcam.frames import Packet, Polygon
from fightcam.sources.file import read_video
from fightcam.video.h264 import FRAGMENTED, TICK_S, Encoder
from fightcam.video.pictures import masked_picture

# The cheapest H.264 in time and memory: a Zero 2 W encodes it beside the detector.
_X264 = {"preset": "ultrafast", "crf": "26", "g": "30"}


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class GrowingClip:
    """A clip being recorded: the camera's own packets if possible, or else masked and encoded frames.

    It writes to the disk about once for each second of video.
    """

    def __init__(self, path: Path, may_copy: bool = True) -> None:
        self.path, self._may_copy = path, may_copy
        self._copied: Format | None = None
        self._first_s: float | None = None
        self._tick = -1
        self._decoder = Decoder()
        self._open(path)

    @property
    def is_copy(self) -> bool:
        return self._copied is not None

    def write(self, packet: Packet, masks: Sequence[Polygon] = ()) -> None:
        """Adds a packet to the clip. The first must be a key frame."""
        if self._first_s is None:
            self._first_s, self._copied = (
                packet.time_s,
                copyable_format(packet) if self._may_copy and not masks else None,
            )
            if self._copied:
                codec, width, height = self._copied
                self._stream = self._container.add_mux_stream(codec, width=width, height=height)
                self._stream.time_base = TICK_S
        elif self._copied and (
            masks or is_b_frame(packet) or (packet.is_key and copyable_format(packet) != self._copied)
        ):
            self._encode_what_was_copied(self._first_s, masks)
        if self._copied:
            self._copy(packet, packet.time_s - self._first_s)
        else:
            for frame in self._decoder.push(packet):
                self._encoder.write(masked_picture(frame, masks), frame.time_s)

    def _open(self, path: Path) -> None:
        path.touch(0o640, exist_ok=False)
        self._container = av.open(f"file:{path}", "w", "mp4", options=FRAGMENTED)
        self._encoder = Encoder(self._container, _X264)

    def _copy(self, packet: Packet, time_s: float) -> None:
        copy, tick = av.Packet(packet.data), max(round(time_s / TICK_S), self._tick + 1)
        copy.stream, copy.time_base, copy.is_keyframe = self._stream, TICK_S, packet.is_key
        copy.pts = copy.dts = tick
        copy.duration, self._tick = tick - self._tick, tick
        self._container.mux(copy)

    def _encode_what_was_copied(self, first_s: float, masks: Sequence[Polygon]) -> None:
        """Re-encodes the clip so far, after a mask, new format or B-frame: a file holds one kind of video."""
        self.close()
        self._copied, again = None, self.path.with_suffix(".tmp")
        self._open(again)
        with suppress(VideoError):  # it may hold a single picture
            for frame in read_video(self.path):
                self._encoder.write(masked_picture(frame, masks), first_s + frame.time_s)
        if self._encoder.is_empty:
            self.close()
            self.path.unlink()
            again.unlink()
            self._open(self.path)
        else:
            again.replace(self.path)

    def close(self) -> None:
        """Closes the file. After a failure it keeps its whole fragments."""
        with suppress(av.FFmpegError, OSError):
            self._container.close()


def finish_clip(part: Path) -> str | None:
    """Replaces `<id>.part` with `<id>.mp4` and gives its SHA-256; or with nothing, if it holds no frame."""
    temporary, sha256 = part.with_suffix(".tmp"), None
    try:
        temporary.touch(0o640)
        try:
            count = copy_packets(part, temporary)
            finished = temporary if count > 1 or (count and decodes_cleanly(temporary)) else None
        except VideoError:  # as it is, it plays but seeks less well
            finished = part
        if finished:
            sync(finished)
            sha256 = sha256_of(finished)
            finished.replace(part.with_suffix(".mp4"))
            sync(part.parent)
        part.unlink(missing_ok=True)
        return sha256
    finally:
        temporary.unlink(missing_ok=True)


def copy_packets(part: Path, target: Path, tags: Mapping[str, str] | None = None) -> int:
    """Copies a clip's frames into an ordinary MP4, and counts them. Raises VideoError if one is refused."""
    count = 0
    try:
        with av.open(f"file:{target}", "w", "mp4", options={"movflags": "faststart"}) as copy:
            copy.metadata.update(tags or {})
            for packet in _readable_packets(part):
                if not count:
                    stream = copy.add_stream_from_template(packet.stream)
                    if packet.stream.codec_context.name == "hevc":
                        stream.codec_context.codec_tag = "hvc1"  # Apple's players take no other
                packet.stream = stream
                copy.mux(packet)
                count += 1
    except av.FFmpegError as error:
        if isinstance(error, OSError):  # the disk's fault
            raise
        raise VideoError("The clip cannot be copied.") from error
    return count


def _readable_packets(part: Path) -> Iterator[av.Packet]:
    """A clip's packets up to its torn end, without those that a power cut has left short or all zeros."""
    try:
        with av.open(f"file:{part}", format="mp4") as source:
            for packet in source.demux(video=0) if source.streams.video else ():
                if packet.size and not packet.is_corrupt and any(bytes(packet)):
                    yield packet
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise


def decodes_cleanly(clip: Path) -> bool:
    """Whether every frame decodes without an error."""
    try:
        with av.open(f"file:{clip}", format="mp4") as container:
            stream = container.streams.video[0]
            stream.codec_context.options = {"err_detect": "explode"}
            return sum(not picture.is_corrupt for picture in container.decode(stream)) == stream.frames
    except (av.FFmpegError, IndexError):
        return False
