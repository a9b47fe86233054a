"""Recent scores, reduced for the page. NumPy does the long loops, so the camera's thread is not held up."""

import numpy as np
from numpy.typing import NDArray

Series = NDArray[np.float64]

_POINTS = 300
_MIN_STEP_S = 0.25  # a usable camera is scored at least this often, so an empty step is a real gap


def peaks(times_s: Series, scores: Series, start_s: float, end_s: float) -> list[float | None]:
    """The highest score in each of a few hundred equal steps; None where there is none. NaN is no score."""
    steps = int(np.clip((end_s - start_s) / _MIN_STEP_S, 1, _POINTS))
    inside = (times_s >= start_s) & (times_s <= end_s)
    step = ((times_s[inside] - start_s) / max(end_s - start_s, _MIN_STEP_S) * steps).astype(int)
    highest = np.full(steps, np.nan)
    np.fmax.at(highest, step.clip(max=steps - 1), scores[inside])
    return [None if score != score else score for score in highest.round(3).tolist()]
