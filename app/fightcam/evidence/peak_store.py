"""What events.db holds for fitting to the site: score peaks with their embeddings, time watched, lessons."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fightcam.detection.verifier.head import LookRows
from fightcam.evidence.store import EventStore
from fightcam.evidence.store_format import packed_looks, unpacked_looks
from fightcam.frames import Box
from fightcam.learning.activity import DAY_S, KEPT_DAYS, REMEMBERED_DAYS, Activity
from fightcam.learning.peaks import Label, SitePeak

MOTION_SCORER = "motion"
MAX_PEAKS = 300
"""The most peaks kept for each camera, beside those of events and those that are marked."""

MAX_PICTURES = 12
_MAX_MARKED = 200
_MAX_LESSONS = 20
_TODAY = f"(SELECT CAST(elapsed_s / {DAY_S} AS INTEGER) FROM age)"
_RECENT = f"day > {_TODAY} - {KEPT_DAYS}"
_LABEL = "coalesce(events.label, peaks.label)"
_NEWEST_MARKED = f"{_LABEL} IS NOT NULL ORDER BY 1 DESC LIMIT {_MAX_MARKED}"
_PEAKS = "peaks LEFT JOIN events ON events.id = peaks.event_id WHERE peaks.camera = ?1"
_JOINED = f"{_PEAKS} AND mode = ?2"


class Uptime(NamedTuple):
    """How a camera has spent its time."""

    watched_s: float = 0.0
    blind_s: float = 0.0
    disarmed_s: float = 0.0


class Thumbnail(NamedTuple):
    jpeg: bytes
    rotation: int


class PeakStore:
    """One camera's peaks and lessons. A `scorer_id` names an embedder, or a model's motion stage.

    Days are counted as the store counts age, so a wrong clock loses nothing.
    """

    def __init__(self, store: EventStore, camera: str) -> None:
        self._db, self._camera = store.database, camera

    def add(
        self,
        scorer_id: str,
        peaks: Sequence[tuple[SitePeak, Thumbnail | None]],
        uptime: Uptime,
        busy_s: float = 0.0,
    ) -> None:
        """Adds peaks and time to today. `busy_s` is the watched time in which something moved."""
        camera = self._camera
        with self._db.transaction() as db:
            for peak, picture in peaks:
                db.execute(
                    "INSERT INTO peaks (camera, mode, day, time_s, score, looks, box, event_id, label, name, "
                    "picture, rotation) "
                    f"VALUES (?, ?, CASE WHEN ? THEN {_TODAY} END, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        *(camera, scorer_id, peak.counts, peak.time_s, peak.score),
                        *(
                            packed_looks(peak.looks),
                            json.dumps(peak.box),
                            peak.event_id,
                            peak.label,
                            peak.name,
                        ),
                        *(picture or (None, None)),
                    ),
                )
            db.execute(
                f"INSERT INTO days VALUES (?, ?, {_TODAY}, ?, ?) "
                "ON CONFLICT DO UPDATE SET watched_s = watched_s + ?3, busy_s = busy_s + ?4",
                (camera, scorer_id, uptime.watched_s, busy_s),
            )
            db.execute(
                "INSERT INTO weeks SELECT ?, elapsed_s - ?2 - ?3 - ?4, ?2, ?3, ?4 FROM age WHERE 1 "
                "ON CONFLICT DO UPDATE SET "
                "watched_s = watched_s + ?2, blind_s = blind_s + ?3, disarmed_s = disarmed_s + ?4",
                (camera, *uptime),
            )

    def prune(self, picture_days: float) -> None:
        """Deletes every camera's near misses after some weeks, and this one's weakest beyond the limits."""
        plain = "event_id IS NULL AND label IS NULL"

        def beyond(condition: str, order: str, most: int) -> str:
            chosen = f"SELECT number FROM peaks WHERE camera = ?1 AND {condition}"
            return f"number IN ({chosen} ORDER BY {order} DESC LIMIT -1 OFFSET {most})"

        no_picture = "UPDATE peaks SET picture = NULL WHERE picture IS NOT NULL AND"
        with self._db.transaction() as db:
            db.execute(f"DELETE FROM days WHERE day <= {_TODAY} - {REMEMBERED_DAYS}")
            db.execute(f"DELETE FROM peaks WHERE {plain} AND NOT {_RECENT}")
            db.execute(f"{no_picture} day <= {_TODAY} - ?", (max(min(picture_days, KEPT_DAYS), 1),))
            for statement in (
                f"DELETE FROM peaks WHERE {beyond(plain, 'score', MAX_PEAKS)}",
                f"DELETE FROM peaks WHERE {beyond('label IS NOT NULL', 'number', _MAX_MARKED)}",
                f"{no_picture} {beyond('picture IS NOT NULL', 'label IS NULL DESC, score', MAX_PICTURES)}",
            ):
                db.execute(statement, (self._camera,))

    def peaks(self, scorer_id: str) -> list[SitePeak]:
        """The peaks of the last weeks, and the newest marked ones."""
        columns = f"peaks.number, peaks.time_s, score, looks, box, event_id, {_LABEL}, {_RECENT}"
        columns += ", picture IS NOT NULL, name"
        numbers = f"SELECT peaks.number FROM {_JOINED}"
        marked = f"{numbers} AND {_NEWEST_MARKED}"
        recent = f"SELECT peaks.number FROM {_JOINED} AND {_RECENT} ORDER BY score DESC LIMIT {2 * MAX_PEAKS}"
        query = (
            f"SELECT {columns} FROM {_JOINED} AND (peaks.number IN ({marked}) OR peaks.number IN ({recent}))"
        )
        return self._db.parse_rows(self._db.read(query, self._camera, scorer_id), _peak)

    def new_marks(self, scorer_id: str) -> int:
        """How many marks the latest lesson does not have."""
        query = f"SELECT peaks.number, {_LABEL} FROM {_JOINED} AND {_NEWEST_MARKED}"
        return len(set(self._db.read(query, self._camera, scorer_id)) - self.lesson_marks().items())

    def marked_by_others(self, scorer_id: str) -> dict[int, str | None]:
        """The newest marked peaks that another embedder has rated: each one's number, and its event's id."""
        query = (
            f"SELECT peaks.number, event_id FROM {_PEAKS} AND mode != ?2 "
            f"AND mode NOT LIKE '{MOTION_SCORER} %' "
            f"AND {_NEWEST_MARKED}"
        )
        return dict(self._db.read(query, self._camera, scorer_id))

    def replace_looks(self, number: int, scorer_id: str, score: float, looks: LookRows) -> None:
        """Gives a peak new embeddings.

        It keeps its mark and lessons, but no longer counts as watched time.
        """
        statement = (
            "UPDATE peaks SET mode = ?, score = ?, looks = ?, day = NULL WHERE number = ? AND camera = ?"
        )
        self._db.write(statement, scorer_id, score, packed_looks(looks), number, self._camera)

    def watched_s(self, scorer_id: str) -> float:
        rows = self._db.read(
            f"SELECT watched_s FROM days WHERE camera = ? AND mode = ? AND {_RECENT}", self._camera, scorer_id
        )
        return sum(seconds for (seconds,) in rows)

    def activity(self, scorer_id: str) -> Activity:
        query = f"SELECT {_TODAY} - day, busy_s FROM days WHERE camera = ? AND mode = ?"
        return Activity(dict(self._db.read(query, self._camera, scorer_id)))

    def today(self) -> int:
        """The number of this day, counted from the store's first."""
        return next((day for (day,) in self._db.read(f"SELECT {_TODAY}")), 0)

    def picture(self, number: int) -> Thumbnail | None:
        query = "SELECT picture, rotation FROM peaks WHERE camera = ? AND number = ? AND picture IS NOT NULL"
        return next((Thumbnail(*row) for row in self._db.read(query, self._camera, number)), None)

    def mark(self, number: int, label: Label | None) -> None:
        """Marks a near miss. The peak of an event has the event's mark instead."""
        statement = "UPDATE peaks SET label = ? WHERE camera = ? AND number = ? AND event_id IS NULL"
        self._db.write(statement, label, self._camera, number)

    def delete(self, number: int) -> None:
        self._db.write(
            "DELETE FROM peaks WHERE camera = ? AND number = ? AND event_id IS NULL", self._camera, number
        )

    def lessons(self) -> list[tuple[float, dict[int, Label]]]:
        """Each lesson's time and marks, newest first. The embeddings stay with the peaks."""

        def parsed(_number: int, time_s: float, marks: str) -> tuple[float, dict[int, Label]]:
            return time_s, {int(number): label for number, label in json.loads(marks).items()}

        query = "SELECT number, time_s, marks FROM lessons WHERE camera = ? ORDER BY number DESC"
        return self._db.parse_rows(self._db.read(query, self._camera), parsed)

    def lesson_marks(self) -> dict[int, Label]:
        """The marks of the latest lesson."""
        return next((marks for _, marks in self.lessons()), {})

    def add_lesson(self, time_s: float, marks: Mapping[int, Label]) -> None:
        old = "SELECT number FROM lessons WHERE camera = ? ORDER BY number DESC LIMIT -1 OFFSET ?"
        with self._db.transaction() as db:
            db.execute(
                "INSERT INTO lessons VALUES (NULL, ?, ?, ?)", (self._camera, time_s, json.dumps(marks))
            )
            db.execute(f"DELETE FROM lessons WHERE number IN ({old})", (self._camera, _MAX_LESSONS))

    def undo_lesson(self) -> None:
        self._db.write(
            "DELETE FROM lessons WHERE number = (SELECT max(number) FROM lessons WHERE camera = ?)",
            self._camera,
        )

    def week(self) -> tuple[float, Uptime, Counter[Label | None]]:
        """Since `begin_week`: the seconds that have passed, how they were spent, and the alerts by mark."""
        columns = "elapsed_s - began_s, began_s, watched_s, blind_s, disarmed_s"
        query = f"SELECT {columns} FROM weeks, age WHERE camera = ?"
        passed_s, began_s, *spent = next(iter(self._db.read(query, self._camera)), (0, None))
        alerts = self._db.read(
            "SELECT label, count(*) FROM events WHERE id IN (SELECT event_id FROM peaks WHERE camera = ?) "
            "AND stored_at_s >= ? GROUP BY label",
            *(self._camera, began_s),
        )
        return passed_s, Uptime(*spent), Counter(dict(alerts))

    def begin_week(self) -> None:
        self._db.write("REPLACE INTO weeks SELECT ?, elapsed_s, 0, 0, 0 FROM age", self._camera)


def _peak(
    number: int,
    time_s: float,
    score: float,
    looks: bytes,
    box: str,
    event_id: str | None,
    label: Label | None,
    counts: int | None,
    has_picture: int,
    name: str | None,
) -> SitePeak:
    rows, corners = unpacked_looks(looks), json.loads(box)
    return SitePeak(
        time_s,
        score,
        rows,
        corners and Box(*corners),
        event_id,
        label,
        number,
        bool(counts),
        bool(has_picture),
        name,
    )
