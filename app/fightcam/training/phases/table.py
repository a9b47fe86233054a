"""The CSV file of phases for a user's own videos. docs/phases.md describes its columns."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from fightcam.errors import DataError
from fightcam.frames import Box
from fightcam.phases.intervals import PHASES, TIME_SLACK_S, PhaseInterval
from fightcam.training.dataset import read_rows

COLUMNS = ("file", "track", "phase", "start_s", "end_s")
_REQUIRED = ("file", "phase", "start_s", "end_s")


@dataclass(slots=True)
class Annotation:
    scene: str = ""
    intervals: list[PhaseInterval] = field(default_factory=list)


def is_phase_table(path: Path) -> bool:
    """Whether a file is a table of phases, as against a clips.csv."""
    return path.is_file() and "phase" in next(read_rows(path, ("file",)), (0, {}))[1]


def read_phase_table(table: Path, folder: Path) -> dict[Path, Annotation]:
    """Each video's annotation, by its resolved path. Names in the table are relative to `folder`."""
    annotations: dict[Path, Annotation] = {}
    people: dict[tuple[Path, int | None], list[tuple[int, PhaseInterval]]] = defaultdict(list)
    for line, row in read_rows(table, _REQUIRED):
        try:
            path = folder / row["file"].replace("\\", "/")
            if not path.is_file():
                raise ValueError(f"no file named {row['file']!r} in {folder}")
            path, interval = path.resolve(), _read_interval(row)
            annotation = annotations.setdefault(path, Annotation(row.get("scene", "")))
            if row.get("scene") == "" or annotation.scene != row.get("scene", ""):
                raise ValueError("scene must be filled in, and the same on every row of a video")
            if annotation.intervals and _form(interval) != _form(annotation.intervals[0]):
                raise ValueError("give track, and the box, on every row of a video or on none")
        except ValueError as error:
            raise DataError(f"{table}, line {line}: {error}") from error
        annotation.intervals.append(interval)
        people[path, interval.track].append((line, interval))

    for rows in people.values():
        for (line, first), (other, second) in pairwise(sorted(rows, key=lambda row: row[1].start_s)):
            if second.start_s < first.end_s - TIME_SLACK_S:
                raise DataError(f"{table}, line {other}: overlaps line {line} in time")
    if not annotations:
        raise DataError(f"{table}: no rows below the header")
    return annotations


def _form(interval: PhaseInterval) -> tuple[bool, bool]:
    return interval.track is None, interval.box is None


def _read_interval(row: dict[str, str]) -> PhaseInterval:
    phase = row["phase"].lower().replace("-", "_").replace(" ", "_")
    if phase not in PHASES:
        raise ValueError(f"phase is {row['phase']!r}; write one of {', '.join(PHASES)}")
    start_s, end_s = _number(row, "start_s"), _number(row, "end_s")
    if end_s <= start_s:
        raise ValueError("end_s must be later than start_s")
    track = _number(row, "track") if row.get("track") else None
    if track is not None and not (track.is_integer() and track < 1 << 31):
        raise ValueError(f"track is {row['track']!r}; write a whole number")
    box = None
    if any(row.get(name) for name in Box._fields):
        box = Box(*(_number(row, name) for name in Box._fields))
        if track is None or min(box[2:]) < 1e-3 or max(box.x + box.width, box.y + box.height) > 1.01:
            raise ValueError("a box needs a track, and x, y, width and height as fractions of the picture")
    return PhaseInterval(None if track is None else int(track), PHASES.index(phase), start_s, end_s, box)


def _number(row: dict[str, str], column: str) -> float:
    text = row.get(column, "")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(
            f"{column} is {text!r}, which may hold thousands or decimals; use a point or no comma"
        )
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise ValueError(f"{column} is {text!r}; write a number of 0 or more, such as 1.5")
    return value
