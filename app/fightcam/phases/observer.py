"""From frames to one row of measurements per person, ten times a second."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fightcam.detection.zones import polygon_mask
from fightcam.frames import Box, Floats, Frame, Image, Polygon
from fightcam.motion.cadence import Cadence
from fightcam.phases import geometry
from fightcam.phases.blobs import BlobFinder, Rect
from fightcam.phases.cuboids import CUBOID_LENGTH, CuboidFinder
from fightcam.phases.limbs import LIMBS, contains, measure_limbs
from fightcam.phases.tracker import Tracker

VERSION = 1
"""The version of the measurements. Raise it when any changes: older models are then refused."""

STEP_S = 0.1
BOX_MEASURES = ("vx", "vy", *geometry.OWN, *geometry.PAIR)
PIXEL_MEASURES = (*BOX_MEASURES, *LIMBS, "partner_limb", "cuboids", "response", "response_squared")

_PIXELS = 160 * 120
_MIN_SIDE = 24
_MAX_REPEAT_S = 0.25
_CUT_LEVELS, _CUT_SHARE = 20, 0.4

GivenTracks = Callable[[float], Mapping[int, Box]]
"""Each person's box at a time, in place of the tracker."""


@dataclass(frozen=True, slots=True)
class TrackedFrame:
    """One analysed moment. Row i of `boxes` and `measures` belongs to `tracks[i]`."""

    time_s: float
    tracks: list[int]
    boxes: Floats
    """x, y, width, height as fractions of the picture."""

    measures: Floats
    cuboids: NDArray[np.int8]
    owners: NDArray[np.intp]
    """The row that each cuboid belongs to."""


class BoxObserver:
    """Measures tracks that come without pictures."""

    def __init__(self, width: float, height: float) -> None:
        self._scale = np.array([width, height, width, height], np.float32)
        self.bodies: dict[int, geometry.Body] = {}
        self.pairings: list[geometry.Pairing] = []

    def in_pixels(self, boxes: Mapping[int, Box]) -> dict[int, Rect]:
        width, height = self._scale[:2].tolist()
        return {
            number: Rect(x * width, y * height, (x + w) * width, (y + h) * height)
            for number, (x, y, w, h) in boxes.items()
        }

    def push(self, time_s: float, rects: Mapping[int, Rect], elapsed_s: float) -> TrackedFrame:
        self.bodies = {n: geometry.move(self.bodies.get(n), rect, elapsed_s) for n, rect in rects.items()}
        self.pairings = [geometry.pair_up(number, self.bodies) for number in rects]
        rows = [
            (body.velocity.real / body.size, body.velocity.imag / body.size, *body.measures, *pair.measures)
            for body, pair in zip(self.bodies.values(), self.pairings, strict=True)
        ]
        boxes = (np.array(list(rects.values()), np.float32).reshape(-1, 4) / self._scale).clip(0, 1)
        boxes[:, 2:] -= boxes[:, :2]
        measures = np.array(rows, np.float32).reshape(-1, len(BOX_MEASURES))
        return TrackedFrame(
            time_s, list(rects), boxes, measures, np.empty((0, CUBOID_LENGTH), np.int8), np.empty(0, np.intp)
        )


class PeopleObserver:
    """Tracks and measures people in a still camera's frames. A cut, a gap or new light ends all tracks."""

    def __init__(self, ignore: Sequence[Polygon] = (), given: GivenTracks | None = None) -> None:
        self._ignore = ignore
        self._given = given
        self._numbers = itertools.count(1)
        self._shot: _Shot | None = None
        self._cadence = Cadence(STEP_S, "steady")

    def reset(self) -> None:
        self._cadence.reset()

    def push(self, frame: Frame) -> TrackedFrame | None:
        """Measures the people in a frame; None if the frame is not analysed."""
        if self._cadence.is_early(now := frame.time_s):
            return None
        shot = self._shot if self._cadence.follows(now) else None
        picture = _shrink(frame.gray)
        if shot and shot.picture.shape == picture.shape:
            picture &= shot.mask
            if shot.is_repeat(picture, now):
                return None
            if not shot.is_cut(picture):
                self._cadence.take(now)
                return shot.push(picture, now)
        mask = ~polygon_mask(self._ignore, (picture.shape[0], picture.shape[1])) * np.uint8(255)
        self._shot = _Shot(picture & mask, now, mask, Tracker(picture.shape, self._numbers), self._given)
        self._cadence.take(now, afresh=True)
        return None


