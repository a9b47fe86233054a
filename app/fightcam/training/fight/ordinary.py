"""Ordinary life from many cameras. It keeps a model quiet when the owner's normal clips are too few."""

from importlib import resources
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from fightcam.detection.model import Model
from fightcam.detection.verifier.head import Head
from fightcam.training.fight.mining import TrainingRows, balanced

ENOUGH_NORMAL_S = 1800.0

_WEIGHT = 0.5  # as much as all the owner's normal rows


def with_ordinary(examples: TrainingRows) -> TrainingRows:
    rows = _regions("regions_to_learn")
    is_fight = np.append(examples.is_fight, np.zeros(len(rows), bool))
    weights = np.append(examples.weights, np.full(len(rows), _WEIGHT / len(rows)))
    return TrainingRows(np.concatenate([examples.features, rows]), is_fight, balanced(weights, is_fight))


def safe_margin(model: Model) -> float:
    """The motion stage's highest margin on ordinary life; -inf for the paper's features, which have none."""
    if model.card.features["name"] != "tiles":
        return -np.inf
    return float(model.predict(_regions("regions_to_stay_above")).max())


def safe_head_margin(head: Head) -> float:
    """The head's highest margin on ordinary life; -inf unless it has the shipped model's embedder."""
    with _ordinary() as arrays:
        looks = arrays.get(head.embedder.id)
    return -np.inf if looks is None else float(head.evidence(looks).max())


def _regions(name: str) -> NDArray[Any]:
    with _ordinary() as arrays:
        return arrays[name].astype(np.float32)


def _ordinary() -> NpzFile:
    return np.load(str(resources.files("fightcam.models") / "ordinary.npz"))
