"""The `web` section."""

import re
from typing import Self

from pydantic import Field, SecretStr, model_validator

from fightcam.config.fields import Host, Integer, SectionWithPassword, password_field

WEAK = "is too easy to guess; use 8 or more varied characters, or better a few words"

_MIN_LENGTH, _MIN_DIFFERENT = 8, 5
_COMMON_WORDS = (
    "password",
    "passw0rd",
    "admin",
    "administrator",
    "fightcam",
    "raspberry",
    "changeme",
    "letmein",
)
_SEQUENCES = "01234567890 abcdefghijklmnopqrstuvwxyz qwertyuiop qwertzuiop azertyuiop asdfghjkl"


def is_weak(password: str) -> bool:
    """Whether it is short, monotonous, or a well-known word or row of keys with a few digits after it."""
    word = re.sub(r"(?<=[a-z])[\d\W]{1,4}$", "", password.lower())
    is_known = word in _COMMON_WORDS or (len(word) > 3 and (word in _SEQUENCES or word[::-1] in _SEQUENCES))
    return len(password) < _MIN_LENGTH or len(set(password)) < _MIN_DIFFERENT or is_known


class WebConfig(SectionWithPassword):
    """The page for aiming, tuning and reviewing."""

    variable = "FIGHTCAM_WEB_PASSWORD"

    host: Host = Field(
        default="0.0.0.0", description="The address to listen on; 127.0.0.1 behind a TLS proxy."
    )
    port: Integer = Field(default=8080, ge=1, le=65535, description="The port for plain HTTP.")
    tls: bool = Field(
        default=True,
        description="Serve HTTPS, with the device's own certificate. Plain HTTP then only redirects, "
        "except for callers on this computer.",
    )
    tls_port: Integer = Field(default=8443, ge=1, le=65535, description="The port for HTTPS.")
    password: SecretStr | None = password_field("No password, no web page.", variable)
    staff_password: SecretStr | None = Field(
        default=None, description="A second password, which may only watch, acknowledge, snooze and mark."
    )
    url: str | None = Field(
        default=None,
        pattern=r"^https?://[^\s#?@]+$",
        description="Where a phone finds the page, for links in messages. By default, this device's address.",
        examples=["https://front-door.local/"],
    )

    @model_validator(mode="after")
    def _passwords_differ(self) -> Self:
        if self.staff_password and self.password in (None, self.staff_password):
            raise ValueError(
                "staff_password needs a password for the owner beside it, and the two must differ"
            )
        if self.tls and self.tls_port == self.port and "tls_port" in self.model_fields_set:
            raise ValueError("port and tls_port must differ")
        return self

    @property
    def weak_passwords(self) -> dict[str, SecretStr]:
        """Those that are easy to guess, by their keys."""
        passwords = {"password": self.password, "staff_password": self.staff_password}
        return {key: one for key, one in passwords.items() if one and is_weak(one.get_secret_value())}

    @property
    def is_local(self) -> bool:
        """Whether only this computer can reach the page."""
        return self.host in ("localhost", "::1") or self.host.startswith("127.")
