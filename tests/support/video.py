"""Real encoded video files for tests."""

from fractions import Fraction
from itertools import chain

import av

_TICK = Fraction(1, 60000)


def write_video(
    path, pictures, fps=25, *, times_s=None, codec="libx264", options=None, container_options=None, rotation=0
):
    """Encodes gray or BGR arrays, at `times_s` if given. Returns `path`."""
    pictures = iter(pictures)
    first = next(pictures)
    if options is None:
        options = {"preset": "ultrafast", "crf": "18"} if codec == "libx264" else {}
    with av.open(f"file:{path}", "w", options=container_options or {}) as container:
        stream = container.add_stream(codec, rate=Fraction(fps).limit_denominator(1001), options=options)
        stream.height, stream.width = first.shape[:2]
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        if codec != "libx264":
            stream.bit_rate = 3_000_000
        if times_s is not None:
            stream.codec_context.time_base = _TICK
        for index, picture in enumerate(chain([first], pictures)):
            frame = av.VideoFrame.from_ndarray(picture, "gray" if picture.ndim == 2 else "bgr24")
            if times_s is not None:
                frame.pts, frame.time_base = round(times_s[index] / _TICK), _TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
