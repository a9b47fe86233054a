"""Protects files from being overwritten: an output option replaces only a file that fightcam signed.

Otherwise a slip such as `--annotate cam*.mp4` would erase the first recording.
"""

from pathlib import Path

import av

from fightcam.detection.model import is_fightcam_model
from fightcam.errors import FightcamError

SIGNATURE = "Written by fightcam"
EXPORT_SIGNATURE = "Exported by fightcam"
CAMERA_TAG = "album"
"""The MP4 tag in which an exported clip names its camera."""

SCORES_HEADER = "file,fold,score"

_ENDS_BYTES = 1 << 16


def refuse_overwriting(*paths: Path) -> None:
    for path in paths:
        if not may_replace(path):
            raise FightcamError(
                f"{path} exists, and is not an output of fightcam, so it is left alone; name a new file"
            )


def may_replace(path: Path, signature: str = SIGNATURE) -> bool:
    if not path.is_file() or not (size := path.stat().st_size):
        return True  # whoever writes there reports a folder or a device
    if path.suffix == ".tflite":
        return is_fightcam_model(path)
    with path.open("rb") as file:
        start = file.read(_ENDS_BYTES)
        file.seek(max(size - _ENDS_BYTES, 0))
        end = file.read()
    if start[4:8] == b"ftyp":
        return _tags_of(path).get("comment") == signature
    if path.suffix == ".csv":
        return start.startswith(f"{SCORES_HEADER}\r\n".encode())
    is_document = path.suffix.lower() in (".html", ".htm", ".edl", ".png", ".svg", ".pdf")
    return is_document and any(signature.encode() in part for part in (start, end))


def camera_of(video: Path) -> str | None:
    """The camera that took a video; None unless fightcam exported it."""
    tags = _tags_of(video)
    return tags.get(CAMERA_TAG) if tags.get("comment") == EXPORT_SIGNATURE else None


def _tags_of(video: Path) -> dict[str, str]:
    try:
        with av.open(f"file:{video}", metadata_errors="replace") as container:
            return dict(container.metadata)
    except av.FFmpegError:
        return {}
