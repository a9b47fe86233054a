"""The H.264 encoder in the chip of a Zero 2 W, a Pi 3 or a Pi 4. A Pi 5 has none."""

import logging
from contextlib import suppress
from typing import Any

from fightcam.config.sections.camera import CameraConfig
from fightcam.frames import Packet
from fightcam.sources.taps import PacketTap

log = logging.getLogger(__name__)

_BITS_PER_PIXEL = 0.2


class PiEncoder:
    """Encodes while the tap has a listener. After a failure it stays off, and the recorder takes frames."""

    def __init__(self, config: CameraConfig, tap: PacketTap) -> None:
        self._config, self._tap = config, tap
        self._running = self._has_delivered = self._unusable = False

    def update(self, picamera2: Any, camera: Any) -> None:
        if self._tap.listener is None:
            self.stop(camera)
        elif not (self._running or self._unusable):
            try:
                self._start(picamera2, camera)
            except Exception as error:  # whatever it is, detection must go on
                self._give_up(repr(error))

    def note_stall(self) -> None:
        """Gives up an encoder that has delivered nothing: if it hangs, it keeps the camera's buffers."""
        if self._running and not self._has_delivered:
            self._give_up("the camera stalled as it started")

    def stop(self, camera: Any) -> None:
        if self._running:
            self._running = False
            camera.stop_encoder()

    def _start(self, picamera2: Any, camera: Any) -> None:
        if picamera2.get_platform() != picamera2.Platform.VC4:
            self._unusable = True
            return
        config, output = self._config, picamera2.outputs.Output()
        output.outputframe = self._take
        width, height = camera.camera_configuration()["lores"]["size"]
        encoder = picamera2.encoders.H264Encoder(
            bitrate=round(_BITS_PER_PIXEL * width * height * config.fps),
            repeat=True,  # each key frame has the headers
            iperiod=config.fps,
            framerate=config.fps,
        )
        try:
            camera.start_encoder(encoder, output, name="lores")
        except OSError:
            with suppress(Exception):  # half started, it may have left a thread that spins
                encoder.stop()
            raise
        self._running = True

    def _take(self, data: bytes, is_key: bool, time_us: int, *_: object) -> None:
        self._has_delivered = True
        if listener := self._tap.listener:
            listener(Packet(data, time_us / 1e6, is_key, "h264", self._config.rotation % 180), 0.0)

    def _give_up(self, reason: str) -> None:
        self._unusable = True
        log.warning("the Pi's video encoder failed (%s), so recording takes more CPU", reason)