class _Shot:
    """The state of one unbroken run of pictures."""

    def __init__(
        self, picture: Image, time_s: float, mask: Image, tracker: Tracker, given: GivenTracks | None
    ) -> None:
        self.picture, self.time_s, self.mask = picture, time_s, mask
        self._tracker, self._given = tracker, given
        self._blobs = BlobFinder(picture)
        self._cuboids = CuboidFinder(picture)
        self._boxes = BoxObserver(picture.shape[1], picture.shape[0])
        self._visible = cv2.countNonZero(mask)
        self._busy = False

    def is_repeat(self, picture: Image, now: float) -> bool:
        """Whether a frame repeats the last. It would read as a dead stop, and the next one as a leap."""
        return (
            self._busy
            and now - self.time_s < _MAX_REPEAT_S
            and cv2.norm(picture, self.picture, cv2.NORM_INF) < 6
        )

    def is_cut(self, picture: Image) -> bool:
        changed = np.count_nonzero(cv2.absdiff(picture, self.picture) > _CUT_LEVELS)
        return bool(changed > _CUT_SHARE * self._visible)

    def push(self, picture: Image, now: float) -> TrackedFrame:
        before, elapsed_s = self.picture, now - self.time_s
        self.picture, self.time_s = picture, now
        blobs = self._blobs.push(picture, elapsed_s)
        self._busy = bool(blobs)
        if self._given:
            tracks = self._boxes.in_pixels(self._given(now))
        else:
            tracks = self._tracker.push(blobs, self._blobs, elapsed_s)
        step = self._boxes.push(now, tracks, elapsed_s)
        self._cuboids.push(picture)
        if not tracks:
            measures = np.empty((0, len(PIXEL_MEASURES)), np.float32)
            return TrackedFrame(now, [], step.boxes, measures, step.cuboids, step.owners)

        rects = np.array(list(tracks.values()), np.float32)
        sizes = np.array([body.size for body in self._boxes.bodies.values()], np.float32)
        limbs = measure_limbs(before, picture, self._blobs.moving, elapsed_s, rects, sizes)
        fastest = dict(zip(tracks, limbs[:, LIMBS.index("fastest_limb")].tolist(), strict=True))
        response, points, descriptors = self._cuboids.find()
        inside = contains(rects, points)
        rest = []
        for rect, pair, count in zip(tracks.values(), self._boxes.pairings, inside.sum(axis=1), strict=True):
            area = response[rect.pixels()]
            mean, deviation = (value.item() for value in cv2.meanStdDev(area)) if area.size else (0.0, 0.0)
            partner_limb = 0.0 if pair.partner is None else fastest[pair.partner]
            rest.append((partner_limb, count, mean, mean**2 + deviation**2))
        owners, owned = np.nonzero(inside)
        measures = np.concatenate([step.measures, limbs, rest], axis=1, dtype=np.float32)
        return TrackedFrame(now, step.tracks, step.boxes, measures, descriptors[owned], owners)


def _shrink(gray: Image) -> Image:
    """Shrinks a picture in proportion. Halving last averages the noise, at the same cost for any size."""
    scale = math.sqrt(_PIXELS / gray.size)
    height, width = (max(round(side * scale), _MIN_SIDE) for side in gray.shape)
    double = cv2.resize(gray, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
