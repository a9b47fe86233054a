"""A strict stand-in for picamera2 0.3 and libcamera: it refuses what the real ones refuse."""

import atexit
import enum
import threading
import time
from fractions import Fraction
from types import SimpleNamespace
from typing import NamedTuple

import av
import cv2
import numpy as np

from support.clock import timeline

AfModeEnum = enum.IntEnum("AfModeEnum", "Manual Auto Continuous", start=0)
AeFlickerModeEnum = enum.IntEnum("AeFlickerModeEnum", "Off Manual Auto", start=0)
Platform = enum.Enum("Platform", "VC4 PISP")


def _to_yuv(red, blue):
    """From BGR, given the shares of red and blue in luma."""
    luma = np.array([blue, 1 - red - blue, red])
    return np.array([luma, (np.eye(3)[0] - luma) / (2 - 2 * blue), (np.eye(3)[2] - luma) / (2 - 2 * red)])


_709_AS_601 = np.linalg.inv(_to_yuv(0.299, 0.114)) @ _to_yuv(0.2126, 0.0722)
"""OpenCV knows only Rec. 601. This gives the colour for which that yields the YUV of Rec. 709."""


class ColorSpace(NamedTuple):
    ycbcrEncoding: enum.Enum
    range: enum.Enum

    YcbcrEncoding = enum.Enum("YcbcrEncoding", "Null Rec601 Rec709 Rec2020")
    Range = enum.Enum("Range", "Full Limited")

    @classmethod
    def Smpte170m(cls):
        return cls(cls.YcbcrEncoding.Rec601, cls.Range.Limited)

    @classmethod
    def Rec709(cls):
        return cls(cls.YcbcrEncoding.Rec709, cls.Range.Limited)


class Transform:
    def __init__(self, *, hflip=False, vflip=False):
        self.hflip, self.vflip = hflip, vflip


class FakePiCamera:
    """`draw(width, height)` gives each BGR picture. Rows are padded to a multiple of `alignment`."""

    def __init__(self, draw, *, alignment=128, motorised_lens=True, encoder=None):
        """`encoder` is None on a Pi 5. Otherwise it "works", "refuses" or "hangs"."""
        self.draw, self.encoder, self.is_encoding = draw, encoder, False
        self.alignment = alignment
        self.controls = {"FrameDurationLimits", "AeFlickerMode", "AeFlickerPeriod", "NoiseReductionMode"}
        if motorised_lens:
            self.controls |= {"AfMode", "LensPosition"}
        self.attached = True
        self.id = "/base/soc/i2c0mux/i2c@1/imx708@1a"
        self.delivering = True
        self.may_close = threading.Event()
        self.may_close.set()
        self.openings = 0
        self.in_use = False
        self.configuration = None

    def modules(self):
        """For `sys.modules`."""
        device = self

        class Picamera2(_Picamera2):
            def __init__(self, camera_num=0):
                assert camera_num == 0
                super().__init__(device)

            @staticmethod
            def global_camera_info():
                return [{"Model": "imx708", "Num": 0, "Id": device.id}] if device.attached else []

        controls = SimpleNamespace(AfModeEnum=AfModeEnum, AeFlickerModeEnum=AeFlickerModeEnum)
        return {
            "picamera2": SimpleNamespace(
                Picamera2=Picamera2,
                Platform=Platform,
                get_platform=lambda: Platform.VC4 if device.encoder else Platform.PISP,
                encoders=SimpleNamespace(H264Encoder=_H264Encoder),
                outputs=SimpleNamespace(Output=_Output),
            ),
            "libcamera": SimpleNamespace(Transform=Transform, ColorSpace=ColorSpace, controls=controls),
        }


class _Output:
    def outputframe(self, frame, keyframe=True, timestamp=None, packet=None, audio=False):
        raise NotImplementedError


class _H264Encoder:
    def __init__(self, bitrate=None, repeat=True, iperiod=None, framerate=None):
        assert type(bitrate) is type(iperiod) is int and repeat
        self._codec = codec = av.CodecContext.create("libx264", "w")
        codec.bit_rate, codec.time_base, codec.pix_fmt = bitrate, Fraction(1, framerate), "yuv420p"
        codec.options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(iperiod)}
        self._first_us = self.output = self.device = None

    def stop(self):
        self.device.is_encoding = False

    def encode(self, picture, time_us):
        if self._first_us is None:
            self._first_us, (self._codec.height, self._codec.width) = time_us, picture.shape[:2]
        for packet in self._codec.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "bgr24")):
            self.output.outputframe(bytes(packet), packet.is_keyframe, time_us - self._first_us, None, False)


