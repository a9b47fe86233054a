"""The `mqtt` section."""

from pathlib import Path

from pydantic import Field, SecretStr, ValidationInfo, field_validator

from fightcam.config.fields import FilePath, Host, Integer, Number, SectionWithPassword, password_field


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
    password: SecretStr | None = password_field("That user's password.", variable)
    tls: bool = Field(default=False, description="Encrypt, and verify the broker's certificate and name.")
    ca_file: FilePath | None = Field(
        default=None,
        description="With tls: the authority that signed the broker's certificate. By default, the system's.",
        examples=["ca.crt"],
    )
    allow_commands: bool = Field(
        default=False,
        description="Let anyone who may publish to the broker acknowledge, snooze, arm, disarm and set the "
        "threshold.",
    )
    allow_acknowledge: bool = Field(
        default=False, description="Let them acknowledge alerts, and nothing else."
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
    def commands(self) -> tuple[str, ...]:
        """The commands that are allowed."""
        if self.allow_commands:
            return ("armed", "threshold", "acknowledge", "snooze")
        return ("acknowledge",) if self.allow_acknowledge else ()

    @property
    def effective_port(self) -> int:
        return self.port or (8883 if self.tls else 1883)
