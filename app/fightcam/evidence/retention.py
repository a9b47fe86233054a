"""Decides which snapshots and clips go."""

import os
import re
import shutil
import stat
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fightcam.config.sections.storage import EvidenceConfig
from fightcam.events import ID_PATTERN
from fightcam.evidence.disks import MEGABYTE
from fightcam.evidence.store import EventStore
from fightcam.learning.peaks import Label

ROOM_FOR_A_CLIP = 20 * MEGABYTE
MEDIA_NAME = re.compile(ID_PATTERN + r"\.(jpg|mp4)")


class StoredMedia(NamedTuple):
    id: str
    size_bytes: int
    age_s: float
    label: Label | None
    frees_room: bool = True
    """Whether it is on the disk that new clips go to."""


def choose_to_delete(
    kept: Sequence[StoredMedia], config: EvidenceConfig, free_bytes: int, needed_bytes: int = 0
) -> list[str]:
    """The ids to delete, from `kept`, oldest first. `needed_bytes` is wanted above the free-space floor.

    What is marked as a fight never goes, and the newest only for its age.
    """
    too_old = {item for item in kept if item.age_s > config.max_age_days * 86400 and not item.label}
    spare = [item for item in kept if item in too_old or (item.label != "fight" and item is not kept[-1])]
    spare_bytes = sum(item.size_bytes for item in spare if item.frees_room)
    surplus_bytes = sum(item.size_bytes for item in kept) - config.max_size_mb * MEGABYTE
    floor_bytes = config.min_free_mb * MEGABYTE - free_bytes
    # If something else has filled the disk, deleting every clip would lose them and mend nothing.
    possible = [
        one for one in (floor_bytes, floor_bytes + needed_bytes) if config.enabled and one <= spare_bytes
    ]
    short_bytes = max(possible, default=0)

    doomed = []
    for item in sorted(spare, key=lambda item: (item not in too_old, bool(item.label))):
        if item in too_old or surplus_bytes > 0 or (short_bytes > 0 and item.frees_room):
            doomed.append(item.id)
            surplus_bytes -= item.size_bytes
            short_bytes -= item.size_bytes * item.frees_room
    return doomed


def goes_if_marked(store: EventStore, config: EvidenceConfig, event_id: str, label: Label | None) -> bool:
    """Whether this new mark would cost the event its pictures at the next tidying."""
    if not store.media.is_dir():
        return False
    kept = [one._replace(label=label) if one.id == event_id else one for one in _kept(store, None, ())]
    return event_id in choose_to_delete(kept, config, shutil.disk_usage(store.media).free, ROOM_FOR_A_CLIP)


def enforce_retention(
    store: EventStore,
    config: EvidenceConfig,
    free_bytes: int,
    newest: str | None,
    recording: Collection[str],
    on_expiry: Callable[[Collection[str]], None],
) -> bool:
    """Deletes media beyond the limits. Returns False if what must stay is over `max_size_mb`.

    `newest` is the latest id, which may not be stored yet. Touches only files that fightcam named. Those
    that the store does not list yet go for room, never for age.
    """
    kept = _kept(store, newest, recording)
    for event_id in (deleted := store.deleted_ids()).intersection(item.id for item in kept):
        store.delete_media(event_id)  # its disk was away at the time
    kept = [item for item in kept if item.id not in deleted]
    for item in kept:
        if item.label == "fight":
            store.protect_media(item.id, True)
    doomed = set(choose_to_delete(kept, config, free_bytes, ROOM_FOR_A_CLIP))
    if doomed:
        on_expiry(doomed)
    for event_id in doomed:
        store.delete_media(event_id)
    return sum(item.size_bytes for item in kept if item.id not in doomed) <= config.max_size_mb * MEGABYTE


def files_in(folders: Iterable[Path]) -> list[Path]:
    """The files in the folders that can be changed. An earlier disk that fails stops no recording."""
    found: list[Path] = []
    for folder in folders:
        with suppress(OSError):
            found += folder.iterdir() if os.access(folder, os.W_OK) else ()
    return found


def _kept(store: EventStore, newest: str | None, recording: Collection[str]) -> list[StoredMedia]:
    sizes: Counter[str] = Counter()
    protected: dict[str, Label | None] = {}
    ages, deleted, disk, elsewhere = store.ages(), store.deleted_ids(), store.media.stat().st_dev, set()
    # In an earlier folder, a file that the store does not list may be another device's.
    earlier = [path for path in files_in(store.folders[1:]) if path.stem in ages or path.stem in deleted]
    for path in (*store.media.iterdir(), *earlier):
        if MEDIA_NAME.fullmatch(path.name) and (path.stem == newest or path.stem not in recording):
            with suppress(FileNotFoundError):  # the owner has just deleted it
                status = path.stat()
                sizes[path.stem] += status.st_size
                if status.st_dev != disk:
                    elsewhere.add(path.stem)
                if not status.st_mode & stat.S_IWUSR:
                    protected[path.stem] = "fight"
    kept = [
        StoredMedia(name, sizes[name], 0.0, protected.get(name))
        for name in sorted(sizes.keys() - ages.keys())
    ]
    kept += [
        StoredMedia(event_id, sizes[event_id], *age, event_id not in elsewhere)
        for event_id, age in ages.items()
        if event_id in sizes
    ]
    return sorted(kept, key=lambda item: item.id == newest)
