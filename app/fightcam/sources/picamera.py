"""The Raspberry Pi camera, through two YUV streams of picamera2: the configured size, and a sharper one."""

from collections.abc import Generator
from functools import partial
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from fightcam.config.sections.camera import CameraConfig
from fightcam.errors import VideoError
from fightcam.frames import Frame, Image
from fightcam.sources.pi_encoder import PiEncoder

_FIRST_FRAME_S = 10.0
_BUFFERS = 6  # the encoder holds some
_SHARPEST = (1920, 1440)
_MIN_HD = (1280, 720)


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
            for frame in _capture(camera, libcamera, config.timeout_s):
                yield frame
                encoder.update(picamera2, camera)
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
    """The index of the first Pi camera. libcamera lists webcams too, which have no second stream."""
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
    # Left alone, a small picture picks a sensor mode that crops the view. Half size is binned.
    binned = tuple(side // 4 * 2 for side in camera.sensor_resolution)
    size = (config.width, config.height or 2 * round(config.width * binned[1] / binned[0] / 2))
    is_doubled = all(2 * side <= min(limits) for side, *limits in zip(size, binned, _SHARPEST, strict=True))
    is_hd = all(side >= least for side, least in zip(size, _MIN_HD, strict=True))
    return camera.create_video_configuration(
        main={"format": "YUV420", "size": (2 * size[0], 2 * size[1]) if is_doubled else size},
        lores={"format": "YUV420", "size": size},
        raw={"size": binned},
        # Both streams share it. Players guess a clip's from its size, and clips come from the small one.
        colour_space=libcamera.ColorSpace.Rec709() if is_hd else libcamera.ColorSpace.Smpte170m(),
        transform=libcamera.Transform(hflip=upside_down, vflip=upside_down),
        buffer_count=_BUFFERS,
        controls=controls,
    )


def _capture(camera: Any, libcamera: Any, timeout_s: float) -> Generator[Frame, None, None]:
    configured, spaces = camera.camera_configuration(), libcamera.ColorSpace
    sizes = {configured[name]["size"]: name for name in ("main", "lores")}  # of two alike, the last
    colours = configured["colour_space"]
    matrix = Colorspace.ITU709 if colours.ycbcrEncoding == spaces.YcbcrEncoding.Rec709 else Colorspace.ITU601
    levels = ColorRange.JPEG if colours.range == spaces.Range.Full else ColorRange.MPEG
    wait_s = _FIRST_FRAME_S
    while True:
        request, frame = camera.capture_request(wait=wait_s), None
        try:
            time_s = request.get_metadata()["SensorTimestamp"] / 1e9
            for (width, height), name in sizes.items():
                planes = request.make_array(name)  # a copy, with the rows' padding
                frame = Frame(
                    planes[:height, :width], time_s, partial(_to_bgr, planes, width, matrix, levels), frame
                )
        finally:
            request.release()
        wait_s = timeout_s
        assert frame is not None
        yield frame


def _to_bgr(planes: Image, width: int, matrix: Colorspace, levels: ColorRange) -> Image:
    picture = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
    colour = picture.reformat(format="bgr24", src_colorspace=matrix, src_color_range=levels, threads=1)
    return np.array(colour.to_ndarray()[:, :width], np.uint8, order="C")
