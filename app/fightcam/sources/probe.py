"""Takes a few seconds of pictures from a source, to show that it works."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing

import cv2

from fightcam.config.sections.camera import CameraConfig
from fightcam.detection.assessment import MIN_USABLE_HZ
from fightcam.errors import VideoError
from fightcam.frames import Frame, Image
from fightcam.sources.live import Source, open_source

CAMERA_LIMIT_S = 30.0

_PROBE_S = 2.0  # long enough for the exposure to settle
_LONGEST_S = 12.0


def probe_source(
    source: Source, wants_more: Callable[[Frame], bool] = lambda _: False
) -> tuple[Frame, float]:
    """The last picture, and the rate. It reads on a thread that can be left behind, as a camera may hang.

    `wants_more` gets each frame, and can prolong the probe.
    """
    answer: Future[tuple[Frame, float]] = Future()

    def probe() -> None:
        try:
            answer.set_result(_probe(source, wants_more))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=probe, name="probe", daemon=True).start()
    try:
        return answer.result(CAMERA_LIMIT_S)
    except TimeoutError:
        raise VideoError(f"Reading {source.name} hangs.") from None


def first_picture(camera: CameraConfig) -> tuple[bytes, Image, str]:
    """Tries a camera: gives a picture as JPEG and as BGR, and its stream in words. Raises VideoError."""
    frame, rate_hz = probe_source(open_source(camera))
    words = f"{frame.gray.shape[1]}x{frame.gray.shape[0]}, {rate_hz:.0f} frames a second."
    if round(rate_hz) < MIN_USABLE_HZ:
        words += " That is too few for fights: set the camera to 10 or more."
    picture = frame.bgr()
    return cv2.imencode(".jpg", picture)[1].tobytes(), picture, words


def _probe(source: Source, wants_more: Callable[[Frame], bool]) -> tuple[Frame, float]:
    times_s: list[float] = []
    with closing(source.frames()) as frames:
        for frame in frames:
            times_s.append(frame.time_s)
            if times_s[-1] - times_s[0] >= (_LONGEST_S if wants_more(frame) else _PROBE_S):
                break
    if not times_s or times_s[-1] <= times_s[0]:
        raise VideoError(f"Too few pictures came from {source.name}.")
    return frame, (len(times_s) - 1) / (times_s[-1] - times_s[0])
