"""Notices when pictures arrive but show nothing: dark, dazzled, covered or frozen."""

import zlib
from collections import deque

import cv2
import numpy as np

from fightcam.frames import Floats, Frame, Image

MESSAGES = {
    "too_dark": "The picture is too dark to see a fight. Add light, or uncover the lens.",
    "blinded": "The picture is all white. A lamp or the sun shines into the lens.",
    "covered": "The picture shows no detail. The lens is covered, fogged or facing a wall.",
    "frozen": "The picture is frozen.",
}

_LOOK_EVERY_S = 0.5
_LASTING_S = 3.0
_DARK_LEVEL = 40
_WHITE_LEVEL = 230
_FLAT_LEVELS = 1.5  # an empty lawn gives 1.8, and street scenes over 15
_MOTION_LEVELS = 4
_THUMBNAIL = (32, 24)
_REMEMBERED_PICTURES = 600


def _thumbnail(gray: Image) -> Floats:
    """Its averaging removes sensor noise."""
    step = max(1, min(gray.shape) // 240)
    sample = np.ascontiguousarray(gray[::step, ::step], np.float32)
    return np.asarray(cv2.resize(sample, _THUMBNAIL, interpolation=cv2.INTER_AREA), np.float32)


def judge(gray: Image) -> str | None:
    return _judge_thumbnail(_thumbnail(gray))


def _judge_thumbnail(small: Floats) -> str | None:
    darkest, brightest = np.percentile(small, (2, 98))
    if brightest < _DARK_LEVEL:
        return "too_dark"
    if darkest > _WHITE_LEVEL:
        return "blinded"
    # A hand or a cloth leaves smooth shading, but no edges.
    edges = np.abs(cv2.Laplacian(small, cv2.CV_32F)[1:-1, 1:-1]) / 4
    return "covered" if np.percentile(edges, 98) < _FLAT_LEVELS else None


class Sight:
    """Times must rise. `problem` is a key of MESSAGES once it has lasted a few seconds."""

    def __init__(self) -> None:
        self._lasting: str | None = None
        self._seen: str | None = None
        self._seen_since_s = 0.0
        self._look_at_s = -np.inf
        self._checksums: deque[int] = deque(maxlen=_REMEMBERED_PICTURES)
        self._new_at_s = 0.0
        self._frozen = False
        self._small: Floats = np.zeros(_THUMBNAIL[::-1], np.float32)

    @property
    def problem(self) -> str | None:
        # A black or white picture is also a still one, and reconnecting would not help.
        return self._lasting or ("frozen" if self._frozen else None)

    def push(self, frame: Frame, frozen_s: float) -> None:
        now = frame.time_s
        # An encoder fed one picture repeats itself with every key frame, so many pictures are remembered.
        checksum = zlib.crc32(np.ascontiguousarray(frame.gray[::4]).data)
        if checksum not in self._checksums:
            self._checksums.append(checksum)
            self._new_at_s = now
        if now >= self._look_at_s:
            self._look_at_s = now + _LOOK_EVERY_S
            before, self._small = self._small, _thumbnail(frame.gray)
            if np.abs(self._small - before).max() > _MOTION_LEVELS:  # a recording on a loop is not frozen
                self._new_at_s = now
            seen = _judge_thumbnail(self._small)
            if seen != self._seen:
                self._seen, self._seen_since_s = seen, now
            if now - self._seen_since_s >= _LASTING_S:
                self._lasting = seen
        self._frozen = now - self._new_at_s >= frozen_s and self._seen is None
