"""How the parts of each body move, from optical flow at a few of the pixels that changed."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Floats, Image

LIMBS = (
    "limb_speed",
    "fastest_limb",
    "limb_spread",
    "sideways",
    "rising",
    "sinking",
    "head_speed",
    "trunk_speed",
    "leg_speed",
    "thrust",
    "body_speed",
    "moving_share",
)

_POINTS = 96
_MAX_MISMATCH = 20  # mean grey levels between the matched patches
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.1)


def contains(rects: Floats, points: Floats, margin: float = 2.0) -> NDArray[np.bool_]:
    """Whether each rectangle (left, top, right, bottom) holds each point (x, y): [rectangle, point]."""
    x, y = points.T
    left, top, right, bottom = rects.T[..., None]
    return (x >= left - margin) & (x <= right + margin) & (y >= top - margin) & (y <= bottom + margin)


def measure_limbs(
    before: Image, picture: Image, moving: Image, elapsed_s: float, rects: Floats, sizes: Floats
) -> Floats:
    """A row of `LIMBS` for each person, with speeds in body sizes a second."""
    measures = np.zeros((len(rects), len(LIMBS)), np.float32)
    changed = np.flatnonzero(moving.view(bool))
    if not len(changed):
        return measures
    stride = max(len(changed) / _POINTS, 4)
    rows, columns = np.divmod(changed[np.arange(0, len(changed), stride).astype(int)], moving.shape[1])
    points = np.stack([columns, rows], axis=1).astype(np.float32)
    origins, found, mismatch = cv2.calcOpticalFlowPyrLK(
        picture, before, points, points.copy(), winSize=(8, 8), maxLevel=2, criteria=_STOP
    )
    inside = contains(rects, points)
    areas = (rects[:, 2] - rects[:, 0]) * (rects[:, 3] - rects[:, 1])
    measures[:, -1] = inside.sum(axis=1) * stride / areas
    good = found.ravel().view(bool) & (mismatch.ravel() < _MAX_MISMATCH)
    if not good.any():
        return measures

    inside, points = inside[:, good], points[good]
    dx, dy = (points - origins[good]).T
    speed = np.hypot(dx, dy)
    # The one added to each count keeps a stray point or two from speaking for a whole body.
    weights = inside / (inside.sum(axis=1, keepdims=True) + np.float32(1))
    mean_x, mean_y = weights @ dx, weights @ dy
    height = (points[:, 1] - rects[:, 1:2]) / (rects[:, 3:] - rects[:, 1:2])
    bands = inside & ((height * 3).clip(0, 2).astype(int) == np.arange(3)[:, None, None])
    fastest = np.sort(inside * speed, axis=1)[:, -3:].sum(axis=1) / 3
    body_speed = np.hypot(mean_x, mean_y)
    speeds = (
        weights @ speed,
        fastest,
        (weights * np.hypot(dx - mean_x[:, None], dy - mean_y[:, None])).sum(axis=1),
        weights @ np.abs(dx),
        weights @ np.maximum(-dy, 0),
        weights @ np.maximum(dy, 0),
        *((bands @ speed) / (bands.sum(axis=2) + 1)),
        (bands[0] | bands[1]) @ dx / ((bands[0] | bands[1]).sum(axis=1) + 1) * np.sign(mean_x),
        body_speed,
    )
    measures[:, :-1] = (np.array(speeds) / (sizes * elapsed_s)).T
    return measures
