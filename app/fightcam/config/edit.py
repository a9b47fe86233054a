"""Saves what the page can tune into the YAML file, and changes nothing else in it."""

import codecs
import hashlib
import re
import threading
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError
from ruamel.yaml.error import YAMLError

from fightcam.config.fields import Corners, Number, Section
from fightcam.config.loader import BLIND_ZONE, ConfigError, parse_config, read_config_text
from fightcam.config.mistakes import explain, key_name
from fightcam.config.schema import Config
from fightcam.config.splice import Patch, apply_patch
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


def save_tuning(path: Path, values: Any, revision: str) -> Tuning:
    """`revision` is that of the settings that the user started from. Raises ConfigError for a bad file."""
    with _saving:
        typed = read_config_text(path)
        config = parse_config(typed, path, strict=False)
        before = Tuning.of(config)
        if before.revision != revision:
            raise EditConflictError("these settings have been changed elsewhere since you loaded them")
        try:
            after = Tuning.model_validate(values)
            wanted = after.applied_to(config)
        except ValidationError as failure:
            error = failure.errors()[0]
            raise EditError(f"{key_name(error['loc']) or 'settings'}: {explain(error)}") from None
        if blind := Site(after.zones, after.ignore).blind_zones():
            raise EditError(f"the zone {blind[0]!r} {BLIND_ZONE}")
        if after != before:
            _write(path, typed, _edited(typed, _patch(before, after), path, wanted))
        return after


def _patch(before: Tuning, after: Tuning) -> Patch:
    names = [*after.zones, *before.zones]
    zones = {name: after.zones.get(name) for name in names if after.zones.get(name) != before.zones.get(name)}
    detection: dict[str, Any] = {}
    if after.threshold != before.threshold:
        detection["threshold"] = after.threshold
    if zones:
        detection["zones"] = zones if after.zones else None
    if after.ignore != before.ignore:
        detection["ignore"] = after.ignore or None
    privacy = {"masks": after.masks or None} if after.masks != before.masks else {}
    return {name: keys for name, keys in (("detection", detection), ("privacy", privacy)) if keys}


def _edited(typed: str, patch: Patch, path: Path, wanted: Config) -> str:
    """The new text is read back as the camera would read it, so a wrong splice is never saved."""
    try:
        text = apply_patch(re.sub(r"\r\n?", "\n", typed), patch)
        if parse_config(text, path) == wanted:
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
