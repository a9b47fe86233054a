"""What the motion stage asks the verifier to look at: a moment, a place, and the pictures of both."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from fightcam.detection.scorer import Step
from fightcam.detection.verifier.embedder import Embedder
from fightcam.detection.zones import Site
from fightcam.detection.zoom import Zoom
from fightcam.frames import WHOLE, Box, Frame, Image
from fightcam.motion.sampler import analysis_shape

GATE = -0.2
"""Motion with a lower margin gets no look."""

LEAP = 0.5
"""Suspicion that has risen this much since the last look gets the next one as soon as may be."""

LOOK_FRAMES = 8
"""A look spans this many analysed frames. Its embedder picks from them."""

FRAME_SLACK_S = 0.01
"""A frame that comes this much early counts as on time."""

_SOONEST_S = 0.5
_LONGEST_STILL_S = 1.0  # within a look
_GRAY = 128


@dataclass(frozen=True, slots=True)
class Candidate:
    times_s: tuple[float, ...]
    """Of its frames: the last that were analysed while something moved."""

    boxes: tuple[Box, ...]
    """The most suspicious motion in each of them."""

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

    def __init__(self, every_s: float) -> None:
        self._every_s = every_s
        self._moving: deque[Step] = deque(maxlen=LOOK_FRAMES)
        self._proposed_s = -math.inf
        self._proposed_suspicion = GATE

    def push(self, step: Step) -> Candidate | None:
        now, moving = step.motion.time_s, self._moving
        if step.fresh:
            moving.clear()
            self._proposed_s = min(self._proposed_s, now)  # the clock may have gone back
        if step.motion.box is None:
            return None
        if moving and now - moving[-1].motion.time_s > _LONGEST_STILL_S:
            moving.clear()
        moving.append(step)
        pause_s = _SOONEST_S if step.suspicion >= self._proposed_suspicion + LEAP else self._every_s
        if now - self._proposed_s < pause_s - FRAME_SLACK_S or len(moving) < LOOK_FRAMES:
            return None
        unseen = (moment for moment in moving if moment.motion.time_s > self._proposed_s)
        peak, suspicion, _ = max(unseen, key=lambda moment: moment.suspicion)
        if suspicion < GATE or peak.box is None:
            return None
        self._proposed_s, self._proposed_suspicion = now, suspicion
        times_s = tuple(moment.motion.time_s for moment in moving)
        boxes = tuple(moment.motion.box or peak.box for moment in moving)
        return Candidate(times_s, boxes, peak.time_s, suspicion, peak.box, peak.zone)


class Look(NamedTuple):
    """A candidate with its frames. Cutting them costs time, so it is left to whoever runs the network."""

    candidate: Candidate
    frames: Sequence[Frame]
    zoom: Zoom
    """The candidate's box is in fractions of its window."""

    embedder: Embedder

    @classmethod
    def blank(cls, embedder: Embedder) -> "Look":
        """At nothing, to be timed."""
        frames = [Frame(np.full((240, 320), _GRAY, np.uint8), 0.0)] * LOOK_FRAMES
        return cls(
            Candidate((0.0,) * LOOK_FRAMES, (WHOLE,) * LOOK_FRAMES, 0.0, GATE, WHOLE, None),
            frames,
            Zoom(Site()),
            embedder,
        )

    def pictures(self) -> Image:
        """The embedder's crop, from the sharpest pictures. What the site hides is gray."""
        frames = [self.zoom.cut(frame).sharpest for frame in self.frames]
        shape = frames[-1].gray.shape
        if (hidden := self.zoom.site.hidden(analysis_shape(*shape))) is not None:
            mask = np.asarray(
                cv2.resize(hidden.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST), np.uint8
            )
            frames = [replace(frame, to_bgr=partial(_covered, frame, mask)) for frame in frames]
        return self.embedder.crop(frames, self.candidate.box, self.candidate.boxes)


def _covered(frame: Frame, mask: Image) -> Image:
    picture = np.ascontiguousarray(frame.bgr())
    return np.asarray(cv2.copyTo(np.full_like(picture, _GRAY), mask, picture), np.uint8)


def more_suspicious(waiting: Look | None, new: Look) -> Look:
    """A camera has one place in the queue."""
    return waiting if waiting and waiting.candidate.suspicion > new.candidate.suspicion else new
