"""The SQLite file of events, and of the messages that the broker has yet to confirm."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from fightcam.config.schema import Config
from fightcam.events import ID_PATTERN, Alert, Event, Trace
from fightcam.outputs.worker import OutputError

STORE_VERSION = 1

Label = Literal["fight", "false_alarm"]

_LONGEST_CREDIBLE_GAP_S = 7 * 86400
_SCHEMA = f"""
BEGIN;
CREATE TABLE events (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL, started TEXT NOT NULL, ended TEXT,
    label TEXT CHECK (label IN ('fight', 'false_alarm')), stored_at_s REAL NOT NULL,
    start_s REAL NOT NULL, alert_s REAL NOT NULL, clip_start_s REAL, trace TEXT NOT NULL
);
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, event_type TEXT NOT NULL, event TEXT NOT NULL,
    UNIQUE (id, event_type)
);
CREATE TABLE age (elapsed_s REAL NOT NULL, wall_s REAL);
INSERT INTO age VALUES (0, NULL);
PRAGMA user_version = {STORE_VERSION};
COMMIT;
"""
_COLUMNS = "number, started, ended, label, start_s, alert_s, clip_start_s"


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

    @property
    def id(self) -> str:
        return self.start.id

    @property
    def latest(self) -> Event:
        """It has the highest score, and that moment's box and zone."""
        return self.end or self.start


