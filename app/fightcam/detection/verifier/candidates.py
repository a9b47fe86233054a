"""What the motion stage asks the verifier to look at: a moment, a place, and the pictures of both."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from fightcam.detection.scorer import MotionResult
from fightcam.detection.verifier.embedder import Embedder
from fightcam.detection.zones import WatchedArea
from fightcam.detection.zoom import Zoom
from fightcam.frames import WHOLE, Box, Frame, Image
from fightcam.motion.sampler import analysis_shape

GATE_MARGIN = -0.2
"""Motion with a lower margin gets no look."""

MARGIN_JUMP = 0.5
"""A motion margin that has risen this much since the last look gets the next one early."""

LOOK_FRAMES = 8
"""A look spans this many analysed frames. Its embedder picks from them."""

FRAME_SLACK_S = 0.01
"""A frame that comes this much early counts as on time."""

_MIN_INTERVAL_S = 0.5
_MAX_STILL_S = 1.0  # within a look
_GRAY = 128


@dataclass(frozen=True, slots=True)
class Candidate:
    times_s: tuple[float, ...]
    """The times of the candidate's frames: the last that were analysed while something moved."""

    boxes: tuple[Box, ...]
    """The box of the highest-scoring motion in each of those frames."""

    peak_s: float
    """The most suspicious moment since the candidate before. The other fields belong to it."""

    motion_margin: float
    box: Box
    zone: str | None

    @property
    def time_s(self) -> float:
        return self.times_s[-1]


class CandidateProposer:
    """Picks the moments to look at.

    It ignores the verifier, so the same footage gives the same candidates.
    """

    def __init__(self, every_s: float) -> None:
        self._every_s = every_s
        self._moving: deque[MotionResult] = deque(maxlen=LOOK_FRAMES)
        self._proposed_s = -math.inf
        self._proposed_margin = GATE_MARGIN

    def push(self, result: MotionResult) -> Candidate | None:
        now, moving = result.motion.time_s, self._moving
        if result.restarted:
            moving.clear()
            self._proposed_s = min(self._proposed_s, now)  # the clock may have gone back
        if result.motion.box is None:
            return None
        if moving and now - moving[-1].motion.time_s > _MAX_STILL_S:
            moving.clear()
        moving.append(result)
        pause_s = (
            _MIN_INTERVAL_S if result.motion_margin >= self._proposed_margin + MARGIN_JUMP else self._every_s
        )
        if now - self._proposed_s < pause_s - FRAME_SLACK_S or len(moving) < LOOK_FRAMES:
            return None
        unseen = (moment for moment in moving if moment.motion.time_s > self._proposed_s)
        peak, motion_margin, _ = max(unseen, key=lambda moment: moment.motion_margin)
        if motion_margin < GATE_MARGIN or peak.box is None:
            return None
        self._proposed_s, self._proposed_margin = now, motion_margin
        times_s = tuple(moment.motion.time_s for moment in moving)
        boxes = tuple(moment.motion.box or peak.box for moment in moving)
        return Candidate(times_s, boxes, peak.time_s, motion_margin, peak.box, peak.zone)


class Look(NamedTuple):
    """A request to the verifier: a candidate with its frames. The verifier's thread crops them."""

    candidate: Candidate
    frames: Sequence[Frame]
    zoom: Zoom
    """The part of the picture that the candidate's boxes are fractions of."""

    embedder: Embedder

    @classmethod
    def blank(cls, embedder: Embedder) -> "Look":
        """A look at gray frames, for timing the network."""
        frames = [Frame(np.full((240, 320), _GRAY, np.uint8), 0.0)] * LOOK_FRAMES
        return cls(
            Candidate((0.0,) * LOOK_FRAMES, (WHOLE,) * LOOK_FRAMES, 0.0, GATE_MARGIN, WHOLE, None),
            frames,
            Zoom(WatchedArea()),
            embedder,
        )

    def pictures(self) -> Image:
        """The embedder's crop, from the sharpest pictures. What is not watched is painted gray."""
        frames = [self.zoom.crop(frame).sharpest for frame in self.frames]
        shape = frames[-1].gray.shape
        if (hidden := self.zoom.watched_area.hidden(analysis_shape(*shape))) is not None:
            mask = np.asarray(
                cv2.resize(hidden.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST), np.uint8
            )
            frames = [replace(frame, to_bgr=partial(_covered, frame, mask)) for frame in frames]
        return self.embedder.crop(frames, self.candidate.box, self.candidate.boxes)


def _covered(frame: Frame, mask: Image) -> Image:
    picture = np.ascontiguousarray(frame.bgr())
    return np.asarray(cv2.copyTo(np.full_like(picture, _GRAY), mask, picture), np.uint8)


def more_suspicious(waiting: Look | None, new: Look) -> Look:
    """The look with the higher motion margin, which keeps a camera's one place in the queue."""
    return waiting if waiting and waiting.candidate.motion_margin > new.candidate.motion_margin else new
