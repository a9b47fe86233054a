"""Saves changes, such as what the page can tune, into the YAML file, and changes nothing else in it."""

import codecs
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml.error import YAMLError

from fightcam.config.conflicts import blind_settings
from fightcam.config.cut_off import ConfigRevision, why_cut_off
from fightcam.config.loader import ConfigError, parse_config, read_config_text
from fightcam.config.mistakes import explain, key_name
from fightcam.config.schema import Config
from fightcam.config.splice import NOTHING, Patch, apply_patch, rename_keys
from fightcam.config.tuning import Tuning
from fightcam.errors import FightcamError
from fightcam.files import write_atomically

_saving = threading.Lock()


class EditError(FightcamError):
    """The change was not saved, and the file is as it was."""


class EditConflictError(EditError):
    """Someone else changed the same settings first."""

    def __init__(self, message: str, theirs: Tuning) -> None:
        super().__init__(message)
        self.theirs = theirs


class Edit(BaseModel):
    base: dict[str, Any]
    """The settings that the owner started from."""

    values: dict[str, Any]
    renames: dict[str, str] = {}
    """Renamed zones, from the old name to the new."""

    replaces: dict[str, Any] | None = None
    """The settings in the file, as the owner saw them and agreed to save over their clashing changes."""

    sets_threshold: bool = False
    """Whether the owner has chosen the threshold, even if it is the one in the file."""


@dataclass(frozen=True, slots=True)
class OpenFile:
    path: Path
    typed: str
    config: Config

    def save(self, patch: Patch, is_right: Callable[[Config], bool], text: str | None = None) -> None:
        """Patches the file, or this `text` for it. It is first read back, so no wrong splice is saved."""
        try:
            text = apply_patch(text or self.text, patch)
            is_safe = is_right(parse_config(text, self.path, strict=False))
        except (ConfigError, YAMLError, LookupError, ValueError):
            is_safe = False
        if not (is_safe and text is not None):
            raise EditError(
                f"{self.path.name} cannot be edited safely from here, most likely because these settings use "
                "YAML anchors (& and *); write them out in full, or edit the file by hand"
            )
        _write(self.path, self.typed, text)

    @property
    def text(self) -> str:
        """With plain line ends."""
        return re.sub(r"\r\n?", "\n", self.typed)


@contextmanager
def editing(path: Path, in_force: ConfigRevision | None) -> Iterator[OpenFile]:
    """The file as it is now, for one edit at a time. Raises FightcamError if it is bad, or cut off."""
    with _saving:
        typed = read_config_text(path)
        config = parse_config(typed, path, strict=False)
        if in_force and (reason := why_cut_off(in_force, ConfigRevision(typed, config))):
            raise EditError(f"{path.name} {reason}")
        yield OpenFile(path, typed, config)


def save_tuning(
    path: Path, edit: Edit, camera: str | None = None, in_force: ConfigRevision | None = None
) -> Tuning:
    """Writes an edit into the file, keeping others' changes. Raises ConfigError for a bad file."""
    with editing(path, in_force) as file:
        config = file.config
        own = config.of_camera(camera if config.cameras else None)
        before = Tuning.of(own)
        try:
            after, clashes = Tuning.model_validate(edit.values).merged(
                Tuning.model_validate(edit.base), before
            )
            wanted = after.applied_to(own)
        except ValidationError as failure:
            error = failure.errors()[0]
            raise EditError(f"{key_name(error['loc']) or 'settings'}: {explain(error)}") from None
        if clashes and edit.replaces != before.model_dump(mode="json"):
            raise EditConflictError(
                f"{' and '.join(clashes)} has been changed elsewhere since you loaded it", before
            )
        if blind := next(blind_settings(wanted.model_copy(update={"cameras": {}})), None):
            raise EditError(f"{key_name(blind[0])} {blind[1]}")
        if after != before:
            place = ("cameras", own.name) if config.cameras else ()
            defaults = Tuning.of(config if config.cameras else Config())
            renames = _possible(edit.renames, before, after) if before.zones != defaults.zones else {}
            zones = {renames.get(name, name): corners for name, corners in before.zones.items()}
            patch = _patch(before.model_copy(update={"zones": zones}), after, defaults)
            if config.cameras:
                patch = {"cameras": {own.name: patch}} if patch else {}
                wanted = config.model_copy(update={"cameras": config.cameras | {own.name: wanted}})
            text = rename_keys(file.text, (*place, "detection", "zones"), renames)
            file.save(patch, lambda saved: saved == wanted, text)
        return after


def _possible(renames: dict[str, str], before: Tuning, after: Tuning) -> dict[str, str]:
    """The renames that can be made in place: none, if two zones would share a name for a moment."""
    renames = {old: new for old, new in renames.items() if old in before.zones and new in after.zones}
    return renames if len({renames.get(name, name) for name in before.zones}) == len(before.zones) else {}


def _patch(before: Tuning, after: Tuning, defaults: Tuning) -> Patch:
    """The YAML patch from `before` to `after`. Defaults are removed; other empty values are spelt out."""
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


def _write(path: Path, typed: str, text: str) -> None:
    line_end = re.search(r"\r\n?|\n", typed)
    content = text.replace("\n", line_end[0] if line_end else "\n").encode()
    try:
        bom = codecs.BOM_UTF8 if path.read_bytes().startswith(codecs.BOM_UTF8) else b""
        if read_config_text(path) != typed:
            raise EditError("the file was being edited at the same moment; save again")
        write_atomically(path, bom + content)
    except OSError as error:
        raise EditError(f"cannot write {path}: {error.strerror}; its folder must be writable too") from error
