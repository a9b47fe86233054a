"""Lists again the snapshots and clips that the store does not know, as when a disk outlives its card."""

import stat
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from fightcam.errors import VideoError
from fightcam.events import Event
from fightcam.evidence.provenance import Provenance
from fightcam.evidence.retention import MEDIA_NAME
from fightcam.evidence.store import EventStore
from fightcam.sources.file import video_duration_s

UNKNOWN_CAMERA = "unknown"


class FoundEvent(NamedTuple):
    start: Event
    end: Event
    is_fight: bool
    """Whether its files are read-only, as those of a marked fight are."""


def find_unlisted(store: EventStore, camera: str, recording: Collection[str]) -> list[FoundEvent]:
    """An event for each id in the media folder that the store lacks, oldest first. Its time is in its id."""
    names = {path.stem for path in store.media.iterdir() if MEDIA_NAME.fullmatch(path.name)}
    found = []
    for event_id in sorted(names - store.ages().keys() - store.deleted_ids() - set(recording)):
        clip, snapshot = store.find_media(event_id, ".mp4"), store.find_media(event_id, ".jpg")
        if (file := clip or snapshot) is None:
            continue
        with suppress(ValueError, FileNotFoundError):  # its id has no real date, or it has just gone
            time = datetime.strptime(event_id[:15], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)
            start = Event(id=event_id, event_type="fight_start", camera=camera, time=time, score=0)
            end = start.interrupted()
            with suppress(VideoError):
                end = end.model_copy(update={"duration_s": clip and video_duration_s(clip)})
            found.append(FoundEvent(start, end, not file.stat().st_mode & stat.S_IWUSR))
    return found


def list_again(store: EventStore, found: list[FoundEvent], now: datetime | None) -> None:
    """Stores the events, which reach no output. They have their true age if `now` can be believed."""
    columns = "id, started, ended, label, time_s, camera, provenance, stored_at_s, start_s, alert_s, trace"
    values = "?, ?, ?, ?, ?, ?, ?, elapsed_s - ?, 0, 0, '[]'"
    rows = [
        (
            *(start.id, start.model_dump_json(), end.model_dump_json(), "fight" if is_fight else None),
            *(start.time.timestamp(), start.camera, Provenance(found=True).model_dump_json()),
            max((now - start.time).total_seconds(), 0) if now else 0,
        )
        for start, end, is_fight in found
    ]
    with store.database.transaction() as db:
        db.executemany(f"INSERT OR IGNORE INTO events ({columns}) SELECT {values} FROM age", rows)