class EventStore:
    """Safe from any thread or process: each call is one transaction on a connection of its own.

    Until the camera has made the file, the store is empty. Failures raise OutputError.
    """

    def __init__(self, folder: Path, media: Path) -> None:
        self.path = folder / "events.db"
        self.media = media

    @classmethod
    def of(cls, config: Config) -> "EventStore":
        return cls(config.storage.path, config.media_path)

    def recent(self, limit: int | None = 50, before: int | None = None) -> list[StoredEvent]:
        """Newest first. For the next page, pass the last one's `number` as `before`."""
        return self._select("?1 IS NULL OR number < ?1", before, -1 if limit is None else limit)

    def marked(self) -> list[StoredEvent]:
        return self._select("label IS NOT ?1", None, -1)

    def get(self, event_id: str) -> StoredEvent | None:
        return next(iter(self._select("id = ?1", event_id, 1)), None)

    def trace(self, event_id: str) -> Trace:
        rows = self._read("SELECT trace FROM events WHERE id = ?", event_id)
        return [(time_s, score) for (text,) in rows for time_s, score in json.loads(text)]

    def mark(self, event_id: str, label: Label | None) -> bool:
        """False if there is no such event."""
        if self.get(event_id) is None:
            return False
        with self._transaction() as db:
            db.execute("UPDATE events SET label = ? WHERE id = ?", (label, event_id))
        return True

    def media_file(self, event_id: str, suffix: Literal[".jpg", ".mp4", ".part"]) -> Path:
        if not re.fullmatch(ID_PATTERN, event_id):
            raise OutputError(f"{self.path} holds an id that fightcam did not make.")
        return self.media / (event_id + suffix)

    def delete_media(self, event_id: str) -> None:
        self.media_file(event_id, ".mp4").unlink(missing_ok=True)
        self.media_file(event_id, ".jpg").unlink(missing_ok=True)

    def ages(self) -> dict[str, tuple[float, bool]]:
        """For each id, oldest first: its age in seconds, and whether it is marked."""
        query = "SELECT id, elapsed_s - stored_at_s, label IS NOT NULL FROM events, age ORDER BY number"
        return {event_id: (age_s, bool(marked)) for event_id, age_s, marked in self._read(query)}

    def waiting(self) -> list[Event]:
        rows = self._read("SELECT event FROM outbox ORDER BY number")
        return [Event.model_validate_json(text) for (text,) in rows]

    # Only the running camera calls the rest.

    def open(self, outbox_size: int) -> None:
        """Makes the file if need be, and ends the fights that a crash or a power cut left open."""
        with self._errors():
            self.path.touch(0o640)
        with self._transaction() as db:
            if not db.execute("PRAGMA user_version").fetchone()[0]:
                db.executescript(_SCHEMA)
            unfinished = db.execute("SELECT started FROM events WHERE ended IS NULL ORDER BY number")
            for (text,) in unfinished.fetchall():
                changes = {"event_type": "fight_end", "reason": "interrupted"}
                end = Event.model_validate_json(text).model_copy(update=changes)
                db.execute("UPDATE events SET ended = ? WHERE id = ?", (end.model_dump_json(), end.id))
                _enqueue(db, end, outbox_size)

    def add(self, alert: Alert, outbox_size: int, lapse: Lapse) -> None:
        """One transaction, so that every stored event is either in the outbox or delivered."""
        event, trace = alert.event, json.dumps(alert.trace or [], separators=(",", ":"))
        with self._transaction() as db:
            _grow_older(db, lapse)
            if event.event_type == "fight_start":
                db.execute(
                    "INSERT OR IGNORE INTO events (id, started, stored_at_s, start_s, alert_s, trace) "
                    "SELECT ?, ?, elapsed_s, ?, ?, ? FROM age",
                    (event.id, event.model_dump_json(), alert.start_s, alert.alert_s, trace),
                )
            else:
                values = (event.model_dump_json(), trace, event.id)
                db.execute("UPDATE events SET ended = ?, trace = ? WHERE id = ?", values)
            _enqueue(db, event, outbox_size)

    def delivered(self, event: Event) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM outbox WHERE id = ? AND event_type = ?", (event.id, event.event_type))

    def set_clip_start(self, event_id: str, time_s: float) -> None:
        with self._transaction() as db:
            db.execute("UPDATE events SET clip_start_s = ? WHERE id = ?", (time_s, event_id))

    def prune(self, max_events: int) -> None:
        with self._transaction() as db:
            surplus = db.execute(
                "SELECT id FROM events ORDER BY ended IS NULL DESC, label IS NOT NULL DESC, number DESC "
                "LIMIT -1 OFFSET ?",
                (max_events,),
            ).fetchall()
            for (event_id,) in surplus:
                with suppress(OSError):  # a failed disk for clips must not stop the list of events
                    self.delete_media(event_id)
            db.executemany("DELETE FROM events WHERE id = ?", surplus)

    def grow_older(self, lapse: Lapse) -> None:
        with self._transaction() as db:
            _grow_older(db, lapse)

    def _select(self, condition: str, value: object, limit: int) -> list[StoredEvent]:
        query = f"SELECT {_COLUMNS} FROM events WHERE {condition} ORDER BY number DESC LIMIT ?2"
        events = []
        for number, started, ended, label, start_s, alert_s, clip_s in self._read(query, value, limit):
            start = Event.model_validate_json(started)
            end = Event.model_validate_json(ended) if ended else None
            files = (self.media_file(start.id, ".jpg"), self.media_file(start.id, ".mp4"))
            snapshot, clip = (path if _is_file(path) else None for path in files)
            places = (None, None) if clip_s is None else (start_s - clip_s, alert_s - clip_s)
            events.append(StoredEvent(number, start, end, label, snapshot, clip, *places))
        return events

    def _read(self, query: str, *values: object) -> list[tuple]:
        with self._errors():
            if not self.path.exists() or not self.path.stat().st_size:
                return []
        with self._transaction() as db:
            return db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode=rw"  # never makes the file on the wrong disk
        with self._errors(), closing(sqlite3.connect(address, timeout=10, uri=True)) as db, db:
            if db.execute("PRAGMA user_version").fetchone()[0] > STORE_VERSION:
                raise OutputError(f"{self.path} was written by a newer fightcam. Upgrade this one.")
            db.execute("PRAGMA synchronous = EXTRA")  # a commit then outlasts a power cut right after it
            yield db

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise OutputError(f"{self.path} cannot be used: {error}.") from error
        except OSError as error:
            raise OutputError(f"{self.path} cannot be used: {error.strerror}.") from error


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # the clips' disk has failed; the events can still be listed
        return False


def _enqueue(db: sqlite3.Connection, event: Event, outbox_size: int) -> None:
    if outbox_size:
        values = (event.id, event.event_type, event.model_dump_json())
        db.execute("INSERT OR IGNORE INTO outbox (id, event_type, event) VALUES (?, ?, ?)", values)
        newest = "SELECT number FROM outbox ORDER BY number DESC LIMIT ?"
        db.execute(f"DELETE FROM outbox WHERE number NOT IN ({newest})", (outbox_size,))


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
