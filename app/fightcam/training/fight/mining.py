"""Picks training rows. A clip's label holds for its best region, and for no other."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fightcam.frames import Floats
from fightcam.training.fight.clip_features import ClipFeatures
from fightcam.training.fight.observing import Windows

MarginFunction = Callable[[Floats], NDArray[np.floating]]

_FILLED_S = 0.9  # before this, a window holds too little of the fight
_FIGHT_SHARE = 0.7  # of a fight clip's windows; the rest may show only its approach or its end
_HARD_WINDOWS = 8  # from four seconds of normal footage


@dataclass(frozen=True, slots=True)
class TrainingRows:
    features: Floats
    is_fight: NDArray[np.bool_]
    weights: NDArray[np.float64]
    """Each row's weight. They sum to a half in each class."""


def balanced(weights: NDArray[np.float64], is_fight: NDArray[np.bool_]) -> NDArray[np.float64]:
    return weights / (2 * np.bincount(is_fight, weights))[is_fight.astype(int)]


def best_rows(windows: Windows, margins: NDArray[np.floating]) -> NDArray[np.intp]:
    """The highest-rated row of each window, highest first."""
    order = np.argsort(-margins, kind="stable")
    return order[np.sort(np.unique(windows.times_s[order], return_index=True)[1])]


def mine(observed_clips: Sequence[ClipFeatures], margin: MarginFunction, rng: Generator) -> TrainingRows:
    """Picks, by `margin`, the best regions of fights and the worst mistakes in normal footage.

    Long clips and much-filmed scenes weigh more than others, but far less than in proportion.
    """
    per_scene = Counter((observed.clip.scene, observed.clip.is_fight) for observed in observed_clips)
    features, labels, weights = [], [], []
    for observed in observed_clips:
        clip = observed.clip
        for augmentation, windows in enumerate(observed.window_sets):
            if not len(windows.features):
                continue
            rows = best_rows(windows, margin(windows.features))
            weight = clip.weight * per_scene[clip.scene, clip.is_fight] ** -0.3
            if clip.is_fight:
                rows = rows[windows.times_s[rows] >= min(_FILLED_S, windows.times_s[-1])]
                rows = rows[: math.ceil(_FIGHT_SHARE * len(rows))]
            else:
                length = math.sqrt(max(1, windows.times_s[-1] / 4))
                rows = rows[: int(_HARD_WINDOWS * length / (2 if augmentation else 1))]
                rows = np.concatenate([rows, rng.choice(len(windows.features), max(2, len(rows) // 2))])
                weight *= length
            features.append(windows.features[rows])
            labels += [clip.is_fight] * len(rows)
            weights += [weight / len(rows)] * len(rows)
    is_fight = np.array(labels, np.bool_)
    rows_found = np.concatenate(features) if features else np.zeros((0, 0), np.float32)
    return TrainingRows(rows_found, is_fight, balanced(np.array(weights, np.float64), is_fight))
