"""Decoding within a limit on size, and PyAV's pictures as upright frames."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np

from fightcam.errors import VideoError
from fightcam.frames import Frame, Image

MAX_PIXELS = 8192 * 4320
SIZE_LIMIT = {"max_pixels": str(MAX_PIXELS + 8192 * 64)}
"""The limit on picture size, as an option of `av.open` for the decoders. They count padding."""

_ALLOCATE_FIRST = ("h264", "hevc")  # these decoders fill their tables before they look at that limit
_HEADER_BYTES = 8192
_NEARLY_SQUARE = 1.15
_MAX_STRETCH = 3.0
_SQUEEZED = {
    **dict.fromkeys(
        [(640, 720), (944, 1080), (960, 1080), (1280, 1440), (1280, 1944), (352, 480), (352, 576)], 2.0
    ),
    **dict.fromkeys([(704, 240), (704, 288), (720, 240), (720, 288)], 0.5),
}
"""Recorders' half-width and half-height modes, which they seldom tag."""

_LUMA_FIRST = frozenset(
    {"gray", "nv12", "nv21", "yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
)


def check_size(codec: av.VideoCodecContext, name: object) -> None:
    if codec.width * codec.height > MAX_PIXELS:
        raise VideoError(f"{name}: {codec.width}x{codec.height} is over the limit of 8192x4320")


def decode(stream: av.VideoStream, packet: av.Packet, name: object) -> list[av.VideoFrame] | None:
    """A packet's pictures; None if it is damaged, which the next key frame mends."""
    check_headers(stream, packet, name)
    try:
        return stream.decode(packet)
    except av.InvalidDataError:
        return None
    finally:
        check_size(stream.codec_context, name)


def check_headers(stream: av.VideoStream, packet: av.Packet, name: object) -> None:
    if not packet.is_keyframe or (codec := stream.codec_context.name) not in _ALLOCATE_FIRST:
        return
    parser = av.CodecContext.create(codec, "r")
    assert isinstance(parser, av.VideoCodecContext)
    with suppress(av.FFmpegError):  # the decoder will say what is wrong
        for part in av.BitStreamFilterContext(f"{codec}_mp4toannexb", stream).filter(
            av.Packet(bytes(packet))
        ):
            parser.parse(bytes(part)[:_HEADER_BYTES])
        parser.parse(None)
    check_size(parser, name)


def to_frame(
    picture: av.VideoFrame,
    time_s: float,
    source: av.VideoStream | av.VideoCodecContext,
    skipped: int = 0,
    age_s: float = 0.0,
) -> Frame:
    """An upright Frame with square pixels. Usually `gray` is the decoder's own luma plane, uncopied."""
    turns = round(picture.rotation / 90) % 4
    planar = picture if picture.format.name in _LUMA_FIRST else picture.reformat(format="yuv420p", threads=1)
    plane = planar.planes[0]
    rows = np.asarray(plane, np.uint8).reshape(plane.height, plane.line_size)
    gray, size = (
        rows[:, : plane.width],
        _square_size(picture.width, picture.height, source.sample_aspect_ratio),
    )
    if size:
        gray = np.asarray(cv2.resize(gray, size), np.uint8)

    def to_bgr() -> Image:
        # A reformatter of its own: the picture's cached one must not be shared between threads.
        colour = av.video.reformatter.VideoReformatter().reformat(picture, format="bgr24", threads=1)
        pixels = cv2.resize(colour.to_ndarray(), size) if size else colour.to_ndarray()
        return np.array(np.rot90(pixels, turns), np.uint8, order="C")

    return Frame(np.rot90(gray, turns) if turns else gray, time_s, to_bgr, None, skipped, age_s)


def _square_size(width: int, height: int, tagged: Fraction | None) -> tuple[int, int] | None:
    """The size at which a picture has square pixels; None if they are square enough."""
    ratio = tagged.numerator / tagged.denominator if tagged else 1.0
    if ratio == 1:
        ratio = _SQUEEZED.get((width, height), 1.0)
    stretch = max(ratio, 1 / ratio)
    if not _NEARLY_SQUARE < stretch <= _MAX_STRETCH or stretch * width * height > MAX_PIXELS:
        return None
    return (round(width * stretch), height) if ratio > 1 else (width, round(height * stretch))


def turned(frame: Frame, degrees: int) -> Frame:
    """A frame turned clockwise by a multiple of 90 degrees."""
    if not (turns := -degrees // 90 % 4):
        return frame
    gray, sharper = np.rot90(frame.gray, turns), frame.sharper and turned(frame.sharper, degrees)
    return replace(frame, gray=gray, to_bgr=lambda: np.rot90(frame.bgr(), turns).copy(), sharper=sharper)
