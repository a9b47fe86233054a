"""Takes the camera's own movement out of a pair of frames."""

import cv2
import numpy as np

from fightcam.frames import Image

_GRID = (6, 8)
_MIN_POINTS = 11
_MIN_AGREEMENT = 0.4
_AGREES_WITHIN = 0.3  # pixels, at half size


def aligned(before: Image, now: Image) -> Image | None:
    """`before` as the camera would have seen it from where it is `now`; None if no one movement fits."""
    height, width = now.shape
    small_before, small_now = (
        cv2.resize(picture, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
        for picture in (before, now)
    )
    ys, xs = (np.linspace(0.08, 0.92, count) * side / 2 for count, side in zip(_GRID, now.shape, strict=True))
    points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 1, 2).astype(np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        small_before,
        small_now,
        points,
        points.copy(),
        winSize=(16, 16),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03),
        minEigThreshold=1e-3,
    )
    tracked = found.ravel() > 0
    if tracked.sum() < _MIN_POINTS:
        return None
    motion, agreeing = cv2.estimateAffinePartial2D(
        points[tracked], moved[tracked], ransacReprojThreshold=_AGREES_WITHIN, maxIters=40, refineIters=2
    )
    if motion is None or agreeing.sum() < max(_MIN_POINTS, _MIN_AGREEMENT * len(agreeing)):
        return None
    motion[:, 2] *= 2
    # The strip that `before` never saw is taken from `now`, so it shows no change.
    canvas = np.array(now)
    cv2.warpAffine(before, motion, (width, height), canvas, cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT)
    return canvas
