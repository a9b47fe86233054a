"""The SQLite file of events, and of the messages that the broker has yet to confirm."""

import json
import os
import re
import sqlite3
import stat
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from fightcam.config.schema import Config
from fightcam.errors import OutputError
from fightcam.events import ID_PATTERN, Event, ScoreCurve
from fightcam.evidence.database import Database
from fightcam.evidence.provenance import Provenance
from fightcam.evidence.selection import Selection
from fightcam.evidence.spool import SpooledEvent
from fightcam.evidence.store_format import upgrade
from fightcam.evidence.views import note_views
from fightcam.learning.peaks import Label

Suffix = Literal[".jpg", ".mp4", ".part"]
ClipState = Literal["kept", "recording", "expired", "deleted", "missing", "none"]

_MAX_CREDIBLE_GAP_S = 7 * 86400
_PAGE = 500
_COLUMNS = "number, started, ended, label, start_s, alert_s, clip_start_s, acknowledged, provenance, view"
_QUARTER_HOUR_S = 900  # every time zone's midnight falls on one
_ALL = Selection()


class ElapsedTime(NamedTuple):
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
    provenance: Provenance
    clip_state: ClipState
    view: int | None
    """Its camera's row in the table of views, once that camera has been renamed or removed."""

    @property
    def id(self) -> str:
        return self.start.id

    @property
    def latest(self) -> Event:
        """The end, or else the start. It has the highest score, and that moment's box and zone."""
        return self.end or self.start


