"""Interest points of Dollar et al. (2005): a Gaussian in space, a pair of Gabor filters in time."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fightcam.frames import Floats, Image

# The paper's scales are 3 pixels and 3 frames, on video of about twice our size and rate.
SIGMA = 1.5
TAU = 1.5
# Its frequency, 4 / tau = 4/3 cycles a frame, lies above Nyquist and samples exactly as 1/3 does.
OMEGA = 1 / 3

DELAY = round(2 * TAU)
"""The response belongs to the picture this many steps back, the middle of the filters."""

MIN_RESPONSE = 2.0
MAX_CUBOIDS = 24

_DEPTH = 2 * DELAY + 1
_RADIUS = int(3 * SIGMA)  # a cuboid spans six times the scale
_STRIDE = 2  # smoothed pixels change little between neighbours
CUBOID_LENGTH = _DEPTH * (_RADIUS + 1) ** 2
_LEVELS_PER_DEVIATION = 32


class Cuboids(NamedTuple):
    response: Floats
    points: Floats
    """(x, y) of each cuboid, strongest first."""

    descriptors: NDArray[np.int8]
    """Each cuboid's grey values, brought to one brightness and contrast."""


def gabor_pair(tau: float = TAU, omega: float = OMEGA) -> Floats:
    """The even and the odd filter. Each sums to zero, so a still picture gives no response.

    Both have the envelope of Dollar's toolbox: the paper's even filter lacks a square.
    """
    t = np.arange(-round(2 * tau), round(2 * tau) + 1)
    pair = -np.stack([np.cos(2 * np.pi * omega * t), np.sin(2 * np.pi * omega * t)])
    pair *= np.exp(-(t**2) / tau**2)
    pair -= pair.mean(axis=1, keepdims=True)
    return (pair / np.abs(pair).sum(axis=1, keepdims=True)).astype(np.float32)


class CuboidFinder:
    """Finds interest points in pictures of one size. It starts as if the first had always been there."""

    def __init__(self, first: Image) -> None:
        self._ring = np.repeat(_smooth(first)[None], _DEPTH, axis=0)
        self._patches = sliding_window_view(self._ring, (2 * _RADIUS + 1,) * 2, axis=(1, 2))[
            ..., ::_STRIDE, ::_STRIDE
        ]
        self._newest = 0
        self._filters = gabor_pair()
        self._neighbourhood = np.ones((5, 5), np.uint8)

    def push(self, picture: Image) -> None:
        self._newest = (self._newest + 1) % _DEPTH
        self._ring[self._newest] = _smooth(picture)

    def find(self) -> Cuboids:
        oldest_first = (np.arange(_DEPTH) + self._newest + 1) % _DEPTH
        filters = np.empty_like(self._filters)
        filters[:, oldest_first] = self._filters
        even, odd = filters @ self._ring.reshape(_DEPTH, -1)
        response = (even * even + odd * odd).reshape(self._ring.shape[1:])

        inner = np.s_[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS]
        peaks = (response >= np.maximum(cv2.dilate(response, self._neighbourhood), MIN_RESPONSE))[inner]
        rows, columns = np.divmod(np.flatnonzero(peaks), peaks.shape[1])
        strongest = np.argsort(-response[inner][rows, columns], kind="stable")[:MAX_CUBOIDS]
        rows, columns = rows[strongest], columns[strongest]

        values = self._patches[oldest_first, rows[:, None], columns[:, None]].reshape(-1, CUBOID_LENGTH)
        values -= values.sum(axis=1, keepdims=True) / CUBOID_LENGTH
        deviation = np.sqrt((values * values).sum(axis=1, keepdims=True) / CUBOID_LENGTH)
        descriptors = np.rint(values * (_LEVELS_PER_DEVIATION / deviation)).clip(-127, 127).astype(np.int8)
        return Cuboids(response, np.stack([columns, rows], axis=1).astype(np.float32) + _RADIUS, descriptors)


def nearest_words(descriptors: NDArray[np.int8], dictionary: Floats) -> NDArray[np.intp]:
    """For each cuboid, the closest row of the dictionary by Euclidean distance."""
    return np.argmin((dictionary**2).sum(axis=1) - 2 * (descriptors @ dictionary.T), axis=1)


def _smooth(picture: Image) -> Floats:
    side = 2 * _RADIUS + 1
    return np.asarray(cv2.GaussianBlur(picture.astype(np.float32), (side, side), SIGMA), np.float32)
