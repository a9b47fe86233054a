"""Says whether two key frames show the same scene, so that the frames between them need not be decoded."""

import cv2
import numpy as np

from fightcam.camera.freeze import could_be_frozen
from fightcam.detection.zones import WatchedArea
from fightcam.detection.zoom import Zoom
from fightcam.frames import Frame, Image
from fightcam.motion.sampler import Mask, analysis_shape, resized
from fightcam.sources.decoding import turned

_CELL = 4  # analysed pixels a side
_CHANGED_LEVELS = 4
_CLOCK_ROWS = 4  # of cells; a person who is large enough for the detector stands 12 tall


class Stillness:
    """Compares what the detector would see. Only the source's thread calls it."""

    def __init__(self, watched_area: WatchedArea, rotation: int) -> None:
        self._watched_area, self._rotation = watched_area, rotation
        self._zoom = Zoom(watched_area)
        self._hidden: Mask | None = None
        self._last: tuple[Frame, Image] | None = None

    def is_unchanged(self, before: Frame, frame: Frame) -> bool:
        """Takes frames that are not yet turned. A burnt-in clock is no change.

        Frames without any noise between them are not called unchanged: telling a freeze takes every frame.
        """
        if before.gray.shape != frame.gray.shape or could_be_frozen(before.gray, frame.gray):
            return False
        earlier = self._last[1] if self._last and self._last[0] is before else self._start_from(before)
        self._last = frame, (cells := self._cells(frame))
        changed = cv2.absdiff(cells, earlier) > _CHANGED_LEVELS
        if self._hidden is not None:
            changed &= ~self._hidden
        return bool(np.count_nonzero(changed.any(axis=1)) <= _CLOCK_ROWS)

    def _start_from(self, frame: Frame) -> Image:
        self._zoom = Zoom.onto_zones(self._watched_area, turned(frame, self._rotation).gray.shape)
        cells = self._cells(frame)
        self._hidden = self._zoom.watched_area.hidden(cells.shape)
        return cells

    def _cells(self, frame: Frame) -> Image:
        gray = self._zoom.crop(turned(frame, self._rotation)).gray
        rows, columns = analysis_shape(*gray.shape)
        return resized(gray, (rows // _CELL, columns // _CELL))
