"""The whole YAML file: its top-level keys and its sections.

Validate with `Config.model_validate(data, context={"folder": folder_of_the_file})`.
"""

from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from fightcam.config.fields import (
    CameraName,
    Integer,
    Section,
    device_id,
)
from fightcam.config.inheritance import inherited
from fightcam.config.sections.arming import ArmingConfig
from fightcam.config.sections.camera import CameraConfig
from fightcam.config.sections.detection import DetectionConfig, PhasesConfig, PrivacyConfig
from fightcam.config.sections.gpio import GpioConfig
from fightcam.config.sections.mqtt import MqttConfig
from fightcam.config.sections.notify import NotifyConfig
from fightcam.config.sections.storage import EvidenceConfig, StorageConfig
from fightcam.config.sections.web import WebConfig
from fightcam.errors import FightcamError

CONFIG_VERSION = 1
MAX_CAMERAS = 16


class Config(Section):
    """Every key is optional. Relative paths start at this file's folder."""

    version: Integer = Field(default=CONFIG_VERSION, ge=1, description="The format of this file.")
    name: CameraName = Field(
        default_factory=lambda: f"fightcam-{device_id()}",
        description="The camera's name in topics and events: letters, digits, - and _. By default, unique to "
        "the device.",
        examples=["front-door"],
    )
    camera: CameraConfig = Field(default_factory=CameraConfig)
    detection: DetectionConfig = Field(default_factory=DetectionConfig)
    privacy: PrivacyConfig = Field(default_factory=PrivacyConfig)
    phases: PhasesConfig = Field(default_factory=PhasesConfig)
    notify: NotifyConfig = Field(default_factory=NotifyConfig)
    mqtt: MqttConfig = Field(default_factory=MqttConfig)
    gpio: GpioConfig = Field(default_factory=GpioConfig)
    arming: ArmingConfig = Field(default_factory=ArmingConfig)
    storage: StorageConfig = Field(default_factory=StorageConfig)
    evidence: EvidenceConfig = Field(default_factory=EvidenceConfig)
    web: WebConfig = Field(default_factory=WebConfig)
    cameras: dict[CameraName, "Config"] = Field(
        default={},
        max_length=MAX_CAMERAS,
        description="Several cameras, by name. The sections above are their defaults, and each entry "
        "overrides single keys. With none, the sections above are the one camera.",
        examples=[
            {"door": {"camera": {"source": "picamera"}}, "yard": {"camera": {"source": "rtsp://yard/1"}}}
        ],
    )

    @model_validator(mode="before")
    @classmethod
    def _cameras_inherit(cls, data: Any) -> Any:
        return inherited(data)

    @field_validator("version")
    @classmethod
    def _not_newer(cls, version: int) -> int:
        if version > CONFIG_VERSION:
            raise ValueError(f"this file is for a newer fightcam; this one reads version {CONFIG_VERSION}")
        return version

    @property
    def all_cameras(self) -> dict[str, "Config"]:
        """The complete settings of each camera, by name."""
        return self.cameras or {self.name: self}

    def of_camera(self, name: str | None) -> "Config":
        """One camera's settings. The name may be left out if there is only one."""
        cameras = self.all_cameras
        if name is None and len(cameras) == 1:
            return next(iter(cameras.values()))
        if name not in cameras:
            raise FightcamError(f"name one of these cameras: {', '.join(cameras)}")
        return cameras[name]

    def of_event(self, camera: str) -> "Config":
        """The settings for a stored event: its camera's, or the top level's if that camera is gone."""
        return self.cameras.get(camera, self)

    @property
    def records(self) -> bool:
        """Whether any camera records clips."""
        return any(camera.evidence.enabled for camera in self.all_cameras.values())

    @property
    def time_zone(self) -> ZoneInfo | None:
        """The site's time zone; None for the system's."""
        return ZoneInfo(self.arming.timezone) if self.arming.timezone else None

    @property
    def media_path(self) -> Path:
        return self.evidence.path or self.storage.path / "media"
