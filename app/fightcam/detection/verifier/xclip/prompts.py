"""Compares video embeddings with the embeddings of short texts about fights and about other things."""

from functools import cache
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.verifier.head import unit_rows
from fightcam.frames import Floats

_SHARPNESS = 100.0  # of cosines, as the network was trained


def fight_log_odds(videos: Floats) -> NDArray[np.float64]:
    """For each video embedding, the log odds that a text about fights describes it best."""
    units = unit_rows(videos)
    fight, normal = (np.logaddexp.reduce(_SHARPNESS * units @ texts.T, axis=1) for texts in _texts())
    return fight - normal


@cache
def _texts() -> tuple[NDArray[Any], NDArray[Any]]:
    with (resources.files("fightcam.models") / "prompts.npz").open("rb") as file, np.load(file) as arrays:
        return arrays["fight"], arrays["normal"]
