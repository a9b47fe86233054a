"""The kinds of value that the YAML file holds, and the base of every section."""

import hashlib
import os
import re
import socket
import uuid
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

_MAX_SECRET_BYTES = 4096
_IDENTITY_FILES = (Path("/proc/device-tree/serial-number"), Path("/etc/machine-id"))


def device_id() -> str:
    """Ten characters that differ between boards, even when their cards are copies of each other."""
    identities = (path.read_bytes().strip() for path in _IDENTITY_FILES if os.access(path, os.R_OK))
    identity = next(filter(None, identities), None) or f"{socket.gethostname()}{uuid.getnode()}".encode()
    return hashlib.sha256(b"fightcam" + identity).hexdigest()[:10]


def beside_config(path: Path, info: ValidationInfo) -> Path:
    """Resolves a relative path from the YAML file's folder, which the loader passes as context `folder`."""
    if "\0" in str(path):
        raise ValueError("a path cannot hold a null character")
    return Path((info.context or {}).get("folder", "")) / os.path.expanduser(path)  # noqa: PTH111


def _not_blank(value: Any) -> Any:
    if isinstance(value, str) and not value.strip():
        raise ValueError("must not be empty")
    return value


def _not_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _has_area(corners: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    x0, y0 = corners[0]
    if all((x1 - x0) * (y2 - y0) == (x2 - x0) * (y1 - y0) for x1, y1 in corners for x2, y2 in corners):
        raise ValueError("the corners lie on one line, so the polygon covers nothing")
    return corners


def _host(value: str) -> str:
    is_name = re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?", value)
    is_ipv6 = value.count(":") >= 2 and re.fullmatch(r"[0-9a-fA-F:.]+(%\w+)?", value)
    if not (is_name or is_ipv6):
        raise ValueError("must be a host name or an address alone, without a scheme, a password or a port")
    return value


def _fits_a_topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError("must be 1 to 64 letters (a to z), digits, - or _, such as front-door")
    return name


CameraName = Annotated[str, AfterValidator(_fits_a_topic)]
Integer = Annotated[int, BeforeValidator(_not_bool)]
Number = Annotated[float, BeforeValidator(_not_bool)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_bool)]
Corners = Annotated[
    tuple[tuple[Fraction, Fraction], ...], Field(min_length=3, max_length=64), AfterValidator(_has_area)
]
FilePath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(beside_config)]
Host = Annotated[str, AfterValidator(_host)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, value: Any) -> Any:
        """A section whose keys are all commented out arrives as null."""
        return {} if value is None else value


def _read_secret(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > _MAX_SECRET_BYTES:
            raise ValueError(f"{path} is missing, or is not a file of at most {_MAX_SECRET_BYTES} bytes")
        secret = path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text") from None
    if not secret:
        raise ValueError(f"{path} is empty")
    return secret


def password_field(description: str, variable: str) -> Any:
    """The `password` key of a section, whose description also names its other sources."""
    description += f" It may instead come from password_file or the environment variable {variable}."
    return Field(None, validate_default=True, description=description)


class SectionWithPassword(Section):
    """A section whose `password` comes from its key, a file, or the environment variable `variable`."""

    variable: ClassVar[str]

    password_file: FilePath | None = Field(
        default=None, description="A file that holds the password.", examples=["/etc/fightcam/secret.txt"]
    )
    password: SecretStr | None = Field(default=None, validate_default=True)

    @field_validator("password_file")
    @classmethod
    def _readable(cls, path: Path | None) -> Path | None:
        if path is not None:
            _read_secret(path)
        return path

    @field_validator("password")
    @classmethod
    def _from_file_or_environment(cls, password: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        path = info.data.get("password_file")
        if password and path:
            raise ValueError("set password or password_file, not both")
        if password:
            return password
        secret = _read_secret(path) if path else os.environ.get(cls.variable)
        return SecretStr(secret) if secret else None
