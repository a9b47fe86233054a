"""The `web` section."""

from pydantic import Field, SecretStr

from fightcam.config.fields import Host, Integer, SectionWithPassword, password_field


class WebConfig(SectionWithPassword):
    """The page for aiming, tuning and reviewing."""

    variable = "FIGHTCAM_WEB_PASSWORD"

    host: Host = Field(
        default="0.0.0.0", description="The address to listen on; 127.0.0.1 behind a TLS proxy."
    )
    port: Integer = Field(default=8080, ge=1, le=65535, description="The port to listen on.")
    password: SecretStr | None = password_field("No password, no web page.", variable)
    url: str | None = Field(
        default=None,
        pattern=r"^https?://[^\s#?@]+$",
        description="Where a phone finds the page, for links in messages. By default, this device's address.",
        examples=["https://front-door.local/"],
    )
