"""Tells from a stream's key frames and packet sizes that nothing moves, so the rest need not be decoded."""

from collections.abc import Callable

import av
import numpy as np
from av.video.frame import PictureType

from fightcam.detection.analysed_view import AnalysedView
from fightcam.detection.zones import WatchedArea
from fightcam.frames import Frame
from fightcam.sources.decoding import turned

MAX_KEY_STEP_S = 2.1
"""Between key frames that are farther apart, too much can happen unseen."""

_MIN_KEY_STEP_S = 0.4  # below it, there is little to save
_STILL_S = 3.5
_SWELL, _SWELL_BYTES = 2, 200  # over the largest packet between the last two key frames
_CELL = 4  # analysed pixels a side
_CHANGED_LEVELS = 4
_CLOCK_ROWS = 4  # of cells; a person who is large enough for the detector stands 12 tall

SkipTest = Callable[[Frame, Frame], bool]
"""Says of two successive key frames, not yet turned, that the frames between them are not needed."""


class Stillness:
    """Compares what the detector would see. Only the source's thread calls it."""

    def __init__(self, watched_area: WatchedArea, rotation: int) -> None:
        self._watched_area, self._rotation = watched_area, rotation
        self._view: AnalysedView | None = None

    def is_unchanged(self, before: Frame, frame: Frame) -> bool:
        """Takes frames that are not yet turned. A burnt-in clock is no change."""
        if before.gray.shape != frame.gray.shape:
            return False
        before, frame = turned(before, self._rotation), turned(frame, self._rotation)
        if self._view is None or self._view.frame_shape != frame.gray.shape:
            self._view = AnalysedView(self._watched_area, frame, _CELL)
        changed = self._view.changed(self._view.picture(before), self._view.picture(frame), _CHANGED_LEVELS)
        return bool(np.count_nonzero(changed.any(axis=1)) <= _CLOCK_ROWS)


class StillKeys:
    """Follows one stream's key frames, and says when they have shown the same for long enough to sleep."""

    def __init__(self) -> None:
        self.next_due_s = 0.0
        """When the next key frame should come."""

        self.swollen_bytes = 0
        """A larger packet before then means that something moves."""

        self._key: Frame | None = None
        self._still_s = 0.0

    def forget(self) -> None:
        self._key = None

    def allow_sleep(self, picture: av.VideoFrame, frame: Frame, largest: int, can_skip: SkipTest) -> bool:
        """Takes a key frame, and the bytes of the largest packet since the last.

        A still one stands alone, comes soon after the last, and passes `can_skip`.
        """
        before, self._key = self._key, frame
        step_s = frame.time_s - before.time_s if before else 0.0
        is_still = bool(
            before
            and largest
            and _MIN_KEY_STEP_S <= step_s <= MAX_KEY_STEP_S
            and picture.key_frame
            and picture.pict_type == PictureType.I
            and can_skip(before, frame)
        )
        self._still_s = self._still_s + step_s if is_still else 0.0
        self.next_due_s, self.swollen_bytes = frame.time_s + step_s, _SWELL * largest + _SWELL_BYTES
        return self._still_s >= _STILL_S
