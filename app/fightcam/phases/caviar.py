"""The CAVIAR project's ground truth: a box for each person and frame, and what each group is doing."""

import gzip
import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fightcam.errors import DataError
from fightcam.frames import Box
from fightcam.phases.intervals import FIGHT, NORMAL, POST_FIGHT, PRE_FIGHT, AnnotatedTracks, PhaseInterval
from fightcam.phases.observer import BOX_MEASURES, STEP_S, BoxObserver
from fightcam.phases.track_table import TrackTable

# The files do not state these. They hold for all of CAVIAR's videos.
FPS = 25
WIDTH, HEIGHT = 384, 288

MAX_BYTES = 64 << 20
MAX_FRAMES = 3600 * FPS

_SITUATIONS = {"joining": PRE_FIGHT, "fighting": FIGHT, "split up": POST_FIGHT, "leaving victim": POST_FIGHT}
"""The phase of each member of a group whose context is "fighting". Everybody else is normal."""


@dataclass(frozen=True, slots=True)
class Caviar:
    name: str
    """The video's name. Several files may annotate one video."""

    intervals: list[PhaseInterval]
    """One for each person and frame."""

    def track_table(self) -> TrackTable:
        """The measurements that the boxes give without the video."""
        tracks, observer = AnnotatedTracks(self.intervals), BoxObserver(WIDTH, HEIGHT)
        duration_s = max(interval.end_s for interval in self.intervals)
        steps, before_s = [], -STEP_S
        for step in range(math.ceil(duration_s / STEP_S)):
            now = math.ceil(step * (STEP_S * FPS)) / FPS
            steps.append(observer.push(now, observer.in_pixels(tracks(now)), now - before_s))
            before_s = now
        return TrackTable.of(steps, len(BOX_MEASURES), duration_s)


def is_caviar(path: Path) -> bool:
    return path.name.lower().endswith((".xml", ".xml.gz"))


def read_caviar(path: Path) -> Caviar:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise DataError(f"{path}: over the limit of {MAX_BYTES >> 20} MB of XML")
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, gzip.BadGzipFile, EOFError, zlib.error, LookupError, ValueError) as error:
        raise DataError(f"{path}: not readable XML ({error})") from error
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error

    intervals = []
    for frame in root.iterfind("frame"):
        try:
            intervals += _read_frame(frame)
        except ValueError as error:
            raise DataError(f"{path}, frame {frame.get('number')!r}: {error}") from error
    if not intervals:
        raise DataError(f"{path}: holds no CAVIAR tracks (dataset > frame > objectlist > object > box)")
    return Caviar(root.get("name") or path.name, intervals)


def _read_frame(frame: Element) -> list[PhaseInterval]:
    number = int(frame.get("number", ""))
    if not 0 <= number < MAX_FRAMES:
        raise ValueError(f"frame numbers must lie between 0 and {MAX_FRAMES - 1}")
    phases = {}
    for group in frame.iterfind("grouplist/group"):
        if group.findtext(".//context", "").strip() == "fighting":
            phase = _SITUATIONS.get(group.findtext(".//situation", "").strip(), NORMAL)
            phases.update({int(member): phase for member in group.findtext("members", "").split(",")})

    intervals = []
    for person in frame.iterfind("objectlist/object"):
        track, element = int(person.get("id", "")), person.find("box")
        if element is None or not 0 <= track < 1 << 31:
            raise ValueError(f"object {track} needs a box, and an id of 0 or more")
        x, y, width, height = numbers = [float(element.get(key, "")) for key in ("xc", "yc", "w", "h")]
        if not all(abs(value) <= 2 * WIDTH for value in numbers):
            raise ValueError(f"object {track} lies outside CAVIAR's {WIDTH}x{HEIGHT} picture")
        width, height = max(width, 1), max(height, 1)
        box = Box((x - width / 2) / WIDTH, (y - height / 2) / HEIGHT, width / WIDTH, height / HEIGHT)
        intervals.append(
            PhaseInterval(track, phases.get(track, NORMAL), number / FPS, (number + 1) / FPS, box)
        )
    return intervals
