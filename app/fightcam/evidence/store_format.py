"""The tables of events.db. Each step leads from one version of the format to the next."""

import io
import sqlite3
from functools import partial

import numpy as np

from fightcam.detection import model_format_1
from fightcam.detection.verifier.embedder import make_embedder
from fightcam.detection.verifier.head import LookRows, look_type

_FROM_JSON = {
    "time_s": "(julianday(json_extract(started, '$.time')) - 2440587.5) * 86400",
    "camera": "json_extract(started, '$.camera')",
    "zone": "json_extract(CASE WHEN json_valid(ended) THEN ended ELSE started END, '$.zone')",
}
_LISTED = {name: f"CASE WHEN json_valid(started) THEN {value} END" for name, value in _FROM_JSON.items()}
_TABLES_OF_VERSION_3 = """
CREATE TABLE views (number INTEGER PRIMARY KEY, name TEXT, source TEXT, masks TEXT, rotation INTEGER);
CREATE TABLE folders (path BLOB PRIMARY KEY);
CREATE TABLE deleted (id TEXT PRIMARY KEY);
"""

_STEPS = (
    """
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
""",
    f"""
ALTER TABLE events ADD acknowledged TEXT;
ALTER TABLE events ADD provenance TEXT;
ALTER TABLE events ADD time_s REAL;
ALTER TABLE events ADD camera TEXT;
ALTER TABLE events ADD zone TEXT;
UPDATE events SET ({", ".join(_LISTED)}) = ({", ".join(_LISTED.values())});
CREATE INDEX listing ON events (number, time_s, camera, zone, label);
ALTER TABLE outbox ADD camera TEXT;
UPDATE outbox SET camera = json_extract(event, '$.camera') WHERE json_valid(event);
CREATE TABLE peaks (
    number INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT NOT NULL, mode TEXT NOT NULL, day INTEGER,
    time_s REAL NOT NULL, score REAL NOT NULL, box TEXT NOT NULL, event_id TEXT UNIQUE,
    label TEXT CHECK (label IN ('fight', 'false_alarm')), rotation INTEGER, looks BLOB NOT NULL, picture BLOB
);
CREATE TRIGGER forget AFTER DELETE ON events BEGIN DELETE FROM peaks WHERE event_id = old.id; END;
CREATE TABLE days (camera TEXT, mode TEXT, day INTEGER, watched_s REAL, PRIMARY KEY (camera, mode, day));
CREATE TABLE weeks (camera TEXT PRIMARY KEY, began_s REAL, watched_s REAL, blind_s REAL, disarmed_s REAL);
CREATE TABLE lessons (number INTEGER PRIMARY KEY, camera TEXT, time_s REAL, marks TEXT);
""",
    """
UPDATE peaks SET looks = named_looks(looks);
UPDATE peaks SET mode = full_id() WHERE mode = 'full';
UPDATE days SET mode = full_id() WHERE mode = 'full';
ALTER TABLE events ADD view INTEGER;
"""
    + _TABLES_OF_VERSION_3,
    """
ALTER TABLE peaks ADD name TEXT;
ALTER TABLE days ADD busy_s REAL NOT NULL DEFAULT 0;
UPDATE days SET busy_s = watched_s;
CREATE TABLE audit (
    number INTEGER PRIMARY KEY, time_s REAL, role TEXT, address TEXT, camera TEXT, action TEXT
);
""",
)
STORE_VERSION = len(_STEPS)


def packed_looks(looks: LookRows) -> bytes:
    """Looks as bytes: NumPy's .npy format, which names the fields, with numbers of 16 bits."""
    with io.BytesIO() as buffer:
        np.save(buffer, looks.astype(look_type(looks["embedding"].shape[1], "<f2")), allow_pickle=False)
        return buffer.getvalue()


def unpacked_looks(packed: bytes) -> LookRows:
    """Reads what `packed_looks` gave. Raises ValueError if it is damaged."""
    looks = np.lib.format.read_array(io.BytesIO(packed), allow_pickle=False)
    return looks.astype(look_type(looks["embedding"].shape[1]))


def _named_looks(width: int, bare: bytes) -> bytes:
    """Converts the bare numbers that version 2 stored to `packed_looks`. Damaged ones stay as they are."""
    try:
        return packed_looks(np.frombuffer(bare, look_type(width, "<f2")))
    except (ValueError, TypeError):
        return bare


def version_of(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def show_as_newest(db: sqlite3.Connection) -> None:
    """Lets this connection read the events of an older file, which stays as it is."""
    if (version := version_of(db)) in (1, 2):
        listed = ", ".join(f"{value} AS {name}" for name, value in _LISTED.items())
        columns = "*, NULL AS view" + f", NULL AS acknowledged, NULL AS provenance, {listed}" * (version == 1)
        db.execute(f"CREATE TEMP VIEW events AS SELECT {columns} FROM main.events")
        db.executescript(_TABLES_OF_VERSION_3.replace("CREATE TABLE", "CREATE TEMP TABLE"))


def upgrade(db: sqlite3.Connection) -> None:
    """Brings the file to the newest version, all or nothing. An empty file has version 0."""
    if steps := _STEPS[version_of(db) :]:
        full = make_embedder(**model_format_1.EMBEDDER)
        db.create_function("named_looks", 1, partial(_named_looks, full.width))
        db.create_function("full_id", 0, lambda: full.id)
        db.executescript(f"BEGIN IMMEDIATE; {''.join(steps)} PRAGMA user_version = {STORE_VERSION}; COMMIT;")
