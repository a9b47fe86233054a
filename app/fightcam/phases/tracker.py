"""Follows people from blob to blob. A track is a number and a box, and is forgotten when it ends."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

from fightcam.frames import Floats
from fightcam.phases.blobs import BlobFinder, Rect

MAX_TRACKS = 12
MAX_STILL_S = 3.0
"""A track outlives its last movement by at most this long."""

MAX_AGE_S = 120.0
"""A track ends at this age, and whoever is still there gets a new number."""

_CONFIRMATIONS = 2
_MAX_MERGED_S = 10.0
_REACH = 0.8  # body sizes between the expected place and a blob
_GREYS_WEIGHT = 2.0
_OUTWARDS = (-1, -1, 1, 1)


@dataclass(slots=True, eq=False)
class _Track:
    rect: Rect
    gray_histogram: Floats
    origin: tuple[float, float]
    number: int = 0
    """0 until the track is confirmed."""

    vx: float = 0.0
    vy: float = 0.0
    sightings: int = 1
    age_s: float = 0.0
    still_s: float = 0.0
    merged_s: float = 0.0
    hidden_s: float = 0.0
    """How long it has shared a blob with no room for a second person."""

    has_walked: bool = False
    """Whether it has moved across the picture. Until then it may be the head or hand of somebody standing."""

    def is_part_of(self, blob: Rect) -> bool:
        return not self.has_walked and (
            self.rect.height < 0.5 * blob.height or self.rect.area < 0.08 * blob.area
        )

    def is_twin_of(self, other: "_Track") -> bool:
        """Whether two tracks lie above each other, and so are on one body."""
        apart = abs(self.rect.centre[0] - other.rect.centre[0])
        return not (self.has_walked or self.merged_s) and apart < 0.3 * max(self.rect.width, other.rect.width)

    def cost(self, blob: Rect, gray_histogram: Floats) -> float:
        size = max(self.rect.width, self.rect.height)
        distance = math.dist(self.rect.centre, blob.centre) / size
        if distance > _REACH and self.rect.overlap(blob) < 0.5:
            return math.inf
        unlike = 1 - float(self.gray_histogram @ gray_histogram)
        return distance + _GREYS_WEIGHT * unlike + 0.1 * abs(math.log(blob.area / self.rect.area))

    def follow(self, blob: Rect, gray_histogram: Floats, elapsed_s: float) -> None:
        # A blob that is much smaller is a limb of somebody who stands, so the box hardly shrinks to it.
        inwards = 0.1 if blob.height < 0.6 * self.rect.height else 0.5
        rect = Rect(
            *(
                old + (new - old) * (0.8 if (new - old) * outwards > 0 else inwards)
                for old, new, outwards in zip(self.rect, blob, _OUTWARDS, strict=True)
            )
        )
        (old_x, old_y), (x, y) = self.rect.centre, rect.centre
        if not self.merged_s:
            self.vx += 0.4 * (x - old_x) / elapsed_s
            self.vy += 0.2 * (y - old_y) / elapsed_s
        self.rect = rect
        self.gray_histogram = 0.8 * self.gray_histogram + 0.2 * gray_histogram
        self.sightings += 1
        self.has_walked |= self.sightings > 4 and math.dist(self.origin, (x, y)) > 0.7 * rect.height
        self.still_s = self.merged_s = self.hidden_s = 0.0

    def share(self, blob: Rect, group: Rect, elapsed_s: float) -> None:
        """Moves a track that shares a blob. It keeps its histogram and size, and follows the blob's edge."""
        pulls = [
            edge - own if own == outermost or (edge - own) * outwards < 0 else 0
            for own, outermost, edge, outwards in zip(self.rect, group, blob, _OUTWARDS, strict=True)
        ]
        dx, dy = pulls[0] + pulls[2], pulls[1] + pulls[3]
        self.rect = self.rect.shifted(dx / 2, dy / 2)
        if not self.has_walked:  # it has yet to show its whole body
            left, top, right, bottom = self.rect
            spare = max(0.3 * (bottom - top) - (right - left), 0) / 2
            top, bottom = min(top, (top + blob.top) / 2), max(bottom, (bottom + blob.bottom) / 2)
            self.rect = Rect(left - spare, top, right + spare, bottom)
        self.vx *= 0.7 if dx * self.vx < 0 else 0.95
        self.vy *= 0.7
        self.merged_s += elapsed_s
        self.still_s = 0.0


