"""USB cameras. OpenCV reads them, as PyAV's wheels have no Video4Linux."""

import os
import time
from collections.abc import Generator

import cv2
import numpy as np

from fightcam.config.sections.camera import CameraConfig
from fightcam.errors import VideoError
from fightcam.frames import Frame
from fightcam.sources.stream_clock import StreamClock

_USUAL_HEIGHT = 480
_MAX_RAW_PIXELS = 640 * 480  # beyond it, USB 2 carries only a few raw pictures a second


def usb_frames(config: CameraConfig) -> Generator[Frame, None, None]:
    device = config.source
    if not os.access(device, os.F_OK):
        raise VideoError(f"{device} is not there. Check the cable; names under /dev/v4l/by-id never change.")
    if not os.access(device, os.R_OK | os.W_OK):
        raise VideoError(f"No permission to use {device}. Add fightcam's user to the group video.")
    camera = cv2.VideoCapture(device, cv2.CAP_V4L2)
    try:
        if not camera.isOpened():
            raise VideoError(f"{device} is not a camera, or another program has it.")
        if config.width * (config.height or _USUAL_HEIGHT) > _MAX_RAW_PIXELS:
            camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, config.width)
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, config.height or _USUAL_HEIGHT)
        clock = StreamClock()
        while True:
            delivered, picture = camera.read()
            if not delivered:
                raise VideoError(f"{device} delivers no pictures. Check the cable.")
            time_s = clock.push(camera.get(cv2.CAP_PROP_POS_MSEC) / 1000, time.monotonic())
            bgr = np.asarray(picture, np.uint8)
            gray = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), np.uint8)
            yield Frame(gray, time_s, bgr.copy)
    finally:
        camera.release()
