"""The SQLite file of events, and of the messages that the broker has yet to confirm."""

import json
import logging
import re
import sqlite3
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from fightcam.config.schema import Config
from fightcam.errors import OutputError
from fightcam.events import ID_PATTERN, Event, ScoreCurve
from fightcam.evidence.spool import Entry
from fightcam.evidence.store_format import STORE_VERSION, upgrade, version_of

log = logging.getLogger(__name__)

T = TypeVar("T")
Label = Literal["fight", "false_alarm"]

_LONGEST_CREDIBLE_GAP_S = 7 * 86400
_PAGE = 500
_COLUMNS = "number, started, ended, label, start_s, alert_s, clip_start_s, {acknowledged}"


class StoreBusy(OutputError):
    """Another program has locked the file."""


class Lapse(NamedTuple):
    """The time that has passed since the store was last told."""

    running_s: float
    synced_wall_s: float | None


@dataclass(frozen=True, slots=True)
class StoredEvent:
    number: int
    """Rises with every event, whatever the wall clock does."""

    start: Event
    end: Event | None
    label: Label | None
    snapshot: Path | None
    clip: Path | None
    clip_start_s: float | None
    clip_alert_s: float | None
    """Where in the clip the fight begins, and where the alert was raised."""

    acknowledged: datetime | None

    @property
    def id(self) -> str:
        return self.start.id

    @property
    def latest(self) -> Event:
        """It has the highest score, and that moment's box and zone."""
        return self.end or self.start