class EventStore:
    """The stored events and their media files. Any thread or process may call; failures raise OutputError."""

    def __init__(self, folder: Path, media: Path, timeout_s: float = 10.0) -> None:
        self.path = folder / "events.db"
        self.database = Database(self.path, timeout_s)
        self.media = media
        """The folder for new snapshots and clips."""

    @classmethod
    def of(cls, config: Config) -> "EventStore":
        return cls(config.storage.path, config.media_path)

    @cached_property
    def folders(self) -> list[Path]:
        """`media`, and every folder that was it before."""
        earlier = [Path(os.fsdecode(path)) for (path,) in self.database.read("SELECT path FROM folders")]
        by_place: dict[str, Path] = {}
        for folder in (self.media, *earlier, self.path.parent / "media"):
            by_place.setdefault(os.path.realpath(folder), folder)
        return list(by_place.values())

    def require_folder(self) -> None:
        """Raises OutputError if the store's folder is missing, so that a list does not just look empty."""
        with self.database.errors():
            if not self.path.parent.is_dir():
                raise OutputError(f"The folder {self.path.parent} is missing, so no event can be listed.")

    def oldest_first(self, last: int | None = None, selection: Selection = _ALL) -> Iterator[StoredEvent]:
        """Events, oldest first. They are read in pages, so neither memory grows nor the file stays locked."""
        condition, values = selection.sql()
        newest = f"SELECT number FROM events WHERE {condition} ORDER BY 1 DESC LIMIT ?"
        ends = self.database.read(f"SELECT min(number), max(number) FROM ({newest})", *values, last or -1)
        first, last_number = ends[0] if ends else (None, None)
        while first is not None and first <= last_number:
            rows = self._page(replace(selection, first_number=first), "ASC", _PAGE)
            yield from self.database.parse_rows(rows, self._event)
            first = rows[-1][0] + 1 if rows else None

    def recent(self, limit: int | None = 50, selection: Selection = _ALL) -> list[StoredEvent]:
        """The newest events, newest first."""
        return self.database.parse_rows(self._page(selection, "DESC", limit or -1), self._event)

    def marked(self) -> list[StoredEvent]:
        return self.recent(None, Selection(mark="marked"))

    def ids(self, selection: Selection) -> list[str]:
        condition, values = selection.sql()
        query = f"SELECT id FROM events WHERE number IN (SELECT number FROM events WHERE {condition})"
        return [event_id for (event_id,) in self.database.read(query, *values)]

    def days(self, selection: Selection, zone: tzinfo | None) -> Counter[date]:
        """How many events each local day has."""
        condition, values = selection.sql()
        quarter = f"CAST(time_s / {_QUARTER_HOUR_S} AS INTEGER)"
        query = f"SELECT {quarter}, count(*) FROM events WHERE time_s AND {condition} GROUP BY 1"
        counts: Counter[date] = Counter()
        for index, count in self.database.read(query, *values):
            counts[datetime.fromtimestamp(index * _QUARTER_HOUR_S, zone).date()] += count
        return counts

    def cameras_and_zones(self) -> list[tuple[str, str | None]]:
        """Each pair of camera and zone that has an event."""
        return self.database.read("SELECT DISTINCT camera, zone FROM events WHERE camera IS NOT NULL")

    def get(self, event_id: str) -> StoredEvent | None:
        rows = self.database.read(f"SELECT {_COLUMNS} FROM events WHERE id = ?", event_id)
        return next(iter(self.database.parse_rows(rows, self._event)), None)

    def trace(self, event_id: str) -> ScoreCurve:
        rows = self.database.read("SELECT number, trace FROM events WHERE id = ?", event_id)
        traces = self.database.parse_rows(
            rows, lambda _, text: [(time_s, score) for time_s, score in json.loads(text)]
        )
        return traces[0] if traces else []

    def mark(self, event_id: str, label: Label | None) -> bool:
        """Sets or clears an event's mark. Returns False if there is no such event."""
        if self.get(event_id) is None:
            return False
        self.database.write("UPDATE events SET label = ? WHERE id = ?", label, event_id)
        self.protect_media(event_id, label == "fight")
        return True

    def protect_media(self, event_id: str, protected: bool) -> None:
        """Makes the files of a marked fight read-only, so that the mark outlasts a lost events.db."""
        for path in filter(None, (self.find_media(event_id, ".mp4"), self.find_media(event_id, ".jpg"))):
            with suppress(OSError):  # its file system has no modes
                mode = path.stat().st_mode
                path.chmod(mode & ~0o222 if protected else mode | 0o200)

    def media_file(self, event_id: str, suffix: Suffix) -> Path:
        """Where a new file of an event goes."""
        if not re.fullmatch(ID_PATTERN, event_id):
            raise OutputError(f"{self.path} holds an id that fightcam did not make.")
        return self.media / (event_id + suffix)

    def find_media(self, event_id: str, suffix: Suffix) -> Path | None:
        name = self.media_file(event_id, suffix).name
        return next((path for folder in self.folders if _is_file(path := folder / name)), None)

    def delete_media(self, event_id: str) -> None:
        for name in (self.media_file(event_id, ".mp4").name, self.media_file(event_id, ".jpg").name):
            (self.media / name).unlink(missing_ok=True)
            for folder in self.folders[1:]:
                if _is_file(folder / name):
                    (folder / name).unlink()

    def deleted_ids(self) -> set[str]:
        """The events whose pictures the owner has deleted. A copy of one must go wherever it turns up."""
        return {event_id for (event_id,) in self.database.read("SELECT id FROM deleted")}

    def delete(self, event: StoredEvent, only_pictures: bool) -> None:
        """Deletes an event or only its pictures. The row goes last, so that no unlisted picture is left."""
        if event.end is None or event.clip_state == "recording":
            raise OutputError("This event is still being recorded. Delete it when it is over.")
        if event.clip_state == "missing" and not self.media.is_dir():
            raise OutputError(f"The folder {self.media} is missing, so the pictures cannot be deleted.")
        try:
            self.delete_media(event.id)
        except OSError as error:
            raise OutputError(f"The pictures cannot be deleted: {error.strerror}.") from error
        self.database.write("INSERT OR IGNORE INTO deleted VALUES (?)", event.id)
        if only_pictures:
            self.amend_provenance(event.id, removed="deleted")
        else:
            self.database.write("DELETE FROM events WHERE id = ?", event.id)

    def ages(self) -> dict[str, tuple[float, Label | None]]:
        """For each id, oldest first: its age in seconds, and its mark."""
        query = "SELECT id, elapsed_s - stored_at_s, label FROM events, age ORDER BY number"
        return {event_id: (age_s, label) for event_id, age_s, label in self.database.read(query)}

    def waiting(self) -> list[Event]:
        return self.database.parse_rows(
            self.database.read("SELECT number, event FROM outbox ORDER BY number"), _parsed
        )

    # Only the running camera calls the rest.

    def open(self, outbox_size: Callable[[Event], int], keep_open: Collection[str] = ()) -> list[Event]:
        """Makes or upgrades the file. Ends the fights that a crash left open, and returns those ends."""
        with self.database.errors():
            self.path.touch(0o640)
        with self.database.transaction() as db:
            upgrade(db)
            rows = db.execute("SELECT number, started FROM events WHERE ended IS NULL ORDER BY number")
            ends = [
                one.interrupted()
                for one in self.database.parse_rows(rows.fetchall(), _parsed)
                if one.id not in keep_open
            ]
            for end in ends:
                db.execute("UPDATE events SET ended = ? WHERE id = ?", (end.model_dump_json(), end.id))
                _enqueue(db, end, outbox_size(end))
        return ends

    def note_settings(self, config: Config) -> None:
        """Remembers the masks and the media folder, for when the settings no longer name them."""
        with self.database.transaction() as db:
            note_views(db, config)
            if config.evidence.path:
                db.execute("INSERT OR IGNORE INTO folders VALUES (?)", (os.fsencode(config.evidence.path),))

    def add(self, entry: SpooledEvent, outbox_size: int, elapsed: ElapsedTime) -> None:
        """Stores an event and queues it for the broker, in one transaction, so that neither is lost alone."""
        event, trace = entry.event, json.dumps(entry.trace, separators=(",", ":"))
        listed = (event.time.timestamp(), event.camera, event.zone)
        with self.database.transaction() as db:
            _add_elapsed_time(db, elapsed)
            if event.event_type == "fight_start":
                db.execute(
                    "INSERT OR IGNORE INTO events "
                    "(id, started, stored_at_s, start_s, alert_s, trace, time_s, camera, zone) "
                    "SELECT ?, ?, elapsed_s, ?, ?, ?, ?, ?, ? FROM age",
                    (event.id, event.model_dump_json(), entry.start_s, entry.alert_s, trace, *listed),
                )
            else:
                db.execute(
                    "UPDATE events SET ended = ?, trace = ?, zone = ? WHERE id = ? AND ended IS NULL",
                    (event.model_dump_json(), trace, event.zone, event.id),
                )
            _enqueue(db, event, 0 if entry.sent else outbox_size)

    def delivered(self, event: Event) -> None:
        self.database.write("DELETE FROM outbox WHERE id = ? AND event_type = ?", event.id, event.event_type)

    def acknowledge(self, event_id: str, when: datetime) -> None:
        statement = "UPDATE events SET acknowledged = ? WHERE id = ? AND acknowledged IS NULL"
        self.database.write(statement, when.isoformat(), event_id)

    def answers(self, last: int) -> list[tuple[Event, float, bool]]:
        """The newest events, oldest first: the start, its age, and whether it is acknowledged or marked."""
        columns = "number, started, elapsed_s - stored_at_s, coalesce(acknowledged, label) IS NOT NULL"
        rows = self.database.read(f"SELECT {columns} FROM events, age ORDER BY number DESC LIMIT ?", last)
        return self.database.parse_rows(
            rows[::-1], lambda number, text, age_s, seen: (_parsed(number, text), age_s, bool(seen))
        )

    def begin_clip(self, event_id: str, time_s: float, provenance: Provenance) -> None:
        statement = "UPDATE events SET clip_start_s = ?, provenance = ? WHERE id = ?"
        self.database.write(statement, time_s, provenance.model_dump_json(), event_id)

    def amend_provenance(self, *event_ids: str, **facts: object) -> None:
        statement = "UPDATE events SET provenance = json_patch(coalesce(provenance, '{}'), ?) WHERE id = ?"
        with self.database.transaction() as db:
            db.executemany(statement, [(json.dumps(facts), event_id) for event_id in event_ids])

    def surplus(self, max_events: int, marks: tuple[str, Label | None] = ("", None)) -> list[str]:
        """The ids of the oldest events beyond the limit. Those marked as fights neither count nor go.

        `marks` is an event's id with a mark that it is supposed to have.
        """
        label = "CASE id WHEN ?1 THEN ?2 ELSE label END"
        query = (
            f"SELECT id FROM events WHERE {label} IS NOT 'fight' ORDER BY "
            f"ended IS NULL OR number = (SELECT max(number) FROM events) DESC, {label} IS NOT NULL DESC, "
            "number DESC LIMIT -1 OFFSET ?3"
        )
        return [event_id for (event_id,) in self.database.read(query, *marks, max_events)]

    def prune(self, max_events: int) -> list[str]:
        """Deletes the surplus events, and returns their ids."""
        surplus = self.surplus(max_events)
        statement = "DELETE FROM events WHERE id = ? AND label IS NOT 'fight'"  # it may just have been marked
        with self.database.transaction() as db:
            surplus = [event_id for event_id in surplus if db.execute(statement, (event_id,)).rowcount]
        for event_id in surplus:
            with suppress(OSError, OutputError):  # a failed disk for clips must not stop the list
                self.delete_media(event_id)
        return surplus

    def add_elapsed_time(self, elapsed: ElapsedTime) -> None:
        with self.database.transaction() as db:
            _add_elapsed_time(db, elapsed)

    def _page(self, selection: Selection, order: Literal["ASC", "DESC"], limit: int) -> list[tuple]:
        """One page of rows. The inner query reads only the index, not the rows with their long traces."""
        condition, values = selection.sql()
        numbers = f"SELECT number FROM events WHERE {condition} ORDER BY number {order} LIMIT ?"
        query = f"SELECT {_COLUMNS} FROM events WHERE number IN ({numbers}) ORDER BY number {order}"
        return self.database.read(query, *values, limit)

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
        provenance: str | None,
        view: int | None,
    ) -> StoredEvent:
        start = Event.model_validate_json(started)
        end = Event.model_validate_json(ended) if ended else None
        snapshot, clip = self.find_media(start.id, ".jpg"), self.find_media(start.id, ".mp4")
        begins_s, raised_s = (None, None) if clip_s is None else (start_s - clip_s, alert_s - clip_s)
        seen = datetime.fromisoformat(acknowledged) if acknowledged else None
        origin = Provenance.model_validate_json(provenance or "{}")
        state: ClipState = "kept" if clip else origin.removed or ("none" if clip_s is None else "missing")
        if not clip and self.find_media(start.id, ".part"):
            state = "recording"
        return StoredEvent(
            number, start, end, label, snapshot, clip, begins_s, raised_s, seen, origin, state, view
        )


