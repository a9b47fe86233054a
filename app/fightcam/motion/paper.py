"""The whole-frame method of Deniz et al. 2014: measures of each pair of frames, and 14 features of a window.

`paper_reference` explains the choices that the paper leaves open.
"""

from typing import Literal

import numpy as np

from fightcam.frames import Floats, Image
from fightcam.motion.camera_motion import CameraBlurRemover
from fightcam.motion.native import backend_named, ffi, lib, owned, pixel_rows

SHAPE = (lib.FC_PAPER_HEIGHT, lib.FC_PAPER_WIDTH)
ANGLES = lib.FC_PAPER_ANGLES
NOISE_FLOOR = 1.0
"""Added to every bin's power: that of white noise with a standard deviation of one gray level."""

# Where each measure stands in the vector, as in fc_paper_measures. Pairs are acceleration, deceleration.
KURTOSIS = slice(0, 2)
AXIS_RATIO = slice(2, 4)
MEAN_POWER = 4
OUTER_ENERGY = 5
PROFILES = slice(6, 6 + 2 * ANGLES)
MEASURE_COUNT = PROFILES.stop
FEATURE_COUNT = 14

Variant = Literal["kurtosis", "axis_ratio"]

# Rounded quartiles of unlabelled real footage at 10 frames a second.
KURTOSIS_EDGES = (1.9, 2.4, 3.3)
AXIS_RATIO_EDGES = (1.1, 1.2, 1.35)
MEAN_POWER_EDGES = (1.25, 1.8, 2.7)
_ELONGATIONS = {"kurtosis": (KURTOSIS, KURTOSIS_EDGES), "axis_ratio": (AXIS_RATIO, AXIS_RATIO_EDGES)}


class PaperStep:
    """Compares each 320x240 frame with the one before. `deblur` first removes blur from camera motion."""

    def __init__(self, backend: str | None = None, deblur: bool = False) -> None:
        self._state = owned(lib.fc_paper_new(backend_named(backend), NOISE_FLOOR), lib.fc_paper_free)
        self._result = ffi.new("fc_paper_measures *")
        self._measures = np.frombuffer(ffi.buffer(self._result), np.float32)
        self._blur_remover = CameraBlurRemover(SHAPE) if deblur else None

    def push(self, gray: Image) -> Floats | None:
        """The measures, or None for the first frame."""
        if self._blur_remover is not None:
            gray = self._blur_remover.push(gray)
        if lib.fc_paper_push(self._state, *pixel_rows(gray, SHAPE), self._result):
            return self._measures.copy()
        return None

    def reset(self) -> None:
        lib.fc_paper_reset(self._state)
        if self._blur_remover is not None:
            self._blur_remover.reset()


def paper_features(measures: Floats, variant: Variant = "kurtosis") -> Floats:
    """From one row of measures for each frame: four-bin histograms of acceleration, power and
    deceleration, as shares of the frames, then the mean and standard deviation of outer energy."""
    columns, edges = _ELONGATIONS[variant]
    acceleration, deceleration = measures[:, columns].T
    outer_energy = measures[:, OUTER_ENERGY]
    return np.concatenate(
        [
            _shares(acceleration, edges),
            _shares(measures[:, MEAN_POWER], MEAN_POWER_EDGES),
            _shares(deceleration, edges),
            [outer_energy.mean(), outer_energy.std()],
        ],
        dtype=np.float32,
    )


def _shares(values: Floats, edges: tuple[float, ...]) -> np.ndarray:
    return np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1) / len(values)
