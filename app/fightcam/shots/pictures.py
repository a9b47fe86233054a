"""Resizing pictures, and finding the black bars around them."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from fightcam.frames import Image

_BLACK_LEVEL = 24  # video black is 16, or 0 at full range
_MIN_KEPT_SHARE = 0.25  # upright phone video in a 16:9 frame keeps 0.32 of the width
_MIN_SIDE = 16


def with_area(picture: Image, pixels: int) -> Image:
    """A copy in the same proportions with about that many pixels."""
    rows, columns = picture.shape[:2]
    scale = (pixels / (rows * columns)) ** 0.5
    size = max(round(columns * scale), _MIN_SIDE), max(round(rows * scale), _MIN_SIDE)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, size, interpolation=method), np.uint8)


def inside_bars(grays: Sequence[Image]) -> tuple[slice, slice]:
    """The rows and columns that letterboxing and pillarboxing leave to the picture."""
    lit = reduce(np.maximum, grays) > _BLACK_LEVEL
    return _between_bars(lit.mean(axis=1)), _between_bars(lit.mean(axis=0))


def _between_bars(lit_share: np.ndarray) -> slice:
    """The span between two black bars. Unlike a night sky they come in pairs; one may hold subtitles."""
    length = len(lit_share)
    black = max(int(np.argmax(side > 0)) for side in (lit_share, lit_share[::-1]))
    mostly_black = min(int(np.argmax(side > 0.75 * lit_share.max())) for side in (lit_share, lit_share[::-1]))
    bar = min(black, mostly_black)
    if bar == 0 or length - 2 * bar < max(_MIN_KEPT_SHARE * length, _MIN_SIDE):
        return slice(0, length)
    return slice(bar + 1, length - bar - 1)  # the line beside a bar is partly black
