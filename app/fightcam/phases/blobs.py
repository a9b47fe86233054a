"""Finds the moving shapes in the pictures of a still camera."""

from typing import NamedTuple

import cv2
import numpy as np

from fightcam.frames import Floats, Image

MAX_BLOBS = 16

_MIN_CHANGE = 10  # grey levels
_NOISE_FACTOR = 5  # times the median change: about 3.4 deviations of Gaussian noise
_MEMORY_S = 0.3
_BACKGROUND_S = 2.0
_MIN_AREA = 20
_MIN_HEIGHT = 7
_MIN_MOVING_SHARE = 0.1
_GREY_BINS = 8


class Rect(NamedTuple):
    """A rectangle in pixels."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def shifted(self, dx: float, dy: float) -> "Rect":
        return Rect(self.left + dx, self.top + dy, self.right + dx, self.bottom + dy)

    def joined(self, other: "Rect") -> "Rect":
        return Rect(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def overlap(self, other: "Rect") -> float:
        """The shared area, as a share of the smaller rectangle."""
        width = min(self.right, other.right) - max(self.left, other.left)
        if width <= 0:
            return 0.0
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        return width * height / min(self.area, other.area) if height > 0 else 0.0

    def pixels(self) -> tuple[slice, slice]:
        left, top, right, bottom = (max(round(edge), 0) for edge in self)
        return slice(top, bottom), slice(left, right)


class BlobFinder:
    """Background subtraction. A blob is what differs from the background, and has moved lately.

    The first test removes a walker's trail. The second removes the hole that somebody leaves in a background
    that was learnt with them in it.
    """

    def __init__(self, first: Image) -> None:
        self._picture = first
        self._background = first.astype(np.float32)
        self._recent_s = np.zeros(first.shape, np.float32)
        self._closing = np.ones((5, 3), np.uint8)
        self._foreground = np.zeros_like(first)
        self.moving = np.zeros_like(first)
        """1 where the newest picture differs from the one before."""

    def push(self, picture: Image, elapsed_s: float) -> list[Rect]:
        """The largest shapes, largest first."""
        change = cv2.absdiff(picture, self._picture)
        self._picture = picture
        # The median follows sensor noise and changes of exposure, which cover the whole picture.
        sample = np.sort(change[::6, ::6], axis=None, kind="stable")
        limit = max(_MIN_CHANGE, _NOISE_FACTOR * int(sample[sample.size // 2]))
        self.moving = (change > limit).view(np.uint8)
        self._recent_s = np.maximum(
            self._recent_s - np.float32(elapsed_s), self.moving * np.float32(_MEMORY_S)
        )

        differs = cv2.absdiff(picture, cv2.convertScaleAbs(self._background)) > limit
        self._foreground = (differs & (self._recent_s > 1e-3)).view(np.uint8)
        cv2.accumulateWeighted(
            picture, self._background, min(elapsed_s / _BACKGROUND_S, 1), 1 - self._foreground
        )

        shapes = cv2.morphologyEx(self._foreground, cv2.MORPH_CLOSE, self._closing)
        outlines, _ = cv2.findContours(shapes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        parts = []
        for x, y, width, height in map(cv2.boundingRect, outlines):
            if width * height < _MIN_AREA:
                continue
            inside = np.s_[y : y + height, x : x + width]
            area = np.count_nonzero(shapes[inside])
            if area >= _MIN_AREA / 2 and np.count_nonzero(self.moving[inside]) >= _MIN_MOVING_SHARE * area:
                parts.append(Rect(x, y, x + width, y + height))
        parts.sort(key=lambda part: -part.area)
        return [body for body in _join_parts(parts[: 2 * MAX_BLOBS]) if body.height >= _MIN_HEIGHT][
            :MAX_BLOBS
        ]

    def is_vacated(self, rect: Rect) -> bool:
        """Whether the background shows somebody in `rect` who is no longer in the picture."""
        inside = rect.pixels()
        if not self._picture[inside].size:
            return True
        now, before = (cv2.meanStdDev(image[inside])[1].item() for image in (self._picture, self._background))
        return bool(now < 0.6 * before)

    def gray_histogram(self, rect: Rect) -> Floats:
        """A coarse histogram of the shape's grey levels: enough to tell two people apart as they part."""
        inside = rect.pixels()
        levels = self._picture[inside][self._foreground[inside].view(bool)]
        counts = np.bincount(levels // (256 // _GREY_BINS), minlength=_GREY_BINS)
        return np.sqrt(counts / max(len(levels), 1), dtype=np.float32)


def _join_parts(parts: list[Rect]) -> list[Rect]:
    """Joins blobs that lie one above the other: clothes like the background cut a body into pieces."""
    bodies: list[Rect] = []
    for part in parts:
        for index, body in enumerate(bodies):
            shared_width = min(body.right, part.right) - max(body.left, part.left)
            # The two outlines of a body that only sways are thin, and stand side by side.
            thin = body.joined(part).width < 0.35 * body.height
            above = shared_width >= 0.5 * min(body.width, part.width)
            gap = max(body.top, part.top) - min(body.bottom, part.bottom)
            if (thin and gap < 0) or (above and gap < min(0.3 * body.height, 0.6 * body.width)):
                bodies[index] = body.joined(part)
                break
        else:
            bodies.append(part)
    return bodies
