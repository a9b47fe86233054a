"""A backup: one ZIP file with the settings, the files that they name, the events and perhaps the clips."""

import hashlib
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from fightcam.camera.saved_commands import COMMANDS_FILE
from fightcam.config.cut_off import ConfigRevision
from fightcam.config.schema import Config
from fightcam.evidence.store import EventStore
from fightcam.evidence.zip_stream import zipped
from fightcam.files import chunks_in, chunks_of
from fightcam.service.config_file import named_files
from fightcam.sources.trust import CERTIFICATES

BACKUP_VERSION = 1
MANIFEST, SETTINGS, EVENTS = "manifest.json", "fightcam.yaml", "storage/events.db"
CERTIFICATE_FILE = "tls.pem"
"""The page's certificate and then its key, in storage.path."""


class Versioned(BaseModel):
    format: Literal["fightcam backup"] = "fightcam backup"
    version: int


class Entry(BaseModel):
    place: str | None
    """Where the file goes: absolute, or from the YAML file's folder. None for the YAML file itself."""

    sha256: str
    mode: int


class Manifest(Versioned):
    fightcam: str
    storage: str
    """storage.path, written as a `place` is."""

    media: str
    entries: dict[str, Entry] = {}


def backup_chunks(path: Path, settings: ConfigRevision, with_clips: bool) -> Iterator[bytes]:
    """The bytes of a backup of the camera whose YAML file is `path`. That camera may be running."""
    return zipped(_Backup(path, settings).files(with_clips))


class _Backup:
    def __init__(self, path: Path, settings: ConfigRevision) -> None:
        self._folder, (self._text, self._config) = path.absolute().parent, settings
        storage, media = self._place(self._config.storage.path), self._place(self._config.media_path)
        self._manifest = Manifest(
            version=BACKUP_VERSION, fightcam=version("fightcam"), storage=storage, media=media
        )

    def files(self, with_clips: bool) -> Iterator[tuple[str, Iterable[bytes]]]:
        storage, store = self._config.storage.path, EventStore.of(self._config)
        yield self._entry(SETTINGS, None, [self._text.encode()])
        for index, file in enumerate(sorted(_named(self._config))):
            yield self._entry(f"files/{index}", self._place(file), chunks_of(file))
        if store.database.exists:
            yield self._entry(EVENTS, f"{self._manifest.storage}/events.db", _copy_of_events(store), 0o640)
        for file in (storage / COMMANDS_FILE, storage / CERTIFICATE_FILE, *storage.glob(f"{CERTIFICATES}/*")):
            if file.is_file():
                part = file.relative_to(storage)
                yield self._entry(f"storage/{part}", f"{self._manifest.storage}/{part}", [file.read_bytes()])
        for name, file in sorted(_media(store).items()) if with_clips else ():
            with suppress(FileNotFoundError), file.open("rb") as opened:  # it may expire meanwhile
                chunks, mode = chunks_in(opened), file.stat().st_mode & 0o640
                yield self._entry(f"media/{name}", f"{self._manifest.media}/{name}", chunks, mode)
        yield MANIFEST, [self._manifest.model_dump_json(indent=1).encode()]

    def _place(self, file: Path) -> str:
        """A path as the YAML file has it: from its own folder, or absolute."""
        if not file.is_relative_to(self._folder) or f"{self._folder}/" in self._text:
            return str(file)
        return str(file.relative_to(self._folder))

    def _entry(
        self, name: str, place: str | None, chunks: Iterable[bytes], mode: int = 0o600
    ) -> tuple[str, Iterator[bytes]]:
        def noted() -> Iterator[bytes]:
            digest = hashlib.sha256()
            for chunk in chunks:
                digest.update(chunk)
                yield chunk
            self._manifest.entries[name] = Entry(place=place, sha256=digest.hexdigest(), mode=mode)

        return name, noted()


def _named(config: Config) -> set[Path]:
    authorities = {one.mqtt.ca_file for one in config.all_cameras.values() if one.mqtt.ca_file}
    return named_files(config) | authorities


def _media(store: EventStore) -> dict[str, Path]:
    """The snapshots and clips that the store lists, by name."""
    found = (store.find_media(event_id, suffix) for event_id in store.ages() for suffix in (".jpg", ".mp4"))
    return {file.name: file for file in found if file}


def _copy_of_events(store: EventStore) -> Iterator[bytes]:
    """events.db at one moment, without the messages that wait: they would be stale when it is restored."""
    with tempfile.NamedTemporaryFile(dir=store.path.parent, prefix=".backup-") as named:
        with store.database.transaction() as db, closing(sqlite3.connect(named.name)) as copy:
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            db.backup(copy)
            copy.executescript("DELETE FROM outbox")
        file = Path(named.name).open("rb")  # noqa: SIM115 (it goes on without a name, so a kill leaves nothing)
    with file:
        yield from chunks_in(file)
