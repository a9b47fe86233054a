"""Tells a frozen picture from a still scene, whose noise never brings the same picture back."""

from collections import deque
from collections.abc import Sized

import cv2
import numpy as np

from fightcam.frames import Floats, Image

_CAPTION_SHARE = 0.2
"""Cameras burn their clock and name into this much of the top and of the bottom."""

_MOTION_LEVELS = 4
_UNFREEZE_LEVELS = 12  # the first pictures after reconnecting are coarse, which is no motion
_UNFREEZE_PERIODS = 3  # of `frozen_s`: an encoder that starts anew takes a while to repeat itself
_CAPTION_CELLS = 8
_SAME_LEVELS = 0.3  # on average: an encoder at a constant rate never gives quite the same picture
_RETURN_SHARE = 0.4  # of how far it has been in between
_REMEMBERED = 20  # pictures in each `frozen_s`


def between_captions(picture: Sized) -> slice:
    edge = round(_CAPTION_SHARE * len(picture))
    return slice(edge, len(picture) - edge)


def could_be_frozen(before: Image, gray: Image) -> bool:
    """Whether two pictures of one size differ by no more than a frozen one does from itself."""
    rows, step = between_captions(gray), max(1, min(gray.shape) // 60)
    first, second = (np.ascontiguousarray(one[rows][::step, ::step]) for one in (before, gray))
    return cv2.norm(first, second, cv2.NORM_L1, lit := _lit(second)) <= _SAME_LEVELS * cv2.countNonZero(lit)


def _lit(sample: Image) -> Image:
    """A mask of the pixels that are neither black nor white, as those have no noise to show."""
    return ((sample > 24) & (sample < 230)).astype(np.uint8)


class FreezeDetector:
    """Finds a frozen picture: nothing has moved for `frozen_s`, and the pixels of that long ago are back."""

    def __init__(self) -> None:
        self.frozen = False
        self._earlier: deque[tuple[float, Image]] = deque(maxlen=3 * _REMEMBERED)
        self._small: Floats = np.zeros(0, np.float32)
        self._same_at_s = self._ticked_at_s = 0.0

    def push(self, sample: Image, small: Floats, now_s: float, frozen_s: float) -> None:
        """Takes a frame, as `sample`, a subset of its pixels, and `small`, its block averages."""
        sample = np.ascontiguousarray(sample[between_captions(sample)])
        if not np.array_equal(small, self._small):
            self._ticked_at_s = now_s
        if self._moved(small) or (self._earlier and self._earlier[0][1].shape != sample.shape):
            self._earlier.clear()
            self.frozen = False
        if self._has_returned(sample, _lit(sample), now_s, frozen_s):
            self.frozen, self._same_at_s = True, now_s
        elif now_s - self._same_at_s >= _UNFREEZE_PERIODS * frozen_s:
            self.frozen = False
        if not self._earlier or now_s - self._earlier[-1][0] >= frozen_s / _REMEMBERED:
            self._earlier.append((now_s, sample.copy()))

    def _has_returned(self, sample: Image, lit: Image, now_s: float, frozen_s: float) -> bool:
        """Whether an earlier picture has come back.

        Being close is not enough: behind strong noise reduction, a live picture drifts away slowly.
        """
        allowed, farthest = _SAME_LEVELS * cv2.countNonZero(lit), 0.0
        for time_s, earlier in reversed(self._earlier):
            distance = cv2.norm(sample, earlier, cv2.NORM_L1, lit)
            # Such a camera may send nothing but its clock from one key frame to the next.
            only_clock = not farthest and now_s - self._ticked_at_s < frozen_s
            if now_s - time_s >= frozen_s * (1 + only_clock) and distance <= min(
                allowed, _RETURN_SHARE * farthest
            ):
                return True
            farthest = max(farthest, distance)
        return False

    def _moved(self, small: Floats) -> bool:
        before, self._small = self._small, small
        if before.shape != small.shape:
            return False
        changed = np.abs(small - before) > (_UNFREEZE_LEVELS if self.frozen else _MOTION_LEVELS)
        return bool(changed[between_captions(changed)].any() or changed.sum() > _CAPTION_CELLS)
