"""Notices when pictures arrive but show nothing: dark, dazzled, covered, blocked, blurred or frozen."""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fightcam.camera.freeze import FreezeDetector, between_captions
from fightcam.frames import Floats, Frame, Image
from fightcam.motion.sampler import resized

MESSAGES = {
    "too_dark": "The picture is too dark to see a fight. Add light, or uncover the lens.",
    "blinded": "The picture is all white. A lamp or the sun shines into the lens.",
    "covered": "The picture shows no detail. The lens is covered, fogged or facing a wall.",
    "blocked": "Most of the picture shows no detail. Something blocks the view, or it is unlit.",
    "blurred": "The picture is far out of focus. Clean the lens, or focus it.",
    "frozen": "The picture is frozen.",
}

_CHECK_EVERY_S = 0.5
_RECHECK_GOOD_EVERY_S = 1.4  # a picture that was good at the last look
_LASTING_S = 3.0
_DARK_LEVEL = 40
_WHITE_LEVEL = 230
_FLAT_LEVELS = 1.5  # an empty lawn gives 1.8, and street scenes over 10
_CLEAR_LEVELS = 3.0
_BARE_LEVELS = 1.2
_BLOCKED_SHARE = 0.7
_MIN_SHARPNESS = 0.52  # edges at one scale over those at the next
_FINE, _COARSE, _ROUGH = (64, 48), (32, 24), (16, 12)


def _sample(gray: Image, min_side: int) -> Image:
    step = max(1, min(gray.shape) // min_side)
    return gray[::step, ::step]


def _averages(gray: Image) -> tuple[Floats, Floats]:
    """Two small copies of the picture, a fine one and a coarse one."""
    sample = _sample(gray, 240)
    if min(sample.shape) >= 360:  # OpenCV halves many times faster than it shrinks
        sample = resized(sample, (sample.shape[0] // 2, sample.shape[1] // 2))
    fine = _shrunk(sample, _FINE)
    return fine, _shrunk(fine, _COARSE)


def _shrunk(picture: Image | Floats, size: tuple[int, int]) -> Floats:
    """Shrinks a picture by averaging, which also removes sensor noise."""
    return np.asarray(
        cv2.resize(np.asarray(picture, np.float32), size, interpolation=cv2.INTER_AREA), np.float32
    )


def _edges(picture: Floats) -> NDArray[Any]:
    return np.abs(cv2.Laplacian(picture, cv2.CV_32F)[1:-1, 1:-1]) / 4


def _percentile(values: NDArray[Any], percent: float) -> float:
    """As np.percentile, whose own overhead would be most of these checks' cost."""
    ordered = np.sort(values, axis=None)
    below, fraction = divmod((len(ordered) - 1) * percent / 100, 1)
    low, high = ordered[int(below) : int(below) + 2][[0, -1]].tolist()
    return low + (high - low) * fraction


def picture_problem(gray: Image) -> str | None:
    return _picture_problem(*_averages(gray))


def _picture_problem(fine: Floats, coarse: Floats) -> str | None:
    darkest, brightest = (_percentile(coarse[between_captions(coarse)], share) for share in (2, 98))
    if brightest < _DARK_LEVEL:
        return "too_dark"
    if darkest > _WHITE_LEVEL:
        return "blinded"
    fine_edges, coarse_edges = _edges(fine), _edges(coarse)
    inside = between_captions(coarse_edges)
    strengths = [
        _percentile(one[between_captions(one)], 98)
        for one in (fine_edges, coarse_edges, _edges(_shrunk(coarse, _ROUGH)))
    ]
    if _is_blocked(cv2.blur(fine_edges, (3, 3)) < _BARE_LEVELS, strengths[1] > _CLEAR_LEVELS):
        return "blocked"
    if any(
        finer < _MIN_SHARPNESS * rougher and rougher > _CLEAR_LEVELS for finer, rougher in pairwise(strengths)
    ):
        return "blurred"
    # A hand or a cloth leaves smooth shading, but no edges other than those of the captions.
    captions = cv2.dilate((coarse_edges > _CLEAR_LEVELS).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    captions[inside] = False
    return "covered" if _percentile(coarse_edges[~captions], 98) < _FLAT_LEVELS else None


def _is_blocked(bare: NDArray[np.bool_], has_clear_edges: bool) -> bool:
    """Whether a wide part of the picture has no edges while the rest has. A bare lawn has none anywhere."""
    inside = between_captions(bare)
    detailed_columns = np.flatnonzero(np.r_[True, bare[inside].mean(axis=0) < 0.75, True])
    if np.diff(detailed_columns).max() - 1 < _BLOCKED_SHARE * bare.shape[1]:
        return False
    return has_clear_edges or min(bare[: inside.start].mean(), bare[inside.stop :].mean()) < 0.5


class PictureChecks:
    """Follows frames with rising times. `problem` is a key of MESSAGES once it has lasted a few seconds."""

    def __init__(self) -> None:
        self._lasting: str | None = None
        self._seen: str | None = None
        self._seen_since_s = 0.0
        self._check_at_s = self._recheck_at_s = -np.inf
        self._freeze = FreezeDetector()

    @property
    def problem(self) -> str | None:
        # A black or white picture is also a still one, and reconnecting would not help.
        blank = self._seen in ("too_dark", "blinded", "covered")
        return "frozen" if self._freeze.frozen and not blank else self._lasting

    def push(self, frame: Frame, frozen_s: float) -> None:
        if (now := frame.time_s) < self._check_at_s:
            return
        self._check_at_s = now + _CHECK_EVERY_S
        fine, coarse = _averages(frame.gray)
        self._freeze.push(_sample(frame.gray, 120), coarse, now, frozen_s)
        if self._seen is None and self._lasting is None and now < self._recheck_at_s:
            return
        self._recheck_at_s = now + _RECHECK_GOOD_EVERY_S
        seen = _picture_problem(fine, coarse)
        if (seen is None) != (self._seen is None):  # a picture between two faults has one all the same
            self._seen_since_s = now
        self._seen = seen
        if now - self._seen_since_s >= _LASTING_S and seen != self._lasting:
            self._lasting, self._seen_since_s = seen, now
