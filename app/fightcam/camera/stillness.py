"""Says whether two key frames show the same scene, so that the frames between them need not be decoded."""

import numpy as np

from fightcam.camera.analysed_view import AnalysedView
from fightcam.camera.freeze import could_be_frozen
from fightcam.detection.zones import WatchedArea
from fightcam.frames import Frame
from fightcam.sources.decoding import turned

_CELL = 4  # analysed pixels a side
_CHANGED_LEVELS = 4
_CLOCK_ROWS = 4  # of cells; a person who is large enough for the detector stands 12 tall


class Stillness:
    """Compares what the detector would see. Only the source's thread calls it."""

    def __init__(self, watched_area: WatchedArea, rotation: int) -> None:
        self._watched_area, self._rotation = watched_area, rotation
        self._view: AnalysedView | None = None

    def is_unchanged(self, before: Frame, frame: Frame) -> bool:
        """Takes frames that are not yet turned. A burnt-in clock is no change.

        Frames without any noise between them are not called unchanged: telling a freeze takes every frame.
        """
        if before.gray.shape != frame.gray.shape or could_be_frozen(before.gray, frame.gray):
            return False
        before, frame = turned(before, self._rotation), turned(frame, self._rotation)
        if self._view is None or self._view.frame_shape != frame.gray.shape:
            self._view = AnalysedView(self._watched_area, frame, _CELL)
        changed = self._view.changed(self._view.picture(before), self._view.picture(frame), _CHANGED_LEVELS)
        return bool(np.count_nonzero(changed.any(axis=1)) <= _CLOCK_ROWS)
