"""The tables of events.db. Each step leads from one version of the format to the next."""

import sqlite3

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
    """
ALTER TABLE events ADD acknowledged TEXT;
ALTER TABLE outbox ADD camera TEXT;
UPDATE outbox SET camera = json_extract(event, '$.camera') WHERE json_valid(event);
""",
)
STORE_VERSION = len(_STEPS)


def version_of(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def upgrade(db: sqlite3.Connection) -> None:
    """All or nothing. An empty file has version 0."""
    if steps := _STEPS[version_of(db) :]:
        db.executescript(f"BEGIN IMMEDIATE; {''.join(steps)} PRAGMA user_version = {STORE_VERSION}; COMMIT;")
