"""Which recording a scanned file is: its checksum, and when it was filmed."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import av

from fightcam.files import sha256_of

_TIME_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_. T]{0,3}(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:\d{3})?(?!\d)"
)
_EARLIEST_YEAR = 2001  # a recorder without a clock starts at 1970 or 2000


def checksum(path: Path) -> str | None:
    with suppress(OSError):
        return sha256_of(path) if path.is_file() else None
    return None


def stated_time(path: Path) -> str | None:
    """The time that a video's name states, or else its tags, in ISO 8601; with a zone if they give one."""
    for numbers in _TIME_IN_NAME.findall(path.name):
        with suppress(ValueError):
            return datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*numbers)).isoformat()
    with (
        suppress(av.FFmpegError, OSError, ValueError),
        av.open(f"file:{path}", metadata_errors="replace") as file,
    ):
        if file.format.name == "dhav" and file.start_time:  # Dahua's timestamps are its local time
            time = datetime.fromtimestamp(file.start_time / av.time_base, UTC).replace(tzinfo=None)
        else:
            time = datetime.fromisoformat(file.metadata.get("creation_time", ""))
        return time.isoformat(timespec="seconds") if time.year >= _EARLIEST_YEAR else None
    return None
