"""The Raspberry Pi camera, through picamera2's low-resolution YUV stream."""

from collections.abc import Generator
from functools import partial
from typing import Any

import cv2
import numpy as np

from fightcam.config.schema import CameraConfig
from fightcam.errors import VideoError
from fightcam.frames import Frame, Image
from fightcam.sources.pi_encoder import PiEncoder

_FIRST_FRAME_S = 10.0
_BUFFERS = 6  # the encoder holds some


def picamera_frames(config: CameraConfig, encoder: PiEncoder) -> Generator[Frame, None, None]:
    try:
        import libcamera
        import picamera2
    except ImportError as error:
        raise VideoError(
            "picamera2 is not installed. On a Pi, install python3-picamera2 with apt; elsewhere, set "
            "camera.source."
        ) from error
    try:
        camera = picamera2.Picamera2(_pi_camera_among(picamera2.Picamera2.global_camera_info()))
        try:
            camera.configure(_configuration(camera, libcamera, config))
            camera.start()
            for frame in _capture(camera, config.timeout_s):
                yield frame
                encoder.follow(picamera2, camera)
        except TimeoutError:
            encoder.note_stall()
            raise
        finally:
            camera.cancel_all_and_flush()  # or closing would wait behind a capture that timed out
            try:
                encoder.stop(camera)
            finally:
                camera.close()
    except TimeoutError as error:
        raise VideoError("The Pi camera delivers no pictures. Check the ribbon cable.") from error
    except (RuntimeError, OSError) as error:
        raise VideoError(f"The Pi camera failed, or another program has it: {error}") from error


def _pi_camera_among(found: list[dict[str, Any]]) -> int:
    """libcamera lists webcams too, which have no low-resolution stream."""
    for index, camera in enumerate(found):
        if "/usb" not in camera["Id"]:
            return index
    if found:
        raise VideoError(
            "No Pi camera was found, only a USB camera. To use it, set camera.source to its name under "
            "/dev/v4l/by-id, or to /dev/video0."
        )
    raise VideoError("No Pi camera was found. Switch off, and check both ends of the ribbon cable.")


def _configuration(camera: Any, libcamera: Any, config: CameraConfig) -> dict[str, Any]:
    frame_us = round(1e6 / config.fps)
    controls: dict[str, Any] = {"FrameDurationLimits": (frame_us, frame_us)}
    if config.flicker_hz and "AeFlickerMode" in camera.camera_controls:
        controls["AeFlickerMode"] = libcamera.controls.AeFlickerModeEnum.Manual
        controls["AeFlickerPeriod"] = round(1e6 / (2 * config.flicker_hz))
    if "LensPosition" in camera.camera_controls:  # a lens that hunts looks like motion
        controls["AfMode"] = libcamera.controls.AfModeEnum.Manual
        controls["LensPosition"] = 1 / config.focus_m
    upside_down = config.rotation >= 180
    stream = {"format": "YUV420", "size": (config.width, config.height)}
    sensor_width, sensor_height = camera.sensor_resolution
    return camera.create_video_configuration(
        main=dict(stream),
        lores=dict(stream),
        # Left alone, a small picture picks a sensor mode that crops the view. Half size is binned.
        raw={"size": (sensor_width // 4 * 2, sensor_height // 4 * 2)},
        transform=libcamera.Transform(hflip=upside_down, vflip=upside_down),
        buffer_count=_BUFFERS,
        controls=controls,
    )


def _capture(camera: Any, timeout_s: float) -> Generator[Frame, None, None]:
    width, height = camera.camera_configuration()["lores"]["size"]
    wait_s = _FIRST_FRAME_S
    while True:
        request = camera.capture_request(wait=wait_s)
        try:
            planes = request.make_array("lores")  # a copy, with the rows' padding
            time_s = request.get_metadata()["SensorTimestamp"] / 1e9
        finally:
            request.release()
        wait_s = timeout_s
        yield Frame(planes[:height, :width], time_s, partial(_to_bgr, planes, width))


def _to_bgr(planes: Image, width: int) -> Image:
    return np.ascontiguousarray(cv2.cvtColor(planes, cv2.COLOR_YUV2BGR_I420)[:, :width], np.uint8)
