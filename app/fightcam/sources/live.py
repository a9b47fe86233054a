"""Chooses the source that the configuration names."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path

from fightcam.config.sections.camera import NETWORK, RTSP, CameraConfig
from fightcam.errors import VideoError
from fightcam.frames import Frame
from fightcam.sources.connection import public_name
from fightcam.sources.decoding import turned
from fightcam.sources.file import check_video, read_video
from fightcam.sources.network import Packets, network_frames, network_packets
from fightcam.sources.pi_encoder import PiEncoder
from fightcam.sources.picamera import picamera_frames
from fightcam.sources.taps import BatchWindow, PacketTap, SleepControl
from fightcam.sources.trust import Trust
from fightcam.sources.usb import usb_frames

Frames = Generator[Frame, None, None]


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """The source's name for people. It holds no secret."""

    frames: Callable[[], Frames]
    """Each call opens the camera anew, and closing the generator closes it. A failure is a VideoError."""

    finite: bool = False
    """Whether its end is the end of the run, not a fault."""

    simulated: bool = False
    can_wait: bool = False
    """Whether the source waits for the detector, as footage that is not live does, so no frame is dropped."""

    tap: PacketTap | None = None
    """Gives out the same pictures as packets."""

    main_stream: Callable[[], Packets] | None = None
    """A better stream of the same view, only for recording."""

    batch_window: BatchWindow = field(default_factory=BatchWindow)
    sleep: SleepControl = field(default_factory=SleepControl)
    is_compressed: bool = False
    """Whether its frames can wait through a long batch window as packets, which take little room."""


def open_source(camera: CameraConfig, storage: Path | None = None) -> Source:
    """The source that the settings name. No device is touched until the first frame is asked for.

    A network camera's certificate is remembered in `storage`.
    """
    name, rotation, tap = camera.source, camera.rotation, PacketTap()
    if name == "demo":
        return Source("the simulated scene", lambda: in_real_time(_endless_demo()), simulated=True)
    if name == "picamera":  # the sensor itself can turn by 180 degrees
        frames = partial(picamera_frames, camera, PiEncoder(camera, tap))
        return Source("the Pi camera", _turned(frames, rotation % 180), tap=tap)
    if name.startswith(NETWORK):
        batch_window, sleep = BatchWindow(), SleepControl()
        main, trust = camera.main_stream, Trust(camera.certificate, storage)
        return Source(
            public_name(name),
            _turned(partial(network_frames, camera, trust, tap, batch_window, sleep), rotation),
            tap=tap if name.startswith(RTSP) and not main else None,
            main_stream=partial(network_packets, camera, trust, main) if main else None,
            batch_window=batch_window,
            sleep=sleep,
            is_compressed=True,
        )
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


def _turned(frames: Callable[[], Frames], degrees: int) -> Callable[[], Frames]:
    def upright() -> Frames:
        with closing(frames()) as originals:
            yield from (turned(frame, degrees) for frame in originals)

    return upright
