"""Fits the verifier's head to the embeddings of looks."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import Ridge

from fightcam.detection.verifier.embedder import Embedder
from fightcam.detection.verifier.head import MOTION, Head
from fightcam.detection.verifier.rule import Average, EvidenceRule
from fightcam.frames import Floats
from fightcam.training.fight.looks import Looks
from fightcam.training.fight.mining import Examples, balanced

_RIDGE = 2e-3  # for rows of length 1, and weights that sum to 1
_TARGET = 2.0  # the margin that a fight is fitted to, and the negative of a normal look's
_MOTION_SHARE = 0.4
_DOUBT = 1.4  # what one look loses; the mean of n loses this over the square root of n

RULE = EvidenceRule(
    every_s=0.5,
    averages=tuple(
        Average((1 / count,) * count, _DOUBT * (0.5 - count**-0.5)) for count in (1, 2, 3, 4, 6, 8, 12, 16)
    ),
    plain_margin=-0.5,
    pause_s=1.0,
)


def fit_head(embedder: Embedder, looks: Sequence[Looks]) -> Head:
    """A ridge regression. Both labels must have looks."""
    examples = _examples(looks)
    rows = examples.features
    mean, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-6
    rows -= mean
    rows /= scale
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    targets = np.where(examples.is_fight, _TARGET, -_TARGET)
    ridge = Ridge(_RIDGE, copy_X=False).fit(rows, targets, examples.weights)
    return Head(embedder, RULE, {MOTION: _MOTION_SHARE}, mean, scale, ridge.coef_, np.array(ridge.intercept_))


def _examples(looks: Sequence[Looks]) -> Examples:
    """Each view of each look. Long normal clips and large scenes weigh a little more than others."""
    looks = [one for one in looks if one.candidates]
    per_scene = Counter((one.clip.scene, one.clip.is_fight) for one in looks)
    rows: list[Floats] = []
    columns: list[tuple[bool, float]] = []
    for one in looks:
        clip = one.clip
        weight = clip.weight * per_scene[clip.scene, clip.is_fight] ** -0.6
        weight *= len(one.candidates) ** (-1 if clip.is_fight else -0.5)
        rows += one.embeddings.values()
        columns += [(clip.is_fight, weight)] * len(one.candidates) * len(one.embeddings)
    labels, weights = np.array(columns).T
    return Examples(np.concatenate(rows), labels > 0, balanced(weights, labels > 0))
