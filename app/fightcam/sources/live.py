"""Chooses the source that the configuration names."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from fightcam.config.schema import RTSP, CameraConfig
from fightcam.errors import VideoError
from fightcam.frames import Frame
from fightcam.sources.file import check_video, read_video
from fightcam.sources.picamera import picamera_frames
from fightcam.sources.rtsp import public_name, rtsp_frames
from fightcam.sources.usb import usb_frames

Frames = Generator[Frame, None, None]


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """For people. It holds no secret."""

    frames: Callable[[], Frames]
    """Each call opens the camera anew, and closing the generator closes it. A failure is a VideoError."""

    finite: bool = False
    """Its end is the end of the run, not a fault."""

    simulated: bool = False
    can_wait: bool = False
    """Footage that is not played in real time waits for the detector, so no frame is dropped."""


def open_source(camera: CameraConfig) -> Source:
    """No device is touched until the first frame is asked for."""
    name, rotation = camera.source, camera.rotation
    if name == "demo":
        return Source("the simulated scene", lambda: in_real_time(_endless_demo()), simulated=True)
    if name == "picamera":  # the sensor itself can turn by 180 degrees
        return Source("the Pi camera", _turned(partial(picamera_frames, camera), rotation % 180))
    if name.startswith(RTSP):
        return Source(public_name(name), _turned(partial(rtsp_frames, camera), rotation))
    if name.startswith("/dev/"):
        return Source(name, _turned(partial(usb_frames, camera), rotation))
    if not Path(name).is_file():
        raise VideoError(f"{name}: no such file")
    check_video(Path(name))
    return Source(name, _turned(lambda: in_real_time(read_video(Path(name))), rotation), finite=True)


def in_real_time(frames: Iterable[Frame]) -> Frames:
    origin = None
    for frame in frames:
        now = time.monotonic()
        # Decoding that has fallen behind goes on from here, and does not race to catch up.
        if origin is None or origin + frame.time_s < now - 0.2:
            origin = now - frame.time_s
        time.sleep(max(0.0, origin + frame.time_s - now))
        yield frame


def _endless_demo() -> Iterator[Frame]:
    from fightcam.sources.demo import DURATION_S, demo_frames

    for index in count():
        for frame in demo_frames():
            yield Frame(frame.gray, frame.time_s + index * DURATION_S, frame.to_bgr)


def turned(frame: Frame, degrees: int) -> Frame:
    """Clockwise."""
    if not (turns := -degrees // 90):
        return frame
    return Frame(np.rot90(frame.gray, turns), frame.time_s, lambda: np.rot90(frame.bgr(), turns).copy())


def _turned(frames: Callable[[], Frames], degrees: int) -> Callable[[], Frames]:
    def upright() -> Frames:
        with closing(frames()) as originals:
            yield from (turned(frame, degrees) for frame in originals)

    return upright
