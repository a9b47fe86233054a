"""Decoded PyAV pictures as upright frames."""

import av
import numpy as np

from fightcam.frames import Frame, Image

_LUMA_FIRST = frozenset(
    {"gray", "nv12", "nv21", "yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
)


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
