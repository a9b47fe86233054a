"""Each camera's masks and rotation, kept in events.db, so that they outlast its name and its removal."""

import json
import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from fightcam.config.renaming import source_id, successors
from fightcam.config.schema import Config
from fightcam.evidence.database import Database
from fightcam.frames import Polygon

_LEARNING_TABLES = ("peaks", "days", "weeks", "lessons")


class View(NamedTuple):
    masks: tuple[Polygon, ...]
    rotation: int
    """The degrees by which the picture is turned before the masks are laid on it."""

    @classmethod
    def of(cls, camera: Config) -> "View":
        return cls(camera.privacy.masks, camera.camera.rotation)


def note_views(db: sqlite3.Connection, config: Config) -> None:
    """Brings the table up to date. A camera that gives up its name leaves its row's number on its events."""
    rows = db.execute(
        "SELECT name, number, source, masks, rotation FROM views WHERE name IS NOT NULL"
    ).fetchall()
    cameras = successors({name: source for name, _, source, *_ in rows}, config)
    _follow_renames(db, {name: camera.name for name, camera in cameras.items() if camera.name != name})
    for name, number, *stored in rows:
        camera = cameras.get(name)
        if camera is None or camera.name != name:
            db.execute("UPDATE events SET view = ? WHERE camera = ? AND view IS NULL", (number, name))
        if (new := _row(camera) if camera else (None, *stored)) != (name, *stored):
            db.execute(
                "UPDATE views SET (name, source, masks, rotation) = (?, ?, ?, ?) WHERE number = ?",
                (*new, number),
            )
    known = {camera.name for camera in cameras.values()}
    added = [_row(camera) for name, camera in config.all_cameras.items() if name not in known]
    db.executemany("INSERT INTO views VALUES (NULL, ?, ?, ?, ?)", added)


def _follow_renames(db: sqlite3.Connection, renames: Mapping[str, str]) -> None:
    """Gives renamed cameras what they had learnt, in place of what a removed one left under the new name."""
    for table in _LEARNING_TABLES:
        moving = f"UPDATE {table} SET camera = ? WHERE camera = ?"
        db.executemany(moving, [(f" {old}", old) for old in renames])  # two may swap their names
        db.executemany(f"DELETE FROM {table} WHERE camera = ?", [(new,) for new in renames.values()])
        db.executemany(moving, [(new, f" {old}") for old, new in renames.items()])


def view_of(database: Database, number: int | None, name: str, config: Config) -> View:
    """Today's view of an event's camera, which had this `name`. `number` is the event's row of views, if any.

    A removed camera keeps its last masks, beside those of the settings that now stand for its name.
    """
    rows = database.read("SELECT number, name, source, masks, rotation FROM views")
    standing_in = View.of(config.of_event(name))
    row = next((row for row in rows if (row[0] == number if number else row[1] == name)), None)
    if row is None:
        return standing_in
    if camera := successors({one[1]: one[2] for one in rows if one[1]}, config).get(row[1]):
        return View.of(camera)
    own = [tuple(map(tuple, mask)) for mask in json.loads(row[3])]
    others = [_turned(mask, row[4] - standing_in.rotation) for mask in standing_in.masks]
    return View((*own, *others), row[4])


def _row(camera: Config) -> tuple[str, str, str, int]:
    return camera.name, source_id(camera), json.dumps(camera.privacy.masks), camera.camera.rotation


def _turned(mask: Polygon, degrees: int) -> Polygon:
    for _ in range(degrees // 90 % 4):
        mask = tuple((1 - y, x) for x, y in mask)
    return mask
