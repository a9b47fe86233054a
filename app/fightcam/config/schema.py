"""Every key of the YAML file, with its default, bounds and description.

Validate with `Config.model_validate(data, context={"folder": folder_of_the_file})`.
"""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BeforeValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator

from fightcam.config.fields import (
    CameraName,
    Corners,
    FilePath,
    Host,
    Integer,
    NotifyAddress,
    Number,
    Section,
    SectionWithPassword,
    TimeOfDay,
    WebAddress,
    beside_config,
    device_id,
)
from fightcam.config.inheritance import inherited
from fightcam.detection.episodes import EpisodeRules
from fightcam.errors import FightcamError

CONFIG_VERSION = 1
MAX_CAMERAS = 16
RTSP = "rtsp://"

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)

VerifierChoice = Literal["auto", "full", "light", "off"]

_RULES = EpisodeRules(threshold=1.0)


def _digits(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _password(description: str, variable: str) -> Any:
    description += f" It may instead come from password_file or the environment variable {variable}."
    return Field(None, validate_default=True, description=description)


class CameraConfig(SectionWithPassword):
    """Where the picture comes from."""

    variable = "FIGHTCAM_CAMERA_PASSWORD"

    source: str = Field(
        default="picamera",
        min_length=1,
        repr=False,
        description="picamera, demo (a simulated scene, repeated), a USB camera such as /dev/video0, "
        "an rtsp:// address, or a video file (played in real time, then fightcam exits).",
    )
    main_stream: str | None = Field(
        default=None,
        repr=False,
        description="The rtsp:// address of the same camera's full-size stream. Clips are recorded from it.",
        examples=["rtsp://192.168.1.20/stream1"],
    )
    username: str | None = Field(default=None, description="The RTSP camera's user.", examples=["viewer"])
    password: SecretStr | None = _password("The RTSP camera's password.", variable)
    width: Integer = Field(
        default=640, ge=160, le=1920, multiple_of=2, description="Pi and USB cameras: pixels."
    )
    height: Integer = Field(
        default=480, ge=120, le=1080, multiple_of=2, description="Pi and USB cameras: pixels."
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
        if source in ("picamera", "demo") or source.startswith(RTSP):
            return source
        path = beside_config(Path(source), info).absolute()
        is_device = path.is_relative_to("/dev")
        is_named_like_a_file = re.fullmatch(r"[^:@]+\.\d?[A-Za-z][A-Za-z0-9]{1,4}", source)
        if not (is_device or is_named_like_a_file or os.path.isfile(path)):  # noqa: PTH113 (never raises)
            raise ValueError(
                "must be picamera, demo, a device under /dev, an rtsp:// address or a video file"
            )
        return str(path)

    @field_validator("main_stream")
    @classmethod
    def _beside_a_substream(cls, address: str | None, info: ValidationInfo) -> str | None:
        source = info.data.get("source", RTSP)
        if address is not None and not (address.startswith(RTSP) and source.startswith(RTSP)):
            raise ValueError("must be an rtsp:// address, and so must the source")
        return address


class DetectionConfig(Section):
    """What counts as a fight. Polygons are lists of [x, y] corners, as fractions from the top left."""

    threshold: Number | None = Field(
        default=None,
        gt=0,
        le=1,
        description="The score that counts as fighting. Lower catches more fights and raises more false "
        "alarms. By default, the one stored in the model.",
        examples=[0.8],
    )
    min_duration_s: Number = Field(
        default=_RULES.min_duration_s,
        ge=0,
        le=60,
        description="Seconds that the score must stay at the threshold before the alert. Longer is quieter.",
    )
    release_s: Number = Field(
        default=_RULES.release_s,
        ge=0,
        le=300,
        description="Seconds below the threshold before a fight has ended.",
    )
    cooldown_s: Number = Field(
        default=_RULES.cooldown_s,
        ge=0,
        le=3600,
        description="Seconds after a fight has ended before the next alert.",
    )
    model: FilePath | None = Field(
        default=None,
        description="A model made by fightcam train. By default, the shipped one.",
        examples=["my-model.tflite"],
    )
    verifier: VerifierChoice = Field(
        default="auto",
        description="auto lets a video network check suspicious motion, and off leaves the decision to "
        "motion. full and light mean the same as auto.",
    )
    zones: dict[Annotated[str, Field(min_length=1, max_length=64)], Corners] = Field(
        default={},
        max_length=16,
        description="Named polygons. If any is set, only fights inside one count, and events name it.",
        examples=[{"door": [[0.0, 0.0], [0.5, 0.0], [0.5, 1.0], [0.0, 1.0]]}],
    )
    ignore: tuple[Corners, ...] = Field(
        default=(),
        max_length=32,
        description="Polygons whose motion is ignored, such as a television.",
        examples=[[[[0.8, 0.0], [1.0, 0.0], [1.0, 0.2], [0.8, 0.2]]]],
    )

    def rules(self, model_threshold: float) -> EpisodeRules:
        return EpisodeRules(
            self.threshold or model_threshold, self.min_duration_s, self.release_s, self.cooldown_s
        )


class PrivacyConfig(Section):
    """What nobody may see."""

    masks: tuple[Corners, ...] = Field(
        default=(),
        max_length=32,
        description="Polygons painted black in every picture that is shown, stored or sent. Fights there are "
        "still detected unless detection.ignore covers them too.",
        examples=[[[[0.0, 0.0], [0.2, 0.0], [0.2, 0.3], [0.0, 0.3]]]],
    )


class PhasesConfig(Section):
    """Early warning from how people move towards each other."""

    enabled: bool = Field(
        default=False,
        description="Publish advisory pre_fight events over MQTT. They never switch the GPIO line.",
    )


class MqttConfig(SectionWithPassword):
    """Alerts through an MQTT broker, under fightcam/<name>/."""

    variable = "FIGHTCAM_MQTT_PASSWORD"

    host: Host | None = Field(
        default=None, description="The broker. No host, no MQTT.", examples=["broker.local"]
    )
    port: Integer | None = Field(
        default=None, ge=1, le=65535, description="By default 1883, or 8883 with tls.", examples=[1883]
    )
    username: str | None = Field(default=None, description="The user at the broker.", examples=["fightcam"])
    password: SecretStr | None = _password("That user's password.", variable)
    tls: bool = Field(default=False, description="Encrypt, and verify the broker's certificate and name.")
    ca_file: FilePath | None = Field(
        default=None,
        description="With tls: the authority that signed the broker's certificate. By default, the system's.",
        examples=["ca.crt"],
    )
    allow_commands: bool = Field(
        default=False,
        description="Let anyone who may publish to the broker arm, disarm and set the threshold.",
    )
    send_snapshots: bool = Field(default=False, description="Publish a picture with each alert.")
    home_assistant: bool = Field(default=True, description="Announce the camera to Home Assistant.")
    discovery_prefix: str = Field(
        default="homeassistant",
        pattern=r"^[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*$",
        description="Home Assistant's discovery prefix.",
    )
    outbox_size: Integer = Field(
        default=1000,
        ge=2,
        le=10000,
        description="Events kept while the broker is down. Beyond it the oldest go.",
    )
    delayed_after_s: Number = Field(
        default=10.0, ge=1, le=3600, description="An event sent this many seconds late is marked delayed."
    )

    @field_validator("ca_file")
    @classmethod
    def _needs_tls(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        if path is not None and not info.data.get("tls"):
            raise ValueError("needs tls: true, or the connection would not be encrypted")
        return path

    @property
    def effective_port(self) -> int:
        return self.port or (8883 if self.tls else 1883)


class NotifyConfig(Section):
    """Messages to a phone or a mailbox, with no server of your own."""

    urls: tuple[NotifyAddress, ...] = Field(
        default=(),
        max_length=8,
        description="Apprise addresses: ntfy, Telegram, Pushover, e-mail and many more. Each is told of "
        "fights, and of a camera or disk that fails.",
        examples=[["ntfys://ntfy.example/a-long-secret-topic"]],
    )
    webhook: WebAddress | None = Field(
        default=None,
        description="It gets each event's JSON, as MQTT carries it, by POST.",
        examples=["https://example.org/hook"],
    )
    send_snapshots: bool = Field(default=False, description="Attach a picture to each message about a fight.")
    weekly_digest: bool = Field(
        default=False,
        description="Once a week: alerts, marks, hours blind or disarmed, and what awaits review.",
    )
    heartbeat: WebAddress | None = Field(
        default=None,
        description="It is fetched once a minute, so that an outside monitor notices a dead device.",
        examples=["https://example.org/ping"],
    )


class GpioConfig(Section):
    """A line for a relay, a buzzer or an alarm panel."""

    pin: Integer | None = Field(
        default=None,
        ge=0,
        le=511,
        description="The BCM (GPIO) number, not the header's. No pin, no GPIO.",
        examples=[17],
    )
    chip: FilePath | None = Field(
        default=None,
        description="By default the Pi's header, found by its label.",
        examples=["/dev/gpiochip0"],
    )
    active_low: bool = Field(
        default=False,
        description="The relay switches on when the line is low. Then use pin 5 or 6, which start high.",
    )
    mode: Literal["pulse", "hold"] = Field(
        default="pulse", description="pulse: on for pulse_s when a fight starts. hold: on until it ends."
    )
    pulse_s: Number = Field(default=2.0, ge=0.05, le=3600, description="The length of a pulse in seconds.")
    max_on_s: Number = Field(
        default=60.0,
        ge=0.05,
        le=3600,
        description="In either mode, the line is never on for more seconds than this.",
    )


class ArmedPeriod(Section):
    """One weekly stretch. If it ends at or before its start, it runs into the next day."""

    days: tuple[Day, ...] = Field(
        default=DAYS, min_length=1, description="The days on which the stretch starts."
    )
    start: TimeOfDay = Field(default="00:00", description="Local time.")
    end: TimeOfDay = Field(default="24:00", description="Local time.")


class ArmingConfig(Section):
    """When alerts are raised."""

    schedule: tuple[ArmedPeriod, ...] = Field(
        default=(),
        max_length=64,
        description="Armed only in these stretches; with none, always. A command holds until the schedule "
        "next changes. The schedule never disarms while the clock is unsynchronised.",
        examples=[[{"days": ["fri", "sat"], "start": "22:30", "end": "04:00"}]],
    )
    timezone: str | None = Field(
        default=None,
        description="The time zone of the schedule, of messages and of the page. By default, the system's.",
        examples=["Europe/Madrid"],
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is not None:
            try:
                ZoneInfo(name)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                raise ValueError("must be a time zone such as Europe/Madrid") from None
        return name


class StorageConfig(Section):
    """The list of events, alerts that wait for the broker, and the effect of commands."""

    path: FilePath = Field(default=Path("/var/lib/fightcam"), description="The folder that holds them.")
    max_events: Integer = Field(
        default=10000,
        ge=10,
        le=100000,
        description="Beyond this many the oldest events go. Those marked as fights stay, and do not count.",
    )


class EvidenceConfig(Section):
    """A snapshot and a clip of each event."""

    enabled: bool = Field(default=False, description="Record them. Check what the law allows first.")
    path: FilePath | None = Field(
        default=None,
        description="Their folder, perhaps on a USB disk. By default, media under storage.path.",
        examples=["/mnt/usb/fightcam"],
    )
    pre_roll_s: Number = Field(
        default=5.0, ge=0, le=30, description="Seconds recorded before the fight began."
    )
    post_roll_s: Number = Field(
        default=5.0, ge=0, le=60, description="Seconds recorded after the fight has ended."
    )
    max_clip_s: Number = Field(
        default=120.0, ge=1, le=300, description="A clip stops this many seconds after its alert."
    )
    max_size_mb: Number = Field(
        default=2000.0, gt=0, description="Beyond this the oldest go, unless they are marked as fights."
    )
    max_age_days: Number = Field(
        default=30.0, gt=0, le=3650, description="Older ones go, unless they are marked."
    )
    min_free_mb: Number = Field(
        default=500.0, ge=0, description="Recording always leaves this much of the disk free."
    )


class WebConfig(SectionWithPassword):
    """The page for aiming, tuning and reviewing."""

    variable = "FIGHTCAM_WEB_PASSWORD"

    host: Host = Field(
        default="0.0.0.0", description="The address to listen on; 127.0.0.1 behind a TLS proxy."
    )
    port: Integer = Field(default=8080, ge=1, le=65535, description="The port to listen on.")
    password: SecretStr | None = _password("No password, no web page.", variable)
    url: str | None = Field(
        default=None,
        pattern=r"^https?://[^\s#?@]+$",
        description="Where a phone finds the page, for links in messages. By default, this device's address.",
        examples=["https://front-door.local/"],
    )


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
        """The whole settings of each."""
        return self.cameras or {self.name: self}

    def of_camera(self, name: str | None) -> "Config":
        """The name may be left out if there is only one."""
        cameras = self.all_cameras
        if name is None and len(cameras) == 1:
            return next(iter(cameras.values()))
        if name not in cameras:
            raise FightcamError(f"name one of these cameras: {', '.join(cameras)}")
        return cameras[name]

    def of_event(self, camera: str) -> "Config":
        """The top level stands in for a camera that has been renamed or removed."""
        return self.cameras.get(camera, self)

    @property
    def records(self) -> bool:
        """Whether any camera does."""
        return any(camera.evidence.enabled for camera in self.all_cameras.values())

    @property
    def time_zone(self) -> ZoneInfo | None:
        """None is the system's."""
        return ZoneInfo(self.arming.timezone) if self.arming.timezone else None

    @property
    def media_path(self) -> Path:
        return self.evidence.path or self.storage.path / "media"
