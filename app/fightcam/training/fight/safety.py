"""Ordinary life from many cameras. It keeps a model quiet when the owner's normal clips are too few."""

from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.model import Model
from fightcam.detection.verifier.head import Head
from fightcam.detection.verifier.sizes import Size
from fightcam.training.fight.mining import Examples, balanced

ENOUGH_NORMAL_S = 1800.0

_WEIGHT = 0.5  # as much as all the owner's normal rows


def with_ordinary(examples: Examples) -> Examples:
    rows = _ordinary("regions_to_learn")
    is_fight = np.append(examples.is_fight, np.zeros(len(rows), bool))
    weights = np.append(examples.weights, np.full(len(rows), _WEIGHT / len(rows)))
    return Examples(np.concatenate([examples.features, rows]), is_fight, balanced(weights, is_fight))


def safe_margin(model: Model) -> float:
    """Of the motion stage. There are no such regions for the paper's features."""
    if model.card.features["name"] != "tiles":
        return -np.inf
    return float(model.predict(_ordinary("regions_to_stay_above")).max())


def safe_head_margin(head: Head, size: Size) -> float:
    return float(head.evidence(_ordinary(size.name)).max())


def _ordinary(name: str) -> NDArray[Any]:
    with (resources.files("fightcam.models") / "ordinary.npz").open("rb") as file, np.load(file) as arrays:
        return arrays[name].astype(np.float32)
