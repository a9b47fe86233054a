"""All that is known of one event, as files to hand over."""

import hashlib
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from fightcam.errors import FightcamError
from fightcam.evidence.event_media import EventMedia
from fightcam.files import sha256_of

Content = Path | bytes

_WHY_NO_CLIP = {
    "recording": "It is still being recorded.",
    "expired": "It has expired.",
    "deleted": "It was deleted by the owner.",
    "missing": "It is missing.",
    "none": "None was recorded.",
}
_MARKS = {"fight": "a fight", "false_alarm": "a false alarm", None: "not marked"}


def bundle_files(media: EventMedia) -> dict[str, Content]:
    """The bundle's files, by name. SHA256SUMS has the sums from the recording, for unchanged files."""
    origin, notes = media.event.provenance, dict[str, str]()
    files: dict[str, Content] = {}
    sums: dict[str, str | None] = {}
    for name, content, recorded, note in (*_clips(media), *_snapshot(media)):
        notes[name] = note
        if content is not None:
            files[name] = content
            sums[name] = recorded or _sha256(content)
    facts = _facts(media) | {
        "SHA-256 of the clip, at recording": origin.clip_sha256 or "none was taken",
        "SHA-256 of the snapshot, at recording": origin.snapshot_sha256 or "none was taken",
    }
    lines = [f"{label}: {value}" for label, value in facts.items()]
    lines += ["", *(f"{name}: {note}" for name, note in notes.items())]
    lines += [
        "",
        "To check the files: sha256sum -c SHA256SUMS",
        "An alert is a machine's guess, and no proof.",
    ]
    files["facts.txt"] = sheet = "".join(f"{line}\r\n" for line in lines).encode()
    sums["facts.txt"] = _sha256(sheet)
    return files | {"SHA256SUMS": "".join(f"{value}  {name}\n" for name, value in sums.items()).encode()}


def _clips(media: EventMedia) -> Iterator[tuple[str, Content | None, str | None, str]]:
    """For each clip in the bundle: its name, content, checksum from the recording, and a note."""
    event, name = media.event, media.name
    if event.clip is None:
        yield "No clip", None, None, _WHY_NO_CLIP[event.clip_state]
        return
    recorded, masked = event.provenance.clip_sha256, bool(media.new_masks)
    try:
        media.check_clip()
    except FightcamError as error:
        yield f"{name}_DAMAGED.mp4", None if masked else event.clip, recorded, str(error)
        return
    yield f"{name}.mp4", media.captioned(), None, "The whole clip, encoded again with the camera and time."
    if masked:
        yield "No original", None, None, "It shows an area that has been masked since."
    else:
        kind = "the camera's own packets" if event.provenance.own_packets else "encoded by fightcam"
        cut = " The recording was cut off." if event.provenance.rescued else ""
        yield f"{name}_original.mp4", event.clip, recorded, f"The clip as it was recorded: {kind}.{cut}"


def _snapshot(media: EventMedia) -> Iterator[tuple[str, Content | None, str | None, str]]:
    path, recorded = media.event.snapshot, media.event.provenance.snapshot_sha256
    if path is None:
        return
    masked = bool(media.new_masks)
    if recorded and sha256_of(path) != recorded:
        note = "The snapshot has been damaged or changed since it was recorded."
        yield f"{media.name}_DAMAGED.jpg", None if masked else path, recorded, note
    else:
        note = "The picture that raised the alert" + (", with masks drawn since." if masked else ".")
        yield f"{media.name}.jpg", media.snapshot(), None if masked else recorded, note


def _facts(media: EventMedia) -> dict[str, object]:
    event, latest, alerted = media.event, media.event.latest, media.alerted
    unknown = "unknown" if event.end else "it is going on"
    facts = {
        "Event": event.id,
        "Camera": latest.camera,
        "Zone": latest.zone and repr(latest.zone),
        "Alert raised": alerted.isoformat(" ", "seconds"),
        "Clock": "synchronised" if event.start.clock_synced else "NOT synchronised; all times may be wrong",
        "Clip begins": event.clip and media.begins.isoformat(" ", "seconds"),
        "Length of the fight": unknown if latest.duration_s is None else f"{latest.duration_s:.1f} s",
        "Highest score": f"{latest.score:.3f}",
        "Threshold": latest.threshold,
        "Kind": "a test alarm" if latest.test else "simulated" if latest.simulated else None,
        "Acknowledged": event.acknowledged
        and event.acknowledged.astimezone(alerted.tzinfo).isoformat(" ", "seconds"),
        "The owner's mark": _MARKS[event.label],
        "Handed over by": f"fightcam {version('fightcam')}",
    }
    return {label: value for label, value in facts.items() if value is not None}


def _sha256(content: Content) -> str:
    return sha256_of(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest()
