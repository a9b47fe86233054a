"""All that is known of one event, as files to hand over."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version

from fightcam.errors import FightcamError
from fightcam.evidence.event_media import EventMedia
from fightcam.files import chunks_of, sha256_of

Content = Iterable[bytes]

_WHY_NO_CLIP = {
    "recording": "It is still being recorded.",
    "expired": "It has expired.",
    "deleted": "It was deleted by the owner.",
    "missing": "It is missing.",
    "none": "None was recorded.",
}
_MARKS = {"fight": "a fight", "false_alarm": "a false alarm", None: "not marked"}


def bundle_files(media: EventMedia, captioned: Callable[[], Content]) -> Iterator[tuple[str, Content]]:
    """The bundle's files, with their names. Read each before the next. `captioned` encodes the clip.

    SHA256SUMS has the sums from the recording, for unchanged files.
    """
    origin, notes, sums = media.event.provenance, dict[str, str](), dict[str, str]()
    for name, content, recorded, note in (*_clips(media, captioned), *_snapshot(media)):
        notes[name] = note
        if content is not None:
            digest = hashlib.sha256()
            yield name, _tapped(content, digest.update)
            sums[name] = recorded or digest.hexdigest()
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
    sheet = "".join(f"{line}\r\n" for line in lines).encode()
    sums["facts.txt"] = hashlib.sha256(sheet).hexdigest()
    yield "facts.txt", [sheet]
    yield "SHA256SUMS", ["".join(f"{value}  {name}\n" for name, value in sums.items()).encode()]


def _clips(
    media: EventMedia, captioned: Callable[[], Content]
) -> Iterator[tuple[str, Content | None, str | None, str]]:
    """For each clip in the bundle: its name, content, checksum from the recording, and a note."""
    event, name = media.event, media.name
    if event.clip is None:
        yield "No clip", None, None, _WHY_NO_CLIP[event.clip_state]
        return
    recorded, masked = event.provenance.clip_sha256, bool(media.new_masks)
    try:
        media.check_clip()
    except FightcamError as error:
        yield f"{name}_DAMAGED.mp4", None if masked else chunks_of(event.clip), recorded, str(error)
        return
    yield f"{name}.mp4", captioned(), None, "The clip, encoded again with the camera and time."
    if masked:
        yield "No original", None, None, "It shows an area that has been masked since."
    else:
        kind = "the camera's own packets" if event.provenance.own_packets else "encoded by fightcam"
        yield f"{name}_original.mp4", chunks_of(event.clip), recorded, f"The clip as it was recorded: {kind}."


def _snapshot(media: EventMedia) -> Iterator[tuple[str, Content | None, str | None, str]]:
    path, recorded = media.event.snapshot, media.event.provenance.snapshot_sha256
    if path is None:
        return
    masked = bool(media.new_masks)
    if recorded and sha256_of(path) != recorded:
        note = "The snapshot has been damaged or changed since it was recorded."
        yield f"{media.name}_DAMAGED.jpg", None if masked else chunks_of(path), recorded, note
    else:
        note = "The picture that raised the alert" + (", with masks drawn since." if masked else ".")
        yield f"{media.name}.jpg", [media.snapshot()], None if masked else recorded, note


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
        "The clip is cut short": event.clip and event.provenance.why_cut,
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


def _tapped(content: Content, tap: Callable[[bytes], None]) -> Iterator[bytes]:
    for chunk in content:
        tap(chunk)
        yield chunk
