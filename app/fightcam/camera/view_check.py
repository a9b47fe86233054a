"""Tells when a camera cannot see fights because people are too small in it, or not upright."""

from collections import deque
from functools import cache
from importlib import resources

import cv2
import numpy as np

from fightcam.camera.movers import Mover, MoverFinder
from fightcam.detection import appearance
from fightcam.detection.zones import WatchedArea
from fightcam.frames import Box, Floats, Frame

MESSAGES = {
    "too_small": "All that moves is too small to see a fight. Move the camera closer, or draw a zone.",
    "turned": "The view seems turned, on its side or upside down, which hides fights. Check camera.rotation.",
}
FEWEST_VIEWS, TURNED_LEAD = 12, 0.25
"""So many pictures must rate another turn higher than the present one, by so much on average."""

VIEW_STEP_S = 0.4

_FEWEST_SIZES, _LARGE_SHARE = 30, 0.08
_REMEMBERED_SIZES, _REMEMBERED_VIEWS = 2000, 100
_GLANCE_S, _GLANCE_EVERY_S = 1.0, 30.0
_AROUND, _SMALLEST_CROP = 1.3, 0.2


def turned_appearances(frame: Frame, box: Box) -> Floats:
    """For each of four quarter turns, the first being none: how the mover and the whole picture look."""
    height, width = frame.gray.shape
    side = max(
        _AROUND * box.width * width, _AROUND * box.height * height, _SMALLEST_CROP * min(height, width)
    )
    side = int(min(side, height, width))
    left = int(np.clip((box.x + box.width / 2) * width - side / 2, 0, width - side))
    top = int(np.clip((box.y + box.height / 2) * height - side / 2, 0, height - side))
    network, size = appearance.load_appearance_model(), (appearance.SIDE, appearance.SIDE)
    squares = [
        np.asarray(cv2.resize(one, size, interpolation=cv2.INTER_AREA), np.uint8)
        for one in (frame.gray[top : top + side, left : left + side], frame.gray)
    ]
    return np.array(
        [
            np.concatenate([appearance.describe_square(network, np.rot90(one, turns)) for one in squares])
            for turns in range(4)
        ]
    )


def turned_lead(uprightness: Floats) -> float:
    """From rows of four ratings: how much more upright the best other turn is, on average, than none."""
    first, *others = uprightness.mean(axis=0).tolist()
    return max(others) - first


def is_enough(uprightness: Floats) -> bool:
    """Whether these rows of ratings settle the matter. For a view that looks upright, a few do."""
    count = len(uprightness)
    return count >= _REMEMBERED_VIEWS or (count >= FEWEST_VIEWS and turned_lead(uprightness) < 0)


@cache
def _upright_weights() -> Floats:
    with np.load(str(resources.files("fightcam.models") / "upright.npz")) as arrays:
        return arrays["weights"]


class ViewCheck:
    """Give it the frames in which something moves. Once it has seen enough, it only glances now and then."""

    def __init__(self, watched_area: WatchedArea) -> None:
        self.problem: str | None = None
        """A key of MESSAGES, or None."""

        self._finder = MoverFinder(watched_area)
        self._large: deque[bool] = deque(maxlen=_REMEMBERED_SIZES)
        self._uprightness: deque[Floats] = deque(maxlen=_REMEMBERED_VIEWS)
        self._viewed_s = -np.inf
        self._has_viewed = self._is_turned = False

    @property
    def has_judged(self) -> bool:
        return len(self._large) >= _FEWEST_SIZES

    def push(self, frame: Frame) -> Mover | None:
        is_glancing = frame.time_s % _GLANCE_EVERY_S < _GLANCE_S
        if self._has_viewed and self.has_judged and not (self.problem or is_glancing):
            return None
        if (mover := self._finder.push(frame)) is None:
            return None
        if mover.travels:  # swaying leaves do not
            self._large.append(mover.is_large)
        if abs(frame.time_s - self._viewed_s) >= VIEW_STEP_S and (is_glancing or not self._has_viewed):
            self._viewed_s = frame.time_s
            self._uprightness.append(turned_appearances(frame, mover.box) @ _upright_weights())
            ratings = np.array(self._uprightness)
            self._has_viewed = is_enough(ratings)
            self._is_turned = len(ratings) >= FEWEST_VIEWS and turned_lead(ratings) > TURNED_LEAD
        if self._is_turned:
            self.problem = "turned"
        else:
            is_small = self.has_judged and sum(self._large) < _LARGE_SHARE * len(self._large)
            self.problem = "too_small" if is_small else None
        return mover
