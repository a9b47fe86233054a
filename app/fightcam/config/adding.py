"""Adds a network camera to the YAML file, and changes nothing else in it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from fightcam.config.cut_off import ConfigRevision
from fightcam.config.edit import EditError, editing
from fightcam.config.fields import CameraName
from fightcam.config.mistakes import explain, key_name
from fightcam.config.schema import MAX_CAMERAS, Config
from fightcam.config.sections.camera import NETWORK, CameraConfig
from fightcam.config.splice import NOTHING

_OF_ONE_VIEW = {
    "camera": ("main_stream", "username", "password", "certificate", "rotation"),
    "detection": ("zones", "ignore"),
    "privacy": ("masks",),
}
"""The keys that a new camera must not inherit from the top of the file."""


class Streams(BaseModel):
    """Where a network camera's pictures come from."""

    source: str
    main_stream: str | None = None
    username: str | None = None
    password: str | None = None

    @field_validator("source")
    @classmethod
    def _on_the_network(cls, source: str) -> str:
        if not source.startswith(NETWORK):
            raise ValueError(f"must start with {', '.join(NETWORK)}")
        return source

    def typed(self) -> dict[str, str]:
        """The keys of a `camera` section. Raises EditError for what the file could not hold."""
        keys = {key: text for key in Streams.model_fields if (text := getattr(self, key))}
        if not all(text.isprintable() for text in keys.values()):
            raise EditError("the address or the login holds a line break or an invisible character")
        return keys

    def config(self) -> CameraConfig:
        try:
            return CameraConfig.model_validate(self.typed())
        except ValidationError as failure:
            error = failure.errors()[0]
            raise EditError(f"{key_name(error['loc'])}: {explain(error)}") from None


class NewCamera(Streams):
    name: CameraName


def add_camera(
    path: Path, new: NewCamera, has_pi_camera: Callable[[], bool], in_force: ConfigRevision | None = None
) -> None:
    """Lists a camera under `cameras`. Raises FightcamError, and then leaves the file as it is.

    A file's only camera is listed before it, unless it names no source and there is no Pi camera either.
    """
    new.config()
    with editing(path, in_force) as file:
        old = file.config
        is_first = not (old.cameras or "source" in old.camera.model_fields_set or has_pi_camera())
        others = {} if is_first else old.all_cameras
        if any(_plain(name) == _plain(new.name) for name in others):
            raise EditError(f"there is a camera named {new.name} already")
        if len(others) >= MAX_CAMERAS:
            raise EditError(f"one computer takes at most {MAX_CAMERAS} cameras")
        entry = _not_inherited(old)
        entry["camera"] = new.typed() | {
            key: reset for key, reset in entry.get("camera", {}).items() if not getattr(new, key, None)
        }
        listed = {} if old.cameras else dict.fromkeys(others, NOTHING)

        def is_right(config: Config) -> bool:
            added = config.cameras[new.name].camera
            is_kept = all(config.cameras[name] == one for name, one in others.items())
            return is_kept and (added.source, added.password) == (new.source, new.config().password)

        file.save({"cameras": listed | {new.name: {"camera": entry.pop("camera")} | entry}}, is_right)


def _plain(name: str) -> str:
    return name.lower().replace("-", "_")


def _not_inherited(top: Config) -> dict[str, dict[str, Any]]:
    """For each key of one view that is set at the top: the value that unsets it."""
    resets = {
        section: {
            key: 0 if key == "rotation" else NOTHING for key in keys if getattr(getattr(top, section), key)
        }
        for section, keys in _OF_ONE_VIEW.items()
    }
    return {section: keys for section, keys in resets.items() if keys}
