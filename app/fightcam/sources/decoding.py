"""Decoding within a limit on size, and PyAV's pictures as upright frames."""

from contextlib import suppress

import av
import numpy as np

from fightcam.errors import VideoError
from fightcam.frames import Frame, Image

MAX_PIXELS = 8192 * 4320
SIZE_LIMIT = {"max_pixels": str(MAX_PIXELS + 8192 * 64)}
"""For `av.open`, which hands it to the decoders. They count padding."""

_ALLOCATE_FIRST = ("h264", "hevc")  # these decoders fill their tables before they look at that limit
_HEADER_BYTES = 8192
_LUMA_FIRST = frozenset(
    {"gray", "nv12", "nv21", "yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
)


def check_size(codec: av.VideoCodecContext, name: object) -> None:
    if codec.width * codec.height > MAX_PIXELS:
        raise VideoError(f"{name}: {codec.width}x{codec.height} is over the limit of 8192x4320")


def decode(stream: av.VideoStream, packet: av.Packet, name: object) -> list[av.VideoFrame] | None:
    """None for a damaged packet. Cameras drop data now and then; the next key frame mends the picture."""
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


def to_frame(picture: av.VideoFrame, time_s: float) -> Frame:
    """Applies the rotation tag. For the usual formats `gray` is the decoder's own luma plane, uncopied."""
    turns = round(picture.rotation / 90) % 4
    planar = picture if picture.format.name in _LUMA_FIRST else picture.reformat(format="yuv420p", threads=1)
    plane = planar.planes[0]
    rows = np.asarray(plane, np.uint8).reshape(plane.height, plane.line_size)
    gray = rows[:, : plane.width]

    def to_bgr() -> Image:
        # A reformatter of its own: the picture's cached one must not be shared between threads.
        colour = av.video.reformatter.VideoReformatter().reformat(picture, format="bgr24", threads=1)
        return np.array(np.rot90(colour.to_ndarray(), turns), np.uint8, order="C")

    return Frame(np.rot90(gray, turns) if turns else gray, time_s, to_bgr)


def turned(frame: Frame, degrees: int) -> Frame:
    """Clockwise."""
    if not (turns := -degrees // 90 % 4):
        return frame
    return Frame(np.rot90(frame.gray, turns), frame.time_s, lambda: np.rot90(frame.bgr(), turns).copy())
