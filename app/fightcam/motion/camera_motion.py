"""The paper's optional first step: find the camera's motion, and undo the blur that it caused.

Like the paper, it takes the shutter to stay open between frames. With a shorter one it sharpens too much.
"""

import math

import cv2
import numpy as np

from fightcam.frames import Floats, Image

MIN_BLUR_PX = 2.0
MAX_BLUR_PX = 32.0
WEAKEST_MATCH = 0.1
"""A lower phase-correlation peak means that the pictures are unrelated, as across a cut."""
ITERATIONS = 10


class CameraBlurRemover:
    """Takes the shift since the last frame as a straight blur, and deconvolves the new frame with it."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._window = cv2.createHanningWindow(shape[::-1], cv2.CV_32F)
        self._last: Floats | None = None

    def push(self, gray: Image) -> Image:
        """The sharpened frame, or `gray` itself if the camera stood still."""
        picture = gray.astype(np.float32)
        windowed = (picture - picture.mean()) * self._window
        last, self._last = self._last, windowed
        if last is None:
            return gray
        (dx, dy), match = cv2.phaseCorrelate(last, windowed)
        if not (match >= WEAKEST_MATCH and MIN_BLUR_PX <= math.hypot(dx, dy) <= MAX_BLUR_PX):
            return gray
        return np.rint(lucy_richardson(picture, line_blur(dx, dy))).clip(0, 255).astype(np.uint8)

    def reset(self) -> None:
        self._last = None


def line_blur(dx: float, dy: float) -> Floats:
    """The point spread function of steady motion over (dx, dy) pixels: centred, with a sum of 1."""
    along = np.linspace(-0.5, 0.5, 8 * math.ceil(math.hypot(dx, dy)) + 1)

    def bilinear_weights(travel: float) -> np.ndarray:
        radius = math.ceil(abs(travel) / 2)
        return np.maximum(1 - np.abs(np.arange(-radius, radius + 1)[:, None] - travel * along), 0)

    return (bilinear_weights(dy) @ bilinear_weights(dx).T / len(along)).astype(np.float32)


def lucy_richardson(blurred: Floats, blur: Floats) -> Floats:
    """Deconvolution by a point-symmetric `blur`, which is therefore its own mirror image."""
    estimate = blurred.copy()
    for _ in range(ITERATIONS):
        correction = blurred / np.maximum(cv2.filter2D(estimate, -1, blur), 1e-3)
        estimate *= cv2.filter2D(correction, -1, blur)
    return estimate
