"""Picks training rows. A clip's label holds for its best region, and for no other."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fightcam.frames import Floats
from fightcam.training.fight.observing import Take
from fightcam.training.fight.recordings import Recording

Margin = Callable[[Floats], NDArray[np.floating]]

_FILLED_S = 0.9  # before this, a window holds too little of the fight
_FIGHT_SHARE = 0.7  # of a fight clip's windows; the rest may show only its approach or its end
_HARD_WINDOWS = 8  # from four seconds of normal footage


@dataclass(frozen=True, slots=True)
class Examples:
    features: Floats
    is_fight: NDArray[np.bool_]
    weights: NDArray[np.float64]
    """They sum to a half in each class."""


def balanced(weights: NDArray[np.float64], is_fight: NDArray[np.bool_]) -> NDArray[np.float64]:
    return weights / (2 * np.bincount(is_fight, weights))[is_fight.astype(int)]


def best_rows(take: Take, margins: NDArray[np.floating]) -> NDArray[np.intp]:
    """The highest-rated row of each window, highest first."""
    order = np.argsort(-margins, kind="stable")
    return order[np.sort(np.unique(take.times_s[order], return_index=True)[1])]


def mine(recordings: Sequence[Recording], margin: Margin, rng: Generator) -> Examples:
    """By the ratings so far: the best regions of fights, and the worst mistakes in normal footage.

    Long clips and much-filmed scenes weigh more than others, but far less than in proportion.
    """
    per_scene = Counter((recording.clip.scene, recording.clip.is_fight) for recording in recordings)
    features, labels, weights = [], [], []
    for recording in recordings:
        clip = recording.clip
        for showing, take in enumerate(recording.takes):
            if not len(take.features):
                continue
            rows = best_rows(take, margin(take.features))
            weight = clip.weight * per_scene[clip.scene, clip.is_fight] ** -0.3
            if clip.is_fight:
                rows = rows[take.times_s[rows] >= min(_FILLED_S, take.times_s[-1])]
                rows = rows[: math.ceil(_FIGHT_SHARE * len(rows))]
            else:
                length = math.sqrt(max(1, take.times_s[-1] / 4))
                rows = rows[: int(_HARD_WINDOWS * length / (2 if showing else 1))]
                rows = np.concatenate([rows, rng.choice(len(take.features), max(2, len(rows) // 2))])
                weight *= length
            features.append(take.features[rows])
            labels += [clip.is_fight] * len(rows)
            weights += [weight / len(rows)] * len(rows)
    is_fight = np.array(labels, np.bool_)
    rows_found = np.concatenate(features) if features else np.zeros((0, 0), np.float32)
    return Examples(rows_found, is_fight, balanced(np.array(weights, np.float64), is_fight))
