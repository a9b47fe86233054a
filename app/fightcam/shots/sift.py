"""SIFT descriptors at Harris-Laplace corners and on a dense grid, and bags of words over them."""

from collections.abc import Sequence

import cv2
import numpy as np

from fightcam.frames import Floats, Image

MAX_CORNERS = 200
_SIGMAS = 1.2 * 1.4 ** np.arange(7)
_DERIVATIVE_SCALE = 0.7  # of the integration scale
_HARRIS_K = 0.05
_MIN_CORNERNESS = 50.0  # in gray levels to the fourth power; compression noise stays below it
_GRID_STEP = 8
_GRID_SIGMA = 1.6
_FUZZY_WORDS = 5
_FUZZY_SIGMA = 90.0  # descriptors have length 512


def harris_laplace(gray: Image) -> Floats:
    """Rows of (x, y, sigma), strongest first (Mikolajczyk and Schmid, 2001).

    A point is a peak over position of the scale-adapted Harris measure, at a scale where the
    normalised Laplacian peaks over scale.
    """
    picture = gray.astype(np.float32)
    laplacians = [np.abs(cv2.Laplacian(_blur(picture, sigma), -1)) * sigma**2 for sigma in _SIGMAS]
    found = []
    for level in range(1, len(_SIGMAS) - 1):
        sigma = _SIGMAS[level]
        cornerness = _harris(picture, sigma)
        finer, here, coarser = laplacians[level - 1 : level + 2]
        peaks = (cornerness == cv2.dilate(cornerness, np.ones((3, 3), np.uint8))) & (
            cornerness > _MIN_CORNERNESS
        )
        y, x = np.nonzero(peaks & (here > finer) & (here > coarser))
        found.append(np.column_stack([x, y, np.full(len(x), sigma), cornerness[y, x]]))
    points = np.concatenate(found)
    return points[np.argsort(-points[:, 3], kind="stable")[:MAX_CORNERS], :3].astype(np.float32)


def _blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def _harris(picture: Floats, sigma: float) -> np.ndarray:
    fine = _DERIVATIVE_SCALE * sigma
    smooth = _blur(picture, fine)
    dx = cv2.Sobel(smooth, -1, 1, 0, ksize=1, scale=fine / 2)
    dy = cv2.Sobel(smooth, -1, 0, 1, ksize=1, scale=fine / 2)
    xx, xy, yy = (_blur(product, sigma) for product in (dx * dx, dx * dy, dy * dy))
    return xx * yy - xy * xy - _HARRIS_K * (xx + yy) ** 2


def harris_sift(gray: Image) -> Image:
    return _describe(gray, harris_laplace(gray).tolist())


def dense_sift(gray: Image) -> Image:
    rows, columns = (range(_GRID_STEP, length - _GRID_STEP + 1, _GRID_STEP) for length in gray.shape)
    return _describe(gray, [(x, y, _GRID_SIGMA) for y in rows for x in columns])


def _describe(gray: Image, points: Sequence[Sequence[float]]) -> Image:
    """Upright descriptors, one row of 128 bytes a point: in film, which way is up means something."""
    if not points:
        return np.empty((0, 128), np.uint8)
    keypoints = [cv2.KeyPoint(x, y, 2 * sigma, 0) for x, y, sigma in points]
    return np.asarray(cv2.SIFT.create().compute(gray, keypoints)[1], np.uint8)


def _squared_distances(points: np.ndarray, others: np.ndarray) -> Floats:
    """The squared distance between each row of `points` and each row of `others`."""
    points, others = np.asarray(points, np.float32), np.asarray(others, np.float32)
    distances = points @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", others, others)
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    return np.maximum(distances, 0, out=distances)


def bags_of_words(descriptors: Image, vocabulary: np.ndarray) -> tuple[Floats, Floats]:
    """The hard bag and the fuzzy bag: each word's share of the descriptors, or zeros for none.

    The first gives a descriptor to its nearest word. The second shares it among the few nearest, by a
    Gaussian of their distance.
    """
    distances = _squared_distances(descriptors, vocabulary)
    rows = np.arange(len(descriptors))
    words = np.empty((min(_FUZZY_WORDS, len(vocabulary)), len(rows)), np.intp)
    nearness = np.empty(words.shape)
    for rank in range(len(words)):
        words[rank] = distances.argmin(axis=1)
        nearness[rank] = -distances[rows, words[rank]]
        distances[rows, words[rank]] = np.inf
    votes = np.exp((nearness - nearness[0]) / (2 * _FUZZY_SIGMA**2))
    hard = np.bincount(words[0], minlength=len(vocabulary))
    fuzzy = np.bincount(words.ravel(), (votes / votes.sum(axis=0)).ravel(), len(vocabulary))
    total = max(len(rows), 1)
    return (hard / total).astype(np.float32), (fuzzy / total).astype(np.float32)
