"""Copies marked clips out, in the folders that `fightcam train` takes."""

import filecmp
import logging
import re
from pathlib import Path

from fightcam.config.schema import Config
from fightcam.errors import OutputError
from fightcam.events import ID_PATTERN
from fightcam.evidence.clips import copy_packets
from fightcam.evidence.event_media import EventMedia
from fightcam.evidence.store import EventStore, StoredEvent
from fightcam.files import partial_video
from fightcam.overwriting import CAMERA_TAG, EXPORT_SIGNATURE, may_replace
from fightcam.video.writer import VideoWriter

log = logging.getLogger(__name__)

FOLDERS = {"fight": "fight", "false_alarm": "normal"}

_LEAD_S = 2.0  # the score rises once the detector's window is full of fighting


def drop_stale_exports(config: Config, folder: Path) -> None:
    """Deletes exported clips that were since deleted or marked otherwise. Those of unknown events stay."""
    store = EventStore.of(config)
    deleted = store.deleted_ids()
    for label, name in FOLDERS.items():
        for path in sorted((folder / name).glob("*.mp4")):
            event = store.get(path.stem) if re.fullmatch(ID_PATTERN, path.stem) else None
            if path.stem in deleted or (event and event.label != label):
                if _is_export_of(event, path):
                    path.unlink()
                else:
                    log.warning(
                        "%s is deleted or unmarked, but not as fightcam exports it, so it stays", path
                    )
            elif event and not event.clip and EventMedia(event, config).new_masks:
                log.warning("%s may lack a mask, and its clip is gone, so it cannot be exported again", path)


def export_marked(media: EventMedia, folder: Path) -> Path:
    """Writes `fight/<id>.mp4` or `normal/<id>.mp4`. A damaged clip raises FightcamError."""
    event = media.event
    assert event.label is not None
    target = folder / FOLDERS[event.label] / media.clip.name
    if not _is_export_of(event, target):
        raise FileExistsError(f"{target} is not as fightcam exports it, so it is left alone")
    media.check_clip()
    target.parent.mkdir(parents=True, exist_ok=True)
    tags = {"comment": EXPORT_SIGNATURE, CAMERA_TAG: event.start.camera}
    if (span_s := _span_s(event)) is None and not media.new_masks:
        with partial_video(target.parent) as partial:
            if not copy_packets(media.clip, partial, tags):
                raise OutputError("The clip holds no picture.")
            return partial.replace(target)
    first_s, last_s = span_s or (0, float("inf"))
    with VideoWriter(target, tags=tags) as writer:
        for picture, time_s in media.pictures():
            if time_s > last_s:
                break
            if time_s >= first_s:
                writer.write(picture, time_s)
    return target


def _is_export_of(event: StoredEvent | None, place: Path) -> bool:
    """Whether `place` is free or holds our export. Release 0.1.0 exported false alarms as plain copies."""
    if may_replace(place, EXPORT_SIGNATURE):
        return True
    clip = event and event.clip
    return bool(clip and not place.samefile(clip) and filecmp.cmp(clip, place, shallow=False))


def _span_s(event: StoredEvent) -> tuple[float, float] | None:
    """The part of a fight's clip to export, without the calm ends, which mislead training; None for all."""
    if event.label != "fight" or event.clip_start_s is None:
        return None
    duration_s, first_s = event.latest.duration_s, max(0.0, event.clip_start_s - _LEAD_S)
    if duration_s is None:
        return first_s, float("inf")
    return first_s, max(event.clip_start_s + duration_s, first_s + _LEAD_S)
