"""The spool: a plain file of events that the store has not taken yet, so that they outlast a crash."""

import logging
from pathlib import Path

from pydantic import BaseModel, ValidationError

from fightcam.errors import OutputError
from fightcam.events import Event, ScoreCurve
from fightcam.files import write_atomically

log = logging.getLogger(__name__)

SPOOL_FILE = "unstored.json"
SPOOL_VERSION = 1


class SpooledEvent(BaseModel):
    event: Event
    start_s: float = 0.0
    alert_s: float = 0.0
    trace: ScoreCurve = []
    sent: bool = False
    """The broker has confirmed it."""


class _Versioned(BaseModel):
    version: int = SPOOL_VERSION


class _Spool(_Versioned):
    entries: list[SpooledEvent]


def read_spool(folder: Path) -> list[SpooledEvent]:
    """The events that an earlier run left, with an end for each fight that it left open."""
    path = folder / SPOOL_FILE
    try:
        content = path.read_bytes()
        if _Versioned.model_validate_json(content).version > SPOOL_VERSION:
            raise OutputError(f"{path} was written by a newer fightcam. Upgrade this one.")
        entries = _Spool.model_validate_json(content).entries
    except FileNotFoundError:
        return []
    except ValidationError:
        log.warning("%s is damaged, so the events in it are lost", path)
        return []
    latest = {entry.event.id: entry for entry in entries}.values()
    unended = [entry for entry in latest if entry.event.event_type == "fight_start"]
    return entries + [SpooledEvent(event=entry.event.interrupted(), trace=entry.trace) for entry in unended]


def write_spool(folder: Path, entries: list[SpooledEvent]) -> None:
    if entries:
        write_atomically(folder / SPOOL_FILE, _Spool(entries=entries).model_dump_json().encode(), 0o640)
    else:
        (folder / SPOOL_FILE).unlink(missing_ok=True)
