"""Colour and texture of a key frame, after Safadi and Quenot (2011), section 2.1."""

from functools import lru_cache

import cv2
import numpy as np

from fightcam.frames import Floats, Image

GABOR_CYCLES_PER_PIXEL = (0.32, 0.16, 0.08, 0.04, 0.02)
GABOR_ORIENTATIONS = 8
_MIRRORED_BORDER = 16  # keeps the FFT from seeing an edge where opposite sides meet


def colour_histogram(bgr: Image) -> Floats:
    """The share of pixels in each of 4x4x4 RGB cells. Red is the slowest index."""
    counts = cv2.calcHist([bgr], [2, 1, 0], None, [4, 4, 4], [0, 256] * 3).ravel()
    return np.asarray(counts / counts.sum(), np.float32)


def gabor_energies(gray: Image) -> Floats:
    """Root mean square response of 5 scales (fine first) by 8 orientations (vertical stripes first).

    By Parseval's theorem a filter's energy is a weighted sum of the power spectrum, so one FFT serves all.
    """
    padded = np.pad(gray.astype(np.float32) / 255, _MIRRORED_BORDER, mode="symmetric")
    rows, columns = padded.shape
    taper = np.outer(_taper(rows), _taper(columns))
    spectrum = np.fft.fft2((padded - padded.mean()) * taper, norm="ortho")
    power = (np.abs(spectrum) ** 2 / np.sum(taper**2)).astype(np.float32)
    return np.sqrt(_squared_gains(rows, columns) @ power.ravel())


def _taper(length: int) -> Floats:
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return np.sin(np.minimum(from_edge / _MIRRORED_BORDER, 1) * np.pi / 2).astype(np.float32) ** 2


@lru_cache(maxsize=4)
def _squared_gains(rows: int, columns: int) -> Floats:
    """The Gabor filters' squared gains: Gaussians in the frequency plane that meet at half their peak."""
    down, across = np.meshgrid(np.fft.fftfreq(rows), np.fft.fftfreq(columns), indexing="ij")
    gains = []
    for centre in GABOR_CYCLES_PER_PIXEL:
        half_length, half_width = centre / 3, centre * np.tan(np.pi / GABOR_ORIENTATIONS / 2)
        for angle in np.arange(GABOR_ORIENTATIONS) * np.pi / GABOR_ORIENTATIONS:
            along = across * np.cos(angle) + down * np.sin(angle) - centre
            aside = down * np.cos(angle) - across * np.sin(angle)
            gains.append(np.exp2(-2 * np.minimum((along / half_length) ** 2 + (aside / half_width) ** 2, 20)))
    return np.array(gains, np.float32).reshape(len(gains), -1)
