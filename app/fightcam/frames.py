"""What every source yields, and the geometry that the rest of the program shares."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Floats = NDArray[np.float32]

Polygon = Sequence[tuple[float, float]]
"""Corners as (x, y) fractions of the picture, from its top left."""


class Box(NamedTuple):
    """A rectangle in fractions of the picture."""

    x: float
    y: float
    width: float
    height: float


WHOLE = Box(0, 0, 1, 1)


@dataclass(frozen=True, slots=True)
class Frame:
    """One upright picture. Its pixels are never written again, so any thread may keep it."""

    gray: Image
    """Luma of any size. It may be a view with padded rows."""

    time_s: float
    """Seconds on the source's own clock, never the wall clock."""

    to_bgr: Callable[[], Image] | None = None
    """Makes the colour picture, which costs time, for sources that have one."""

    sharper: "Frame | None" = None
    """The same view with more pixels, for sources that have it at hand."""

    skipped: int = 0
    """How many frames before it were not decoded, as the scene has not changed since the last that was."""

    age_s: float = 0.0
    """How late it is, if it was kept while the source slept and decoded on waking."""

    @property
    def sharpest(self) -> "Frame":
        return self.sharper or self

    def bgr(self) -> Image:
        """A new BGR picture that the caller may draw on."""
        if self.to_bgr is not None:
            return self.to_bgr()
        return np.asarray(cv2.cvtColor(self.gray, cv2.COLOR_GRAY2BGR), np.uint8)


def with_lead_in(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Holds a clip's first frame for half a second before it starts, to cover the detector's warm-up."""
    frames = iter(frames)
    first = next(frames)
    return chain((replace(first, time_s=first.time_s + step / 10) for step in range(-5, 0)), [first], frames)


class Packet(NamedTuple):
    """One compressed picture, not yet masked. A key frame needs nothing from before it."""

    data: bytes
    time_s: float
    is_key: bool
    codec: str
    rotation: int = 0
    """Degrees to turn it clockwise."""
