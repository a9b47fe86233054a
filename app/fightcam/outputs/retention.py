"""Decides which snapshots and clips go."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from fightcam.config.schema import EvidenceConfig
from fightcam.events import ID_PATTERN
from fightcam.outputs.disks import MEGABYTE
from fightcam.outputs.store import EventStore

_MEDIA_NAME = re.compile(ID_PATTERN + r"\.(jpg|mp4)")


class Kept(NamedTuple):
    id: str
    size_bytes: int
    age_s: float
    marked: bool


def choose_to_delete(
    kept: Sequence[Kept], config: EvidenceConfig, free_bytes: int, needed_bytes: int = 0
) -> list[str]:
    """`kept` is oldest first. `needed_bytes` is the room wanted above the free-space floor."""
    too_old = {item for item in kept if item.age_s > config.max_age_days * 86400 and not item.marked}
    total_bytes = sum(item.size_bytes for item in kept)
    surplus_bytes = total_bytes - config.max_size_mb * MEGABYTE
    short_bytes = config.min_free_mb * MEGABYTE + needed_bytes - free_bytes
    # If something else has filled the disk, deleting every clip would lose them and mend nothing.
    if config.enabled and short_bytes <= total_bytes:
        surplus_bytes = max(surplus_bytes, short_bytes)

    doomed = []
    for item in sorted(kept, key=lambda item: (item not in too_old, item.marked)):
        if item in too_old or surplus_bytes > 0:
            doomed.append(item.id)
            surplus_bytes -= item.size_bytes
    return doomed


def enforce_retention(
    store: EventStore, config: EvidenceConfig, free_bytes: int, needed_bytes: int, recording: str | None
) -> None:
    """Touches only files that fightcam named. Those unknown to the store go for room, never for age."""
    sizes: Counter[str] = Counter()
    for path in store.media.iterdir():
        if _MEDIA_NAME.fullmatch(path.name) and path.stem != recording:
            sizes[path.stem] += path.stat().st_size
    ages = store.ages()
    kept = [Kept(event_id, sizes[event_id], 0.0, False) for event_id in sorted(sizes.keys() - ages.keys())]
    kept += [Kept(event_id, sizes[event_id], *age) for event_id, age in ages.items() if event_id in sizes]
    for event_id in choose_to_delete(kept, config, free_bytes, needed_bytes):
        store.delete_media(event_id)