def _parsed(_number: int, text: str) -> Event:
    return Event.model_validate_json(text)


def _is_file(path: Path) -> bool:
    """Whether this is a plain file. A link among the clips could lead anywhere, so it counts as missing."""
    try:
        return stat.S_ISREG(path.lstat().st_mode)
    except OSError:  # also if the clips' disk has failed; the events can still be listed
        return False


def _enqueue(db: sqlite3.Connection, event: Event, outbox_size: int) -> None:
    if outbox_size:
        values = (event.id, event.event_type, event.model_dump_json(), event.camera)
        db.execute("INSERT OR IGNORE INTO outbox (id, event_type, event, camera) VALUES (?, ?, ?, ?)", values)
        surplus = "SELECT number FROM outbox WHERE camera = ? ORDER BY number DESC LIMIT -1 OFFSET ?"
        db.execute(f"DELETE FROM outbox WHERE number IN ({surplus})", (event.camera, outbox_size))


def _add_elapsed_time(db: sqlite3.Connection, elapsed: ElapsedTime) -> None:
    """Ages the store by the time spent running, or briefly switched off. A wild clock adds nothing."""
    (last_wall_s,) = db.execute("SELECT wall_s FROM age").fetchone()
    step_s, wall_s = elapsed
    if last_wall_s is not None:
        if wall_s is None:
            wall_s = last_wall_s + step_s
        elif step_s < wall_s - last_wall_s <= _MAX_CREDIBLE_GAP_S:
            step_s = wall_s - last_wall_s
    db.execute("UPDATE age SET elapsed_s = elapsed_s + ?, wall_s = ?", (step_s, wall_s))
