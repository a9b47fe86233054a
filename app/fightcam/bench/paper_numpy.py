"""The paper's step as fast as NumPy allows: what the native step is measured against.

It computes the same measures as the native step, in float32, on half the spectrum, with each frame
transformed once and all 18 projections in one gather.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from fightcam.frames import Floats, Image
from fightcam.motion import paper_reference as reference
from fightcam.motion.paper import ANGLES, NOISE_FLOOR

_HALF = np.s_[:, : reference.WIDTH // 2 + 1]
_DISC = reference.DISC[_HALF]
_TAPS = 3
# "ortho" is also the only scaling with which NumPy stays in single precision throughout.
_RFFT2 = partial(np.fft.rfft2, norm="ortho")


class NumpyPaperStep:
    def __init__(self, rfft2: Callable[[Floats], np.ndarray] = _RFFT2) -> None:
        self._rfft2 = rfft2
        self._window = (reference.WINDOW / np.sqrt(np.mean(reference.WINDOW**2))).astype(np.float32)
        self._border = ((1 - reference.WINDOW) / reference.WINDOW.size).astype(np.float32).ravel()
        self._strips = [reference.strip_weights(a).astype(np.float32) for a in reference.RADIANS]

        # A frequency and its mirror image fall into opposite bins, so only a bin's distance from 0 matters.
        distances = np.array([np.abs(reference.sheared_bins(a)[_HALF][_DISC]) for a in reference.RADIANS])
        self._firsts = np.cumsum([0, *(distances.max(axis=1) + 1)])
        self.bins = (distances + self._firsts[:-1, None]).ravel()
        self.frequencies = np.tile(np.flatnonzero(_DISC), ANGLES)
        order = np.argsort(self.bins, kind="stable")
        self._gather = self.frequencies[order]
        self._filled, self._starts = np.unique(self.bins[order], return_index=True)
        self._gathered = np.empty(len(order), np.complex64)

        self._last: tuple[Floats, Floats] | None = None
        self._unchanged = self._peaks_and_total(np.ones((*_DISC.shape, 2), np.float32))

    def push(self, gray: Image) -> np.ndarray | None:
        picture = gray.astype(np.float32)
        power = np.abs(self._rfft2(picture * self._window))
        power *= power
        power += NOISE_FLOOR
        last, self._last = self._last, (picture, power)
        if last is None:
            return None
        last_picture, last_power = last
        ratios = np.empty((*power.shape, 2), np.float32)
        np.divide(power, last_power, out=ratios[..., 0])
        np.divide(last_power, power, out=ratios[..., 1])
        peaks, total = self._peaks_and_total(ratios)
        profiles = peaks / self._unchanged[0]
        last_picture -= picture
        outer_energy = np.abs(last_picture, out=last_picture).ravel() @ self._border
        shapes = [*map(reference.kurtosis, profiles), *map(reference.axis_ratio, profiles)]
        return np.concatenate([shapes, [total / self._unchanged[1], outer_energy], *profiles])

    def project(self, ratios: Floats) -> Floats:
        """Sums power ratios [ky, kx, ratio] into projections [ratio, bin], as one complex number a pair."""
        ratios.view(np.complex64).take(self._gather, out=self._gathered, mode="wrap")
        sums = np.zeros(self._firsts[-1], np.complex64)
        sums[self._filled] = np.add.reduceat(self._gathered, self._starts)
        return np.array([sums.real, sums.imag])

    def _peaks_and_total(self, ratios: Floats) -> tuple[Floats, float]:
        ratios[:, 0] *= 0.5  # the line kx = 0 is its own mirror image
        sums = self.project(ratios)
        total = sums[0, : self._firsts[1]].sum()
        sums[:, self._firsts[:-1]] *= 2  # and so is bin 0
        peaks = np.empty((2, ANGLES), np.float32)
        for angle, strip in enumerate(self._strips):
            half = sums[:, self._firsts[angle] : self._firsts[angle + 1]]
            whole = np.concatenate([half[:, _TAPS:0:-1], half], axis=1)
            peaks[:, angle] = [np.correlate(way, strip, "same").max() for way in whole]
        return peaks, total