class Tracker:
    def __init__(self, shape: tuple[int, ...], numbers: Iterator[int]) -> None:
        self._picture = Rect(0, 0, shape[1], shape[0])
        self._numbers = numbers
        self._tracks: list[_Track] = []

    def push(self, blobs: list[Rect], finder: BlobFinder, elapsed_s: float) -> dict[int, Rect]:
        """The box of each confirmed track, by its number."""
        for track in self._tracks:
            track.rect = track.rect.shifted(track.vx * elapsed_s, track.vy * elapsed_s)
            track.age_s += elapsed_s
        blobs = self._join_limbs(blobs)
        gray_histogram = [finder.gray_histogram(blob) for blob in blobs]
        holders = self._assign(blobs, gray_histogram)

        for blob, histogram, tracks in zip(blobs, gray_histogram, holders, strict=True):
            if len(tracks) > 1:
                self._drop_fragments(blob, tracks)
            if len(tracks) == 1:
                tracks[0].follow(blob, histogram, elapsed_s)
            elif tracks:
                group = reduce(Rect.joined, (track.rect for track in tracks))
                for track in tracks:
                    track.share(blob, group, elapsed_s)
                elder, *others = sorted(tracks, key=lambda track: -track.sightings)
                for track in others:
                    track.hidden_s += elapsed_s if blob.width < 1.2 * elder.rect.width else 0
        held = {track for tracks in holders for track in tracks}
        for track in self._tracks:
            if track not in held:
                gone = not track.has_walked and finder.is_vacated(track.rect)
                track.still_s += math.inf if gone else elapsed_s
                track.vx *= 0.3
                track.vy *= 0.3

        self._tracks = [track for track in self._tracks if self._lives(track)]
        for blob, histogram, tracks in zip(blobs, gray_histogram, holders, strict=True):
            if not tracks:
                self._tracks.append(_Track(blob, histogram, blob.centre))
        # In a crowd, those who move keep their tracks.
        self._tracks = sorted(self._tracks, key=lambda track: track.still_s)[:MAX_TRACKS]
        for track in self._tracks:
            if not track.number and track.sightings >= _CONFIRMATIONS:
                track.number = next(self._numbers)
        return {track.number: track.rect for track in self._tracks if track.number}

    def _join_limbs(self, blobs: list[Rect]) -> list[Rect]:
        """Joins the small blobs within one person's box to the largest blob there."""
        joined: list[Rect] = []
        owned: dict[int, int] = {}
        for blob in blobs:
            owners = [track for track in self._tracks if track.number and track.rect.overlap(blob) > 0.5]
            if len(owners) == 1:
                index = owned.setdefault(owners[0].number, len(joined))
                if index < len(joined) and blob.height < 0.6 * owners[0].rect.height:
                    joined[index] = joined[index].joined(blob)
                    continue
            joined.append(blob)
        return joined

    def _assign(self, blobs: list[Rect], gray_histogram: list[Floats]) -> list[list[_Track]]:
        """Assigns tracks to blobs, cheapest first. A track left over shares the blob that lies on it."""
        pairs = sorted(
            (cost + (0 if track.number else 0.5), t, b)
            for t, track in enumerate(self._tracks)
            for b, blob in enumerate(blobs)
            if (cost := track.cost(blob, gray_histogram[b])) < math.inf
        )
        holders: list[list[_Track]] = [[] for _ in blobs]
        free = dict(enumerate(self._tracks))
        for _, t, b in pairs:
            if t in free and not holders[b]:
                holders[b].append(free.pop(t))
        for track in free.values():
            overlap, b = max(((track.rect.overlap(blob), b) for b, blob in enumerate(blobs)), default=(0, 0))
            if track.number and overlap > 0.4:
                holders[b].append(track)
        return holders

    def _drop_fragments(self, blob: Rect, holders: list[_Track]) -> None:
        """Keeps only the largest of the tracks on one body: a person who starts to move shows in pieces."""
        holders.sort(key=lambda track: (not track.has_walked, -track.rect.area))
        for track in holders[:0:-1]:
            larger = holders[: holders.index(track)]
            if track.is_part_of(blob) or any(track.is_twin_of(other) for other in larger):
                holders.remove(track)
                self._tracks.remove(track)

    def _lives(self, track: _Track) -> bool:
        # Somebody who has hardly been seen is soon forgotten.
        patience_s = min(MAX_STILL_S, 0.4 * track.sightings) if track.number else 0.15
        return (
            track.still_s <= patience_s
            and track.merged_s <= _MAX_MERGED_S
            and track.hidden_s <= patience_s
            and track.age_s <= MAX_AGE_S
            and self._picture.overlap(track.rect) > 0.5
        )
