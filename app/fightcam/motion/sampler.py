"""Picks the frames to analyse from a stream of any size and rate, and measures each against the last."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Floats, Frame, Image
from fightcam.motion.bands import without_bands
from fightcam.motion.cadence import Cadence
from fightcam.motion.steady import Steadier
from fightcam.motion.tiles import TileStep

Mask = NDArray[np.bool_]

MIN_STEP_S = 0.078
ANALYSED_PIXELS = 320 * 240

_MAX_REPEAT_S = 0.26
_REPEAT_ENERGY = 0.04  # of the pair before
_CAMERA_MOVES = 0.3  # share of textured tiles
_CAMERA_CHANGES = 0.12  # share of all tiles: before a blank wall, all the texture belongs to people
_CUT_LIKENESS = 0.55
_CUT_CHANGES = 0.55


@lru_cache(maxsize=8)
def analysis_shape(height: int, width: int) -> tuple[int, int]:
    """The size at which a picture is analysed: about the area of 320x240, in its own proportions."""
    scale = math.sqrt(ANALYSED_PIXELS / (height * width))
    rows, columns = (min(max(round(side * scale / 16) * 16, 64), 1024) for side in (height, width))
    return rows, columns


def resized(gray: Image, shape: tuple[int, int]) -> Image:
    """Resizes a picture. It halves while it can, which is several times faster than an area filter."""
    height, width = shape
    while gray.shape[0] >= 1.85 * height and gray.shape[1] >= 1.85 * width:
        rows, columns = gray.shape[0] // 2, gray.shape[1] // 2
        even = gray[: 2 * rows, : 2 * columns]
        gray = np.asarray(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)
    if gray.shape == shape:
        return gray
    # The plain linear filter rounds differently on Arm, which would move the scores.
    return np.asarray(cv2.resize(gray, (width, height), interpolation=cv2.INTER_LINEAR_EXACT), np.uint8)


def blanked(picture: Image, hidden: Mask | None) -> Image:
    if hidden is None:
        return picture
    # np.where takes many times as long.
    return np.asarray(cv2.copyTo(np.full_like(picture, 128), hidden.view(np.uint8), picture.copy()), np.uint8)


class MeasuredFrame(NamedTuple):
    picture: Image
    step_s: float
    """The time since the last measured frame."""

    measures: Floats | None
    """The tile measures, valid until the next frame is measured. None at the start, a gap or a cut."""


class Sampler:
    def __init__(
        self,
        hidden: Callable[[tuple[int, int]], Mask | None] = lambda _: None,
        min_step_s: float = MIN_STEP_S,
        level_bands: bool = False,
    ) -> None:
        """`hidden` gives, for a picture shape, the pixels whose motion must not count."""
        self._cadence = Cadence(min_step_s)
        self._level_bands = level_bands
        self._hidden_in = hidden
        self._hidden: Mask | None = None
        self._tiles: TileStep | None = None
        self._before: Image | None = None
        self._energy = 0.0

    def reset(self) -> None:
        self._cadence.reset()
        self._before = None

    def push(self, frame: Frame) -> MeasuredFrame | None:
        step_s = self._cadence.since(frame.time_s)
        if self._cadence.is_early(frame.time_s):
            return None
        shape = analysis_shape(*frame.gray.shape)
        picture = resized(frame.gray, shape)
        if self._tiles is None or self._tiles.shape != shape:
            self._tiles, self._before = TileStep(shape), None
            self._steadier, self._hidden = Steadier(shape), self._hidden_in(shape)
        tiles, hidden = self._tiles, self._hidden

        measures, energy = None, 0.0
        if self._before is not None and self._cadence.follows(frame.time_s):
            before, now = blanked(self._before, hidden), blanked(picture, hidden)
            change = tiles.compare(before, now)
            widespread = self._level_bands and change.changed > _CAMERA_CHANGES
            if widespread and (level := without_bands(self._before, picture)) is not None:
                picture, now = level, blanked(level, hidden)
                change = tiles.compare(before, now)
            if change.energy < _REPEAT_ENERGY * self._energy and step_s < _MAX_REPEAT_S:
                return None  # a repeat: wait for a new picture, so that its step covers the true time
            energy = change.energy
            everywhere = change.moving > _CAMERA_MOVES and change.changed > _CAMERA_CHANGES
            if everywhere and (steadied := self._steadier.aligned(self._before, picture)) is not None:
                change = tiles.compare(blanked(steadied, hidden), now)
                if change.energy > energy:
                    change = tiles.compare(before, now)
            if change.likeness >= _CUT_LIKENESS or change.changed < _CUT_CHANGES:
                measures, energy = tiles.measure(), change.energy
        if measures is None:
            tiles.reset()
            energy = 0.0
        self._before, self._energy = picture, energy
        self._cadence.take(frame.time_s)
        return MeasuredFrame(picture, step_s, measures)
