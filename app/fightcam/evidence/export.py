"""Copies stored clips out, in the folders that `fightcam train` takes."""

import filecmp
import logging
import shutil
from collections.abc import Iterable
from pathlib import Path

from fightcam.evidence.store import StoredEvent
from fightcam.ownership import EXPORT_SIGNATURE, may_replace
from fightcam.sources.file import read_video
from fightcam.video.writer import VideoWriter

log = logging.getLogger(__name__)

FOLDERS = {"fight": "fight", "false_alarm": "normal"}

_LEAD_S = 2.0  # the score rises once the detector's window is full of fighting


def export_marked(events: Iterable[StoredEvent], folder: Path) -> list[Path]:
    """Writes `fight/<id>.mp4` or `normal/<id>.mp4` for each marked event that has a clip.

    Exporting again into the same folder follows marks that have changed.
    """
    written = []
    for event in events:
        if event.label is None or event.clip is None:
            continue
        target = folder / FOLDERS[event.label] / event.clip.name
        places = [folder / name / target.name for name in FOLDERS.values()]
        if foreign := [place for place in places if not _is_export_of(event.clip, place)]:
            log.warning("%s is not as fightcam exports it, so it is left alone", foreign[0])
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        for place in places:
            place.unlink(missing_ok=True)
        export_clip(event, target)
        written.append(target)
    return written


def _is_export_of(clip: Path, place: Path) -> bool:
    if may_replace(place, EXPORT_SIGNATURE):
        return True
    return place.parent.resolve() != clip.parent.resolve() and filecmp.cmp(clip, place, shallow=False)


def export_clip(event: StoredEvent, target: Path) -> None:
    """A fight loses its calm pre-roll and post-roll, which would teach a model that calm is fighting."""
    assert event.clip is not None
    if event.label != "fight" or event.clip_start_s is None:
        shutil.copyfile(event.clip, target)
        return
    duration_s = event.latest.duration_s
    first_s = max(0.0, event.clip_start_s - _LEAD_S)
    last_s = float("inf") if duration_s is None else max(event.clip_start_s + duration_s, first_s + _LEAD_S)
    with VideoWriter(target, signature=EXPORT_SIGNATURE) as writer:
        for frame in read_video(event.clip):
            if frame.time_s > last_s:
                break
            if frame.time_s >= first_s:
                writer.write(frame.bgr(), frame.time_s)
