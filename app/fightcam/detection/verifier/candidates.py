"""What the motion stage asks the verifier to look at: a moment, a place, and the pictures of both."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from fightcam.detection.scorer import Step
from fightcam.detection.verifier.sizes import FULL, Size
from fightcam.detection.zones import Site
from fightcam.frames import Box, Floats, Frame, Image
from fightcam.motion.sampler import analysis_shape

GATE = -0.2
"""Motion with a lower margin gets no look."""

PROPOSE_EVERY_S = 1.0
"""A camera asks for a look this often, or after half that time if suspicion has leapt."""

_LEAP = 0.5
_TIME_SLACK_S = 0.01
_CROP_TO_BOX = 1.5
_LEAST_CROP = 0.28  # of the square root of the picture's area


@dataclass(frozen=True, slots=True)
class Candidate:
    times_s: tuple[float, ...]
    """Of its frames: the last that were analysed while something moved."""

    peak_s: float
    """The most suspicious moment since the candidate before. The other fields belong to it."""

    suspicion: float
    box: Box
    zone: str | None

    @property
    def time_s(self) -> float:
        return self.times_s[-1]


class Proposer:
    """It knows nothing of the verifier's speed or verdicts, so the same footage gives the same candidates."""

    def __init__(self) -> None:
        self._moving: deque[Step] = deque(maxlen=FULL.frames)
        self._proposed_s = -math.inf
        self._proposed_suspicion = GATE

    def push(self, step: Step) -> Candidate | None:
        now, moving = step.motion.time_s, self._moving
        if step.fresh:
            moving.clear()
            self._proposed_s = min(self._proposed_s, now)  # the clock may have gone back
        if step.motion.box is None:
            return None
        if moving and now - moving[-1].motion.time_s > PROPOSE_EVERY_S:
            moving.clear()
        moving.append(step)
        pause_s = PROPOSE_EVERY_S / (2 if step.suspicion >= self._proposed_suspicion + _LEAP else 1)
        if now - self._proposed_s < pause_s - _TIME_SLACK_S or len(moving) < FULL.frames:
            return None
        unseen = (moment for moment in moving if moment.motion.time_s > self._proposed_s)
        peak, suspicion, _ = max(unseen, key=lambda moment: moment.suspicion)
        if suspicion < GATE or peak.box is None:
            return None
        self._proposed_s, self._proposed_suspicion = now, suspicion
        times_s = tuple(moment.motion.time_s for moment in moving)
        return Candidate(times_s, peak.time_s, suspicion, peak.box, peak.zone)


class Look(NamedTuple):
    """A candidate with its frames. Cutting them costs time, so it is left to whoever runs the network."""

    candidate: Candidate
    frames: Sequence[Frame]
    site: Site
    is_plain: Callable[[Floats], bool] | None = None
    """If set, a full look begins with a glance, at the light size. This says whether that settles it."""

    def pictures(self, size: Size) -> Image:
        """BGR [frames, side, side, 3], from the full-size frames. What the site hides is gray."""
        shape = self.frames[-1].gray.shape
        crop = _crop(self.candidate.box, *shape)
        frames = (self.frames[round(i)] for i in np.linspace(0, len(self.frames) - 1, size.frames))
        pictures = np.array([_scaled(frame.bgr()[crop], size.side) for frame in frames])
        if (hidden := self.site.hidden(analysis_shape(*shape))) is not None:
            whole = cv2.resize(hidden.astype(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST)
            pictures[:, cv2.resize(whole[crop], (size.side,) * 2, interpolation=cv2.INTER_NEAREST) > 0] = 128
        return pictures


def more_suspicious(waiting: Look | None, new: Look) -> Look:
    """A camera has one place in the queue."""
    return waiting if waiting and waiting.candidate.suspicion > new.candidate.suspicion else new


def _crop(box: Box, height: int, width: int) -> tuple[slice, slice]:
    """A square around the box, moved inside the picture, and cut to it if it is still too large."""
    side = max(
        _CROP_TO_BOX * max(box.width * width, box.height * height), _LEAST_CROP * math.sqrt(height * width)
    )

    def span(centre: float, limit: int) -> slice:
        length = min(math.ceil(side), limit)
        start = min(max(round(centre * limit - length / 2), 0), limit - length)
        return slice(start, start + length)

    return span(box.y + box.height / 2, height), span(box.x + box.width / 2, width)


def _scaled(picture: Image, side: int) -> Image:
    method = cv2.INTER_AREA if max(picture.shape[:2]) > side else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(picture, (side, side), interpolation=method), np.uint8)
