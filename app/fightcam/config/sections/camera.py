"""The `camera` section."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo, field_validator

from fightcam.config.fields import Integer, Number, SectionWithPassword, beside_config, password_field

RTSP = ("rtsp://", "rtsps://")
NETWORK = (*RTSP, "http://", "https://")


def _digits(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _fingerprint(text: str) -> str:
    if not re.fullmatch(r"([0-9a-fA-F]{2}[: ]?){32}", text):
        raise ValueError("must be a SHA-256 fingerprint: 32 pairs of 0 to 9 and A to F")
    return bytes.fromhex(text.replace(":", "")).hex(":").upper()


class CameraConfig(SectionWithPassword):
    """Where the picture comes from."""

    variable = "FIGHTCAM_CAMERA_PASSWORD"

    source: str = Field(
        default="picamera",
        min_length=1,
        repr=False,
        description="picamera, demo (a simulated scene, repeated), a USB camera such as /dev/video0, "
        "an rtsp:// or rtsps:// address, an http:// or https:// stream of JPEGs, "
        "or a video file (played in real time, then fightcam exits).",
    )
    main_stream: str | None = Field(
        default=None,
        repr=False,
        description="The rtsp:// address of the same camera's full-size stream. Clips are recorded from it.",
        examples=["rtsp://192.168.1.20/stream1"],
    )
    username: str | None = Field(default=None, description="A network camera's user.", examples=["viewer"])
    password: SecretStr | None = password_field("A network camera's password.", variable)
    certificate: Annotated[str, AfterValidator(_fingerprint)] | None = Field(
        default=None,
        description="The SHA-256 of the camera's TLS certificate. By default, the first one that is seen.",
    )
    width: Integer = Field(
        default=640, ge=160, le=1920, multiple_of=2, description="Pi and USB cameras: pixels."
    )
    height: Integer | None = Field(
        default=None,
        ge=120,
        le=1080,
        multiple_of=2,
        description="Pi and USB cameras: pixels. By default 480, or what shows a Pi camera's whole view.",
        examples=[480],
    )
    fps: Integer = Field(
        default=20,
        ge=10,
        le=30,
        description="Pi camera: frames a second. Fewer are brighter at night, but blurred.",
    )
    rotation: Annotated[Literal[0, 90, 180, 270], BeforeValidator(_digits)] = Field(
        default=0, description="Degrees to turn the picture clockwise so that people stand upright."
    )
    flicker_hz: Annotated[Literal[50, 60], BeforeValidator(_digits)] | None = Field(
        default=None,
        description="Pi camera: the mains frequency, if lamps make the picture flicker.",
        examples=[50],
    )
    focus_m: Number = Field(
        default=4.0,
        ge=0.1,
        le=1000,
        description="Pi camera with a motorised lens: the fixed focus distance in metres.",
    )
    timeout_s: Number = Field(
        default=3.0, ge=0.5, le=20, description="Seconds without a frame before the camera counts as failed."
    )
    frozen_s: Number = Field(
        default=10.0, ge=0.5, le=3600, description="Seconds without a new picture before it counts as frozen."
    )

    @field_validator("source")
    @classmethod
    def _known_source(cls, source: str, info: ValidationInfo) -> str:
        if source in ("picamera", "demo") or source.startswith(NETWORK):
            return source
        path = beside_config(Path(source), info).absolute()
        is_device = path.is_relative_to("/dev")
        is_named_like_a_file = re.fullmatch(r"[^:@]+\.\d?[A-Za-z][A-Za-z0-9]{1,4}", source)
        if not (is_device or is_named_like_a_file or os.path.isfile(path)):  # noqa: PTH113 (never raises)
            raise ValueError(
                "must be picamera, demo, a device under /dev, an rtsp://, rtsps://, http:// or https:// "
                "address, or a video file"
            )
        return str(path)

    @field_validator("main_stream")
    @classmethod
    def _beside_a_substream(cls, address: str | None, info: ValidationInfo) -> str | None:
        source = info.data.get("source", RTSP[0])
        if address is not None and not (address.startswith(RTSP) and source.startswith(RTSP)):
            raise ValueError("must be an rtsp:// or rtsps:// address, and so must the source")
        return address
