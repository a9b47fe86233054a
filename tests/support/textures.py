"""Pictures whose motion is known exactly."""

import cv2
import numpy as np


def texture(shape, seed=0, grain=1.5, contrast=35):
    field = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(shape), (0, 0), grain)
    return np.rint(128 + contrast * field / field.std()).clip(0, 255).astype(np.uint8)


def moved(picture, dx, dy, degrees=0.0, zoom=1.0, interpolation=cv2.INTER_CUBIC):
    height, width = picture.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    matrix[:, 2] += dx, dy
    return cv2.warpAffine(picture, matrix, None, flags=interpolation, borderMode=cv2.BORDER_REFLECT)


def patch_along(shape, path, side=40):
    """Frames of a square at each (x, y) of `path`, before a still background, with sensor noise."""
    noise = np.random.default_rng(5)
    frames = []
    for x, y in path:
        frame = texture(shape, 1)
        frame[y : y + side, x : x + side] = texture((side, side), 2)
        frames.append(cv2.add(frame, noise.integers(0, 3, shape, np.uint8)))
    return frames


def restless(shape, count):
    """A square that jerks about, and touches the corners so that the outermost tiles move too."""
    limits = np.array(shape[::-1]) - 40
    steps = np.random.default_rng(3).integers(-4, 5, (count, 2))
    path = (limits // 2 + steps.cumsum(axis=0)).clip(0, limits)
    path[-4:] = 0 * limits, (2, 1), limits, limits - (1, 2)
    return patch_along(shape, path)
