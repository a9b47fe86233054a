"""Saves what the page can tune into the YAML file, and changes nothing else in it."""

import codecs
import hashlib
import re
import threading
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError
from ruamel.yaml.error import YAMLError

from fightcam.config.conflicts import BLIND_ZONE
from fightcam.config.fields import Corners, Number, Section
from fightcam.config.loader import ConfigError, parse_config, read_config_text
from fightcam.config.mistakes import explain, key_name
from fightcam.config.schema import Config
from fightcam.config.splice import NOTHING, Patch, apply_patch
from fightcam.detection.zones import Site
from fightcam.errors import FightcamError
from fightcam.files import write_atomically

_saving = threading.Lock()


class EditError(FightcamError):
    """The change was not saved, and the file is as it was."""


class EditConflictError(EditError):
    """Someone else changed the same settings first."""


class Tuning(Section):
    """The settings that the page edits. Their limits are the schema's, checked on saving."""

    threshold: Number | None = Field()
    zones: dict[str, Corners]
    ignore: tuple[Corners, ...]
    masks: tuple[Corners, ...]

    @classmethod
    def of(cls, config: Config) -> Self:
        detection = config.detection
        return cls(
            threshold=detection.threshold,
            zones=detection.zones,
            ignore=detection.ignore,
            masks=config.privacy.masks,
        )

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def applied_to(self, config: Config) -> Config:
        """Raises ValidationError for what the schema refuses."""
        changes = self.model_dump(exclude={"masks"})
        detection = config.detection.model_validate(config.detection.model_dump() | changes)
        privacy = config.privacy.model_validate(config.privacy.model_dump() | {"masks": self.masks})
        return config.model_copy(update={"detection": detection, "privacy": privacy})


def save_tuning(path: Path, values: Any, revision: str, camera: str | None = None) -> Tuning:
    """`revision` is that of the settings that the user started from. Raises ConfigError for a bad file."""
    with _saving:
        typed = read_config_text(path)
        config = parse_config(typed, path, strict=False)
        own = config.of_camera(camera if config.cameras else None)
        before = Tuning.of(own)
        if before.revision != revision:
            raise EditConflictError("these settings have been changed elsewhere since you loaded them")
        try:
            after = Tuning.model_validate(values)
            wanted = after.applied_to(own)
        except ValidationError as failure:
            error = failure.errors()[0]
            raise EditError(f"{key_name(error['loc']) or 'settings'}: {explain(error)}") from None
        if blind := Site(after.zones, after.ignore).blind_zones():
            raise EditError(f"the zone {blind[0]!r} {BLIND_ZONE}")
        if after != before:
            if config.cameras:
                patch: Patch = {"cameras": {own.name: _patch(before, after, Tuning.of(config))}}
                wanted = config.model_copy(update={"cameras": config.cameras | {own.name: wanted}})
            else:
                patch = _patch(before, after, Tuning.of(Config()))
            _write(path, typed, _edited(typed, patch, path, wanted))
        return after


def _patch(before: Tuning, after: Tuning, defaults: Tuning) -> Patch:
    """A value that is the default is removed, so an empty one must be spelt out where it is not."""
    patch: dict[str, dict[str, Any]] = {}
    for key in Tuning.model_fields:
        old, new, default = (getattr(tuning, key) for tuning in (before, after, defaults))
        if new == old:
            continue
        if new == default or not new:
            new = None if new == default else NOTHING
        elif key == "zones":
            kept = {} if old == default else old  # inherited zones are not in the camera's own text
            new = {
                name: new.get(name) for name in (*new, *old) if name not in new or new[name] != kept.get(name)
            }
        patch.setdefault("privacy" if key == "masks" else "detection", {})[key] = new
    return patch


def _edited(typed: str, patch: Patch, path: Path, wanted: Config) -> str:
    """The new text is read back as the camera would read it, so a wrong splice is never saved."""
    try:
        text = apply_patch(re.sub(r"\r\n?", "\n", typed), patch)
        if parse_config(text, path, strict=False) == wanted:
            return text
    except (ConfigError, YAMLError, IndexError, ValueError):
        pass
    raise EditError(
        f"{path.name} cannot be edited safely from here, most likely because these settings use YAML "
        "anchors (& and *); write them out in full, or edit the file by hand"
    )


def _write(path: Path, typed: str, text: str) -> None:
    line_end = re.search(r"\r\n?|\n", typed)
    content = text.replace("\n", line_end[0] if line_end else "\n").encode()
    try:
        bom = codecs.BOM_UTF8 if path.read_bytes().startswith(codecs.BOM_UTF8) else b""
        if read_config_text(path) != typed:
            raise EditConflictError("the file was being edited at the same moment")
        write_atomically(path, bom + content)
    except OSError as error:
        raise EditError(f"cannot write {path}: {error.strerror}; its folder must be writable too") from error