class _Picamera2:
    sensor_resolution = (4608, 2592)

    def __init__(self, device):
        if not device.attached:
            raise IndexError("list index out of range")
        if device.in_use:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        device.in_use, device.openings = True, device.openings + 1
        self._device = device
        self.camera_controls = dict.fromkeys(device.controls)
        self._config = self._encoder = None
        self._started = self._job_pending = False
        self._held = 0
        self._time_ns = time.monotonic_ns()
        atexit.register(self.close)

    def create_video_configuration(
        self, *, main, lores, raw, colour_space, transform, buffer_count, controls
    ):
        controls = {"FrameDurationLimits": (33333, 33333)} | controls
        streams = {"main": dict(main), "lores": dict(lores), "raw": dict(raw), "colour_space": colour_space}
        return {**streams, "transform": transform, "buffer_count": buffer_count, "controls": controls}

    def configure(self, config):
        if self._started:
            raise RuntimeError("Camera must be stopped before configuring")
        for stream in (config["main"], config["lores"], config["raw"]):
            if type(stream["size"]) is not tuple or any(side % 2 for side in stream["size"]):
                raise RuntimeError("width and height should be even")
        if any(low > high for low, high in zip(config["lores"]["size"], config["main"]["size"], strict=True)):
            raise RuntimeError("lores stream dimensions may not exceed main stream")
        if config["lores"]["format"] != "YUV420":
            raise RuntimeError("lores stream must be YUV")
        assert isinstance(config["transform"], Transform)
        controls = config["controls"]
        for name in controls.keys() - self._device.controls:
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        assert all(type(limit) is int for limit in controls["FrameDurationLimits"])
        assert "LensPosition" not in controls or controls["AfMode"] is AfModeEnum.Manual
        assert "AeFlickerPeriod" not in controls or controls["AeFlickerMode"] is AeFlickerModeEnum.Manual
        self._config = self._device.configuration = config

    def camera_configuration(self):
        return self._config

    def start(self):
        assert self._config is not None
        self._started = True

    def start_encoder(self, encoder, output, name):
        assert self._device.encoder, "a Pi 5 would encode in software"
        assert self._encoder is None and isinstance(output, _Output) and name in self._config
        encoder.output, encoder.device, self._device.is_encoding = output, self._device, True
        if self._device.encoder == "refuses":  # its thread is running by then
            raise OSError(12, "Cannot allocate memory")
        self._encoder, self._encoded = encoder, name

    def stop_encoder(self):
        self._encoder.stop()
        self._encoder = None

    def capture_request(self, wait=None):
        assert self._started and type(wait) is float, "without a timeout, a bad cable hangs this for ever"
        assert self._held < self._config["buffer_count"], "every buffer is held, so the camera stalls"
        if not self._device.delivering or (self._encoder and self._device.encoder == "hangs"):
            timeline.sleep(min(wait, 1.0))
            self._job_pending = True
            raise TimeoutError
        frame_us = self._config["controls"]["FrameDurationLimits"][0]
        timeline.sleep(frame_us / 1e6)
        self._time_ns += frame_us * 1000
        self._held += 1
        flips = self._config["transform"]
        picture = self._device.draw(*self._config["lores"]["size"])
        picture = picture[:: -1 if flips.vflip else 1, :: -1 if flips.hflip else 1]
        pictures = {name: cv2.resize(picture, self._config[name]["size"]) for name in ("main", "lores")}
        if self._encoder:
            self._encoder.encode(pictures[self._encoded], self._time_ns // 1000)
        return _Request(self, {name: self._planes(one) for name, one in pictures.items()}, self._time_ns)

    def _planes(self, picture):
        height, width = picture.shape[:2]
        shape = (height, width + -width % self._device.alignment, 3)
        padded = np.random.default_rng().integers(0, 256, shape, np.uint8)
        padded[:, :width] = picture
        if self._config["colour_space"] == ColorSpace.Rec709():
            padded = cv2.transform(padded, _709_AS_601)
        return cv2.cvtColor(padded, cv2.COLOR_BGR2YUV_I420)

    def cancel_all_and_flush(self):
        self._job_pending = False

    def close(self):
        assert not self._job_pending, "closing waits for ever behind a capture that timed out"
        assert self._encoder is None, "closing leaves the encoder's thread running"
        timeline.wait(self._device.may_close)
        atexit.unregister(self.close)
        self._started = self._device.in_use = False


class _Request:
    def __init__(self, camera, planes, time_ns):
        self._camera, self._planes, self._time_ns = camera, planes, time_ns

    def make_array(self, name):
        assert self._planes is not None
        return self._planes[name].copy()

    def get_metadata(self):
        assert self._planes is not None
        return {"SensorTimestamp": self._time_ns}

    def release(self):
        if self._planes is None:
            raise RuntimeError("CompletedRequest: lock now has negative ref_count")
        self._planes = None
        self._camera._held -= 1
