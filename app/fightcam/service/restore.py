"""Checks a backup, and puts its files in their places."""

import fcntl
import hashlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from fightcam.errors import FightcamError
from fightcam.evidence.disks import Folder
from fightcam.evidence.spool import SPOOL_FILE
from fightcam.evidence.store_format import STORE_VERSION
from fightcam.files import sha256_of
from fightcam.service import control
from fightcam.service.backup import BACKUP_VERSION, EVENTS, MANIFEST, SETTINGS, Manifest, Versioned
from fightcam.service.config_file import last_good_path

_MAX_MANIFEST_BYTES = 64_000_000
_STORE_VERSION_AT = slice(60, 64)  # in an SQLite file's header
_STOP = "Stop fightcam first: sudo systemctl stop fightcam"


class Restore:
    """A backup that has proved whole, for the YAML file at `path`. It raises FightcamError or OSError."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._path = path.absolute()
        try:
            self._archive = zipfile.ZipFile(file)
            self.manifest = self._checked_manifest()
        except (zipfile.BadZipFile, zlib.error, KeyError, ValidationError, EOFError, RuntimeError) as error:
            raise FightcamError("it is not a fightcam backup, or it is damaged or cut short") from error
        places = {name: self._target(entry.place) for name, entry in self.manifest.entries.items()}
        self._changes = {
            name: place
            for name, place in places.items()
            if not (place.is_file() and sha256_of(place) == self.manifest.entries[name].sha256)
        }

    @property
    def replaced(self) -> list[Path]:
        """The files that are there, and differ from the backup's."""
        return [place for place in self._changes.values() if place.exists()]

    def apply(self) -> None:
        """Unpacks all files before any takes its place. One that is replaced stays beside it, as NAME.old."""
        with self._locked(), ExitStack() as cleanup:
            if any(name.startswith("media/") for name in self._changes):
                Folder(self._target(self.manifest.media), "evidence.path").check()
            unpacked = {name: cleanup.enter_context(self._unpacked(name)) for name in self._changes}
            os.sync()
            if EVENTS in unpacked:  # these belong to the store that goes
                for leftover in ("events.db-journal", SPOOL_FILE):
                    _set_aside(self._changes[EVENTS].with_name(leftover))
            if SETTINGS in unpacked:
                _set_aside(last_good_path(self._path))
            for name in sorted(unpacked, key=lambda name: name == SETTINGS):  # the settings name the rest
                _set_aside(self._changes[name])
                unpacked[name].replace(self._changes[name])
            os.sync()

    def _target(self, place: str | None) -> Path:
        return self._path if place is None else self._path.parent / place

    def _checked_manifest(self) -> Manifest:
        with self._archive.open(MANIFEST) as file:
            content = file.read(_MAX_MANIFEST_BYTES)
        is_newer = Versioned.model_validate_json(content).version > BACKUP_VERSION
        if not is_newer and EVENTS in self._archive.namelist():
            with self._archive.open(EVENTS) as file:
                is_newer = int.from_bytes(file.read(100)[_STORE_VERSION_AT]) > STORE_VERSION
        if is_newer:
            raise FightcamError("it is from a newer fightcam; upgrade this one first")
        manifest = Manifest.model_validate_json(content)
        for name in {SETTINGS, *manifest.entries}:
            with self._archive.open(name) as file:
                digest = hashlib.sha256()
                while chunk := file.read(1 << 20):
                    digest.update(chunk)
            if digest.hexdigest() != manifest.entries[name].sha256:
                raise FightcamError(f"{name} in it has been changed since it was made")
        return manifest

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Keeps a camera from running with the YAML file or the storage folder."""
        storage = self._target(self.manifest.storage)
        try:
            claim = control.claim(str(self._path.resolve()), "")
        except FightcamError:
            raise FightcamError(f"a camera is running with {self._path}. {_STOP}") from None
        with claim:
            Folder(storage, "storage.path").check()
            with (storage / "lock").open("ab") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise FightcamError(f"a camera is running with {storage}. {_STOP}") from None
                yield

    @contextmanager
    def _unpacked(self, name: str) -> Iterator[Path]:
        place = self._changes[name]
        place.parent.mkdir(0o750, parents=True, exist_ok=True)
        (partial := place.with_name(f".{place.name}.restoring")).unlink(missing_ok=True)
        try:
            descriptor = os.open(
                partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, self.manifest.entries[name].mode & 0o660
            )
            with os.fdopen(descriptor, "wb") as target, self._archive.open(name) as source:
                shutil.copyfileobj(source, target)
            yield partial
        finally:
            partial.unlink(missing_ok=True)


def _set_aside(path: Path) -> None:
    if path.exists():
        path.replace(path.with_name(f"{path.name}.old"))
