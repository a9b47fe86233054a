"""Video files, read as fast as they decode."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer

from fightcam.errors import VideoError
from fightcam.frames import Frame
from fightcam.sources.decoding import SIZE_LIMIT, check_size
from fightcam.sources.playback import Player, Stamps, Timeline
from fightcam.sources.stillness import SkipTest

log = logging.getLogger(__name__)

_PLAYLISTS = {"hls", "dash", "concat"}
_TEXT_AS_VIDEO = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would render these as ANSI art
_STATES_ITS_LENGTH = {"mov", "matroska", "avi", "flv", "asf"}
_LENGTH_SLACK_S = 0.5
_RAW = {"h264", "hevc", "m4v", "mjpeg", "mpjpeg", "jpeg_pipe"}
_UNLIKELY_RATE = 241
_SD_CARD_INDEX_BYTES = 1 << 20

GUESSED_FPS = 25.0
UNTIMED = (
    f"it states no frame rate, so {GUESSED_FPS:g} a second is guessed; at a wrong rate fights are missed, "
    "so give scan the real one with --fps"
)


def is_video(path: Path) -> bool:
    """Whether a file itself holds at least two pictures that can be decoded."""
    with suppress(VideoError):
        with _open(path) as (container, _):
            if container.format.name in _PLAYLISTS:
                return False
        with closing(read_video(path, GUESSED_FPS)) as frames:
            return len(list(islice(frames, 2))) == 2
    return False


def is_untimed(path: Path) -> bool:
    """Whether a file is a raw stream that states no rate. Such a one takes on any that FFmpeg is given."""
    with _open(path) as (container, _):
        if container.format.name not in _RAW:
            return False
    with _open(path, framerate=str(_UNLIKELY_RATE)) as (container, stream):
        return "jpeg" in container.format.name or stream.codec_context.framerate in (None, 0, _UNLIKELY_RATE)


def video_duration_s(path: Path) -> float | None:
    """The length that the file states, if it states one."""
    with _open(path) as (container, _):
        return container.duration / av.time_base if container.duration else None


def read_video(
    path: Path, fps: float | None = None, threads: int = 1, can_skip: SkipTest | None = None
) -> Generator[Frame, None, None]:
    """Upright frames with rising times from 0. Raises VideoError, at the end if the file is cut off.

    `fps` is for a file that states no rate. With `can_skip`, still stretches give only their key frames.
    """
    with _open(path) as (container, stream):
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
        untimed = container.format.name in _RAW and is_untimed(path)
        if untimed and fps is None:
            log.warning("%s: %s", path, UNTIMED)
        step_s = 1 / float((fps if untimed else stream.guessed_rate) or GUESSED_FPS)
        in_decoding_order = container.format.name == "avi"  # it has no times for showing B-frames
        stamps: Stamps = None if untimed else "decoded" if in_decoding_order else "shown"
        timeline = Timeline(step_s, stamps, stream.time_base)
        count = 0
        for frame in _play(path, container, stream, Player(stream, path, timeline, can_skip)):
            count += 1
            yield frame
        if count < 2:
            raise VideoError(f"{path}: holds {'a single picture' if count else 'no picture'}, not a video")


def check_video(path: Path) -> None:
    """Raises now most of what `read_video` would raise at the end. It decodes only the start."""
    with closing(read_video(path)) as frames:
        list(islice(frames, 2))
    with _open(path) as (container, stream):
        if (stated_s := _stated_length_s(container, stream)) is None:
            return
        reached_s, ends_torn = 0.0, False
        for packet in container.demux():
            if packet.size:
                reached_s, ends_torn = max(reached_s, _end_s(packet)), packet.is_corrupt
        _check_length(path, reached_s, stated_s, ends_torn)


def _check_length(path: Path, reached_s: float, stated_s: float | None, ends_torn: bool) -> None:
    if stated_s is not None and (ends_torn or reached_s < stated_s - _LENGTH_SLACK_S):
        raise VideoError(f"{path}: cut off after {reached_s:.1f} of {stated_s:.1f} s")


@contextmanager
def _open(path: Path, **options: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        if path.is_dir():
            raise VideoError(f"{path}: no video files in this folder")
        if path.is_fifo():
            raise VideoError(f"{path}: is a pipe, not a file")
        if path.is_file() and path.stat().st_size == 0:
            raise VideoError(f"{path}: the file is empty")
        # The prefix stops a name such as "cam:1.mp4" from being read as a protocol.
        with av.open(f"file:{path}", options=SIZE_LIMIT | options, metadata_errors="replace") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or container.format.name in _TEXT_AS_VIDEO:
                raise VideoError(f"{path}: holds no video")
            if stream.codec_context is None:
                raise VideoError(f"{path}: no decoder for its video format")
            check_size(stream.codec_context, path)
            yield container, stream
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise VideoError(f"{path}: not a video, or cut off ({error.strerror})") from error


def _play(path: Path, container: InputContainer, stream: av.VideoStream, player: Player) -> Iterator[Frame]:
    reached_s, ends_torn, position = 0.0, False, 0
    try:
        for packet in container.demux():
            if packet.size:
                ends_torn = packet.is_corrupt
                reached_s = max(reached_s, _end_s(packet))
            if packet.stream is stream:
                yield from player.push(packet)
                position = packet.pos or 0
    except av.InvalidDataError as error:
        yield from player.push(av.Packet())
        if not _only_an_index_follows(path, position):
            raise VideoError(f"{path}: not a video from here on, or cut off ({error.strerror})") from error

    _check_length(path, reached_s, _stated_length_s(container, stream), ends_torn)
    if player.damaged:
        log.warning("%s: skipped %d damaged frames", path, player.damaged)


def _only_an_index_follows(path: Path, position: int) -> bool:
    """Whether only an IP camera's SD card index is left in the file, which FFmpeg takes for damage."""
    with path.open("rb") as file:
        is_theirs = file.read(3) == b"HXV"
        file.seek(position)
        return is_theirs and b"HXFI" in file.read(_SD_CARD_INDEX_BYTES)


def _end_s(packet: av.Packet) -> float:
    stamp = packet.dts if packet.pts is None else packet.pts
    if stamp is None or packet.time_base is None:
        return 0.0
    return float((stamp + (packet.duration or 0)) * packet.time_base)


def _stated_length_s(container: InputContainer, stream: av.VideoStream) -> float | None:
    name = container.format.name.split(",")[0]
    if name == "avi" and stream.time_base:  # FFmpeg shrinks a short AVI's duration, but not its frame count
        return float(stream.frames * stream.time_base)
    if name in _STATES_ITS_LENGTH and container.duration:
        return container.duration / av.time_base
    return None