class EventStore:
    """Safe from any thread or process: each call is one transaction on a connection of its own.

    Until the camera has made the file, the store is empty. Failures raise OutputError. A damaged row is
    logged and passed over.
    """

    def __init__(self, folder: Path, media: Path, patience_s: float = 10.0) -> None:
        self.path = folder / "events.db"
        self.media = media
        self._patience_s = patience_s

    @classmethod
    def of(cls, config: Config) -> "EventStore":
        return cls(config.storage.path, config.media_path)

    @property
    def exists(self) -> bool:
        with self._errors():
            return self.path.exists() and self.path.stat().st_size > 0

    def oldest_first(self, last: int | None = None) -> Iterator[StoredEvent]:
        """A page at a time, so that neither memory grows nor a slow reader keeps the file locked."""
        query = "SELECT min(number), max(number) FROM (SELECT number FROM events ORDER BY 1 DESC LIMIT ?)"
        first, newest = next(iter(self._read(query, -1 if last is None else last)), (None, None))
        while first is not None and first <= newest:
            query = f"SELECT {_COLUMNS} FROM events WHERE number >= ? ORDER BY number LIMIT ?"
            rows = self._read(query, first, _PAGE)
            yield from self._whole(rows, self._event)
            first = rows[-1][0] + 1 if rows else None

    def recent(self, limit: int | None = 50, before: int | None = None) -> list[StoredEvent]:
        """Newest first. For the next page, pass the last one's `number` as `before`."""
        return self._select("?1 IS NULL OR number < ?1", before, -1 if limit is None else limit)

    def marked(self) -> list[StoredEvent]:
        return self._select("label IS NOT ?1", None, -1)

    def get(self, event_id: str) -> StoredEvent | None:
        return next(iter(self._select("id = ?1", event_id, 1)), None)

    def trace(self, event_id: str) -> ScoreCurve:
        rows = self._read("SELECT number, trace FROM events WHERE id = ?", event_id)
        traces = self._whole(rows, lambda _, text: [(time_s, score) for time_s, score in json.loads(text)])
        return traces[0] if traces else []

    def mark(self, event_id: str, label: Label | None) -> bool:
        """False if there is no such event."""
        if self.get(event_id) is None:
            return False
        with self._transaction() as db:
            db.execute("UPDATE events SET label = ? WHERE id = ?", (label, event_id))
        self.protect_media(event_id, label == "fight")
        return True

    def protect_media(self, event_id: str, protected: bool) -> None:
        """Files of a fight are read-only, so that the mark outlasts a lost events.db."""
        for path in (self.media_file(event_id, ".mp4"), self.media_file(event_id, ".jpg")):
            with suppress(OSError):  # it is not there, or its file system has no modes
                mode = path.lstat().st_mode
                if stat.S_ISREG(mode):
                    path.chmod(mode & ~0o222 if protected else mode | 0o200)

    def media_file(self, event_id: str, suffix: Literal[".jpg", ".mp4", ".part"]) -> Path:
        if not re.fullmatch(ID_PATTERN, event_id):
            raise OutputError(f"{self.path} holds an id that fightcam did not make.")
        return self.media / (event_id + suffix)

    def delete_media(self, event_id: str) -> None:
        self.media_file(event_id, ".mp4").unlink(missing_ok=True)
        self.media_file(event_id, ".jpg").unlink(missing_ok=True)

    def ages(self) -> dict[str, tuple[float, Label | None]]:
        """For each id, oldest first: its age in seconds, and its mark."""
        query = "SELECT id, elapsed_s - stored_at_s, label FROM events, age ORDER BY number"
        return {event_id: (age_s, label) for event_id, age_s, label in self._read(query)}

    def waiting(self) -> list[Event]:
        return self._whole(self._read("SELECT number, event FROM outbox ORDER BY number"), _parsed)

    # Only the running camera calls the rest.

    def open(self, outbox_size: Callable[[Event], int], keep_open: Collection[str] = ()) -> list[Event]:
        """Makes or upgrades the file. Ends the fights that a crash left open, and returns those ends."""
        with self._errors():
            self.path.touch(0o640)
        with self._transaction() as db:
            upgrade(db)
            rows = db.execute("SELECT number, started FROM events WHERE ended IS NULL ORDER BY number")
            ends = [
                one.interrupted() for one in self._whole(rows.fetchall(), _parsed) if one.id not in keep_open
            ]
            for end in ends:
                db.execute("UPDATE events SET ended = ? WHERE id = ?", (end.model_dump_json(), end.id))
                _enqueue(db, end, outbox_size(end))
        return ends

    def add(self, entry: Entry, outbox_size: int, lapse: Lapse) -> None:
        """One transaction, so that every stored event is either in the outbox or delivered."""
        event, trace = entry.event, json.dumps(entry.trace, separators=(",", ":"))
        with self._transaction() as db:
            _grow_older(db, lapse)
            if event.event_type == "fight_start":
                db.execute(
                    "INSERT OR IGNORE INTO events (id, started, stored_at_s, start_s, alert_s, trace) "
                    "SELECT ?, ?, elapsed_s, ?, ?, ? FROM age",
                    (event.id, event.model_dump_json(), entry.start_s, entry.alert_s, trace),
                )
            else:
                values = (event.model_dump_json(), trace, event.id)
                db.execute("UPDATE events SET ended = ?, trace = ? WHERE id = ? AND ended IS NULL", values)
            _enqueue(db, event, 0 if entry.sent else outbox_size)

    def delivered(self, event: Event) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM outbox WHERE id = ? AND event_type = ?", (event.id, event.event_type))

    def acknowledge(self, event_id: str, time: datetime) -> None:
        with self._transaction() as db:
            db.execute("UPDATE events SET acknowledged = ? WHERE id = ?", (time.isoformat(), event_id))

    def set_clip_start(self, event_id: str, time_s: float) -> None:
        with self._transaction() as db:
            db.execute("UPDATE events SET clip_start_s = ? WHERE id = ?", (time_s, event_id))

    def prune(self, max_events: int) -> None:
        """Events marked as fights neither count nor go."""
        with self._transaction() as db:
            surplus = db.execute(
                "SELECT id FROM events WHERE label IS NOT 'fight' ORDER BY "
                "ended IS NULL OR number = (SELECT max(number) FROM events) DESC, "
                "label IS NOT NULL DESC, number DESC "
                "LIMIT -1 OFFSET ?",
                (max_events,),
            ).fetchall()
            for (event_id,) in surplus:
                with suppress(OSError, OutputError):  # a failed disk for clips must not stop the list
                    self.delete_media(event_id)
            db.executemany("DELETE FROM events WHERE id = ?", surplus)

    def grow_older(self, lapse: Lapse) -> None:
        with self._transaction() as db:
            _grow_older(db, lapse)

    def _select(self, condition: str, value: object, limit: int) -> list[StoredEvent]:
        query = f"SELECT {_COLUMNS} FROM events WHERE {condition} ORDER BY number DESC LIMIT ?2"
        return self._whole(self._read(query, value, limit), self._event)

    def _event(
        self,
        number: int,
        started: str,
        ended: str | None,
        label: Label | None,
        start_s: float,
        alert_s: float,
        clip_s: float | None,
        acknowledged: str | None,
    ) -> StoredEvent:
        start = Event.model_validate_json(started)
        end = Event.model_validate_json(ended) if ended else None
        files = (self.media_file(start.id, ".jpg"), self.media_file(start.id, ".mp4"))
        snapshot, clip = (path if _is_file(path) else None for path in files)
        begins_s, raised_s = (None, None) if clip_s is None else (start_s - clip_s, alert_s - clip_s)
        seen = datetime.fromisoformat(acknowledged) if acknowledged else None
        return StoredEvent(number, start, end, label, snapshot, clip, begins_s, raised_s, seen)

    def _whole(self, rows: list[tuple], parse: Callable[..., T]) -> list[T]:
        """Each row starts with its number."""
        parsed = []
        for row in rows:
            try:
                parsed.append(parse(*row))
            except (ValueError, TypeError, OutputError):
                _warn_once(self.path, row[0])
        return parsed

    def _read(self, query: str, *values: object) -> list[tuple]:
        if not self.exists:
            return []
        with self._transaction() as db:
            # Only the running camera upgrades the file.
            query = query.format(acknowledged="acknowledged" if version_of(db) > 1 else "NULL")
            return db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode=rw"  # never makes the file on the wrong disk
        with self._errors(), closing(sqlite3.connect(address, self._patience_s, uri=True)) as db, db:
            db.text_factory = lambda text: text.decode(errors="replace")
            if version_of(db) > STORE_VERSION:
                raise OutputError(f"{self.path} was written by a newer fightcam. Upgrade this one.")
            db.execute("PRAGMA synchronous = EXTRA")  # a commit then outlasts a power cut right after it
            yield db

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            kind = StoreBusy if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY else OutputError
            raise kind(f"{self.path} cannot be used: {error}.") from error
        except OSError as error:
            raise OutputError(f"{self.path} cannot be used: {error.strerror}.") from error


