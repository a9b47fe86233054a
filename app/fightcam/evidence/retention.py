"""Decides which snapshots and clips go."""

import re
import shutil
import stat
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from fightcam.config.sections.storage import EvidenceConfig
from fightcam.events import ID_PATTERN
from fightcam.evidence.disks import MEGABYTE
from fightcam.evidence.store import EventStore, Label

ROOM_FOR_A_CLIP = 20 * MEGABYTE
_MEDIA_NAME = re.compile(ID_PATTERN + r"\.(jpg|mp4)")


class StoredMedia(NamedTuple):
    id: str
    size_bytes: int
    age_s: float
    label: Label | None


def choose_to_delete(
    kept: Sequence[StoredMedia], config: EvidenceConfig, free_bytes: int, needed_bytes: int = 0
) -> list[str]:
    """The ids to delete, from `kept`, oldest first. `needed_bytes` is wanted above the free-space floor.

    What is marked as a fight never goes, and the newest only for its age.
    """
    too_old = {item for item in kept if item.age_s > config.max_age_days * 86400 and not item.label}
    spare = [item for item in kept if item in too_old or (item.label != "fight" and item is not kept[-1])]
    spare_bytes = sum(item.size_bytes for item in spare)
    surplus_bytes = sum(item.size_bytes for item in kept) - config.max_size_mb * MEGABYTE
    short_bytes = config.min_free_mb * MEGABYTE - free_bytes
    # If something else has filled the disk, deleting every clip would lose them and mend nothing.
    for wanted_bytes in (short_bytes, short_bytes + needed_bytes):
        if config.enabled and wanted_bytes <= spare_bytes:
            surplus_bytes = max(surplus_bytes, wanted_bytes)

    doomed = []
    for item in sorted(spare, key=lambda item: (item not in too_old, bool(item.label))):
        if item in too_old or surplus_bytes > 0:
            doomed.append(item.id)
            surplus_bytes -= item.size_bytes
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
    on_deleted: Callable[[str], None],
) -> bool:
    """Deletes media beyond the limits. Returns False if what must stay is over `max_size_mb`.

    `newest` is the latest id, which may not be stored yet. Touches only files that fightcam named. Those
    unknown to the store go for room, never for age.
    """
    kept = _kept(store, newest, recording)
    for item in kept:
        if item.label == "fight":
            store.protect_media(item.id, True)
    doomed = set(choose_to_delete(kept, config, free_bytes, ROOM_FOR_A_CLIP))
    for event_id in doomed:
        store.delete_media(event_id)
        on_deleted(event_id)
    return sum(item.size_bytes for item in kept if item.id not in doomed) <= config.max_size_mb * MEGABYTE


def _kept(store: EventStore, newest: str | None, recording: Collection[str]) -> list[StoredMedia]:
    sizes: Counter[str] = Counter()
    protected: dict[str, Label | None] = {}
    for path in store.media.iterdir():
        if _MEDIA_NAME.fullmatch(path.name) and (path.stem == newest or path.stem not in recording):
            with suppress(FileNotFoundError):  # the owner has just deleted it
                status = path.stat()
                sizes[path.stem] += status.st_size
                if not status.st_mode & stat.S_IWUSR:
                    protected[path.stem] = "fight"
    ages = store.ages()
    kept = [
        StoredMedia(name, sizes[name], 0.0, protected.get(name))
        for name in sorted(sizes.keys() - ages.keys())
    ]
    kept += [
        StoredMedia(event_id, sizes[event_id], *age) for event_id, age in ages.items() if event_id in sizes
    ]
    return sorted(kept, key=lambda item: item.id == newest)
