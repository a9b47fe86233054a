"""The paper's step in plain NumPy and double precision: the definition that every back end is held to.

Each frame's power spectrum is divided by the last one's for acceleration, and the other way round for
deceleration. Each ratio is projected along lines at 0, 20, ... 160 degrees; the nine peaks are its profile.

What the paper leaves open:
- Its text divides power spectra, and its Algorithm 1 complex ones, which have no maximum. This takes power.
- A noise floor in each bin avoids division by zero. Bins that hold less give a ratio near 1.
- Only a disc of frequencies counts, as on the rectangle the longest lines would win whatever is shown.
- Peaks are divided by those of an unchanged picture. The paper's scaling to 1 alters neither statistic.
"""

import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Image
from fightcam.motion.paper import ANGLES, NOISE_FLOOR, SHAPE

Doubles = NDArray[np.float64]

HEIGHT, WIDTH = SHAPE
RADIANS = np.pi * np.arange(ANGLES) / ANGLES
FLAT_PROFILE = 1e-4


def _hann(length: int) -> Doubles:
    return 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(1, length + 1) / length)


WINDOW = np.outer(_hann(HEIGHT), _hann(WIDTH))
KY, KX = np.fft.ifftshift(np.mgrid[-HEIGHT // 2 : HEIGHT // 2, -WIDTH // 2 : WIDTH // 2], axes=(1, 2))
DISC = (2 * KX * HEIGHT) ** 2 + (2 * KY * WIDTH) ** 2 < (WIDTH * HEIGHT) ** 2
"""Frequencies below half a cycle per pixel. Every direction crosses this disc alike."""


def power_spectrum(gray: Image) -> Doubles:
    """The windowed power spectrum, scaled so that white noise has its variance as power."""
    return np.abs(np.fft.fft2(gray * WINDOW)) ** 2 / np.sum(WINDOW**2) + NOISE_FLOOR


def sheared_bins(radians: float) -> NDArray[np.int64]:
    """Numbers the parallel lines of that direction, and gives each frequency the nearest."""
    return KY - np.rint(np.tan(radians) * KX * HEIGHT / WIDTH).astype(np.int64)


def strip_weights(radians: float) -> Doubles:
    """Weights that join bins into a strip of constant width, as shearing narrows a bin by the cosine."""
    width = 1 / abs(np.cos(radians))
    return np.clip(width / 2 + 0.5 - np.abs(np.arange(-3, 4)), 0, 1)


def projection(image: Doubles, radians: float) -> Doubles:
    """One column of the Radon transform of the disc."""
    bins = sheared_bins(radians)[DISC]
    return np.convolve(np.bincount(bins - bins.min(), image[DISC]), strip_weights(radians))


def profile(ratio: Doubles) -> Doubles:
    """Each projection's peak, over that of an unchanged picture."""
    return np.array([projection(ratio, a).max() / projection(np.ones(SHAPE), a).max() for a in RADIANS])


def kurtosis(peaks: Doubles) -> float:
    """Pearson's kurtosis of a profile, which is at least 1; a flat profile gives 0."""
    spread = peaks.std()
    if spread < FLAT_PROFILE * peaks.max():
        return 0.0
    return float(np.mean(((peaks - peaks.mean()) / spread) ** 4))


def axis_ratio(peaks: Doubles) -> float:
    """The ratio of the profile's peak to its value 90 degrees on, halfway between two of the nine angles."""
    major = peaks.argmax()
    return float(2 * peaks[major] / (peaks[(major + 4) % ANGLES] + peaks[(major + 5) % ANGLES]))


def measures(before: Image, after: Image) -> Doubles:
    """What `PaperStep.push(after)` returns once it has been given `before`."""
    ratio = power_spectrum(after) / power_spectrum(before)
    profiles = [profile(ratio), profile(1 / ratio)]
    outer_energy = np.mean(np.abs(after.astype(float) - before) * (1 - WINDOW))
    return np.hstack(
        [*map(kurtosis, profiles), *map(axis_ratio, profiles), ratio[DISC].mean(), outer_energy, *profiles]
    )
