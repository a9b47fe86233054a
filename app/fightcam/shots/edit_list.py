"""Edit lists in mpv's EDL format. mpv plays one as a single video, with a chapter for each part."""

import os
from collections.abc import Sequence
from pathlib import Path

import av

from fightcam.overwriting import SIGNATURE
from fightcam.shots.listing import clock_range
from fightcam.shots.ranking import Span

_ROUNDING_S = 0.0005  # an edge is a frame's own time; a hair earlier, rounding cannot move that frame across


def edit_list(video: Path, parts: Sequence[Span], saved_as: Path) -> bytes:
    """Plays `parts` of `video`, which it names by a relative path so that the two can be moved together."""
    # The dot stops a name such as "cam://1.mp4" from being read as an address.
    name = os.fsencode(f"./{os.path.relpath(video.resolve(), saved_as.resolve().parent)}")
    origin_s = _first_timestamp_s(video)
    lines = [b"# mpv EDL v0", f"# {SIGNATURE}".encode()]
    for part in parts:
        start_s = max(origin_s + part.start_s - _ROUNDING_S, 0)
        length_s = origin_s + part.end_s - _ROUNDING_S - start_s
        timing = f",{start_s:.4f},{length_s:.4f},title={clock_range(part)}"
        lines.append(b"%%%d%%%b%b" % (len(name), name, timing.encode()))
    return b"\n".join(lines) + b"\n"


def _first_timestamp_s(video: Path) -> float:
    """The timestamp of the first picture. Our times count from it, but an EDL's are the file's own."""
    with av.open(f"file:{video}", metadata_errors="replace") as container:
        stream = container.streams.best("video")
        return float((stream.start_time or 0) * (stream.time_base or 0)) if stream else 0.0
