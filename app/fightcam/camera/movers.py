"""Measures the largest thing that moves, to tell whether people are large enough."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fightcam.detection.analysed_view import AnalysedView
from fightcam.detection.zones import WatchedArea
from fightcam.frames import Box, Frame, Image

LARGE_ENOUGH = 48
"""The longer side of what moves, in the pixels that are analysed: about 320 by 240."""

_STEP_S = (0.25, 1.0)  # between two pictures that are compared
_CHANGED_LEVELS = 14
_MIN_PIXELS = 20
_MAX_CHANGED = 0.5  # of the picture; more is a change of light, or of view
_JOINING = np.ones((7, 7), np.uint8)
_MIN_TRAVEL = 0.05  # of its own size


class Mover(NamedTuple):
    box: Box
    """In fractions of the whole picture."""

    is_large: bool
    travels: bool
    """Whether it has gone some way since the picture before."""


class MoverFinder:
    """Compares pictures a quarter of a second apart, within the part that the detector analyses."""

    def __init__(self, watched_area: WatchedArea) -> None:
        self._watched_area = watched_area
        self._view: AnalysedView | None = None
        self._before: Image | None = None
        self._before_s = -np.inf
        self._centre: NDArray[np.float64] | None = None

    def push(self, frame: Frame) -> Mover | None:
        if 0 <= (step_s := frame.time_s - self._before_s) < _STEP_S[0]:
            return None
        if self._view is None or self._view.frame_shape != frame.gray.shape:
            self._view, self._before = AnalysedView(self._watched_area, frame), None
        picture = np.asarray(cv2.blur(self._view.picture(frame), (3, 3)), np.uint8)
        before, centre = self._before, self._centre
        self._before, self._before_s, self._centre = picture, frame.time_s, None
        if before is None or not 0 <= step_s <= _STEP_S[1]:
            return None
        changed = self._view.changed(before, picture, _CHANGED_LEVELS)
        if not _MIN_PIXELS <= np.count_nonzero(changed) <= _MAX_CHANGED * changed.size:
            return None
        joined = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, _JOINING)
        outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        x, y, width, height = cv2.boundingRect(max(outlines, key=cv2.contourArea))
        self._centre = np.array([x + width / 2, y + height / 2])
        size, travel = max(width, height), 0 if centre is None else abs(self._centre - centre).max()
        rows, columns = self._view.shape
        box = self._view.zoom.to_picture(Box(x / columns, y / rows, width / columns, height / rows))
        assert box is not None
        return Mover(box, size >= LARGE_ENOUGH, bool(_MIN_TRAVEL * size <= travel < size))