def _parsed(_number: int, text: str) -> Event:
    return Event.model_validate_json(text)


@lru_cache(maxsize=1000)
def _warn_once(path: Path, number: int) -> None:
    log.warning("%s: row %d is damaged, and is left out", path, number)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # the clips' disk has failed; the events can still be listed
        return False


def _enqueue(db: sqlite3.Connection, event: Event, outbox_size: int) -> None:
    if outbox_size:
        values = (event.id, event.event_type, event.model_dump_json(), event.camera)
        db.execute("INSERT OR IGNORE INTO outbox (id, event_type, event, camera) VALUES (?, ?, ?, ?)", values)
        surplus = "SELECT number FROM outbox WHERE camera = ? ORDER BY number DESC LIMIT -1 OFFSET ?"
        db.execute(f"DELETE FROM outbox WHERE number IN ({surplus})", (event.camera, outbox_size))


def _grow_older(db: sqlite3.Connection, lapse: Lapse) -> None:
    """Ages follow the time spent running, and short spells switched off. A wild clock adds nothing."""
    (last_wall_s,) = db.execute("SELECT wall_s FROM age").fetchone()
    step_s, wall_s = lapse
    if last_wall_s is not None:
        if wall_s is None:
            wall_s = last_wall_s + step_s
        elif step_s < wall_s - last_wall_s <= _LONGEST_CREDIBLE_GAP_S:
            step_s = wall_s - last_wall_s
    db.execute("UPDATE age SET elapsed_s = elapsed_s + ?, wall_s = ?", (step_s, wall_s))
