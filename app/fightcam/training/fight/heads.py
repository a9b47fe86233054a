"""Fits the verifier's head to the embeddings of looks."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge

from fightcam.detection.verifier.embedder import Embedder
from fightcam.detection.verifier.head import MOTION, Head
from fightcam.detection.verifier.rule import Average, EvidenceRule
from fightcam.training.fight.looks import ClipLooks
from fightcam.training.fight.mining import balanced

_RIDGE = 1e-3  # for rows of length 1, and weights that sum to 1
_SAME_IN_GRAY = 5.0  # the weight of a look's difference from its gray copy, against that of its label
_TARGET = 3.0  # the margin that a fight is fitted to, and the negative of a normal look's
_MOTION_SHARE = 0.45
_DOUBT = 1.8  # the mean of n looks loses this, over the square root of n

RULE = EvidenceRule(
    every_s=0.5,
    averages=tuple(
        Average((1 / count,) * count, _DOUBT * (0.5 - count**-0.5)) for count in (1, 2, 3, 4, 6, 8, 12, 16)
    ),
    plain_margin=-0.2,
    pause_s=1.5,
)
"""The evidence rule of new models. Four looks count as their mean; fewer for less, and more for more."""


def fit_head(embedder: Embedder, looks: Sequence[ClipLooks]) -> Head:
    """Fits a ridge regression to each rendering of each look. Both labels must have looks.

    It is also held to giving a look the same margin in colour and in gray, or it would judge by colours.
    """
    looks = [one for one in looks if one.candidates]
    renderings = list(looks[0].embeddings)
    rows = np.array(
        [np.concatenate([one.embeddings[rendering] for one in looks]) for rendering in renderings]
    )
    mean, scale = rows.mean(axis=(0, 1)), rows.std(axis=(0, 1)) + 1e-6
    rows -= mean
    rows /= scale
    rows /= np.linalg.norm(rows, axis=2, keepdims=True)

    # The weighted means of the rows and of the targets are taken out, so the differences need no intercept.
    is_fight, weights = _labels_and_weights(looks)
    centre = (weights @ rows.mean(axis=0)).astype(np.float32)
    differences = rows[renderings.index("colour")] - rows[renderings.index("gray")]
    ridge = Ridge(_RIDGE, fit_intercept=False, copy_X=False).fit(
        np.concatenate([*(rows - centre), differences]),
        np.concatenate(
            [*[np.where(is_fight, _TARGET, -_TARGET)] * len(renderings), np.zeros(len(differences))]
        ),
        np.concatenate([*[weights / len(renderings)] * len(renderings), _SAME_IN_GRAY * weights]),
    )
    bias = np.array(-ridge.coef_ @ centre, np.float64)
    return Head(embedder, RULE, {MOTION: _MOTION_SHARE}, mean, scale, ridge.coef_, bias)


def _labels_and_weights(looks: Sequence[ClipLooks]) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Each candidate's label and weight. Long normal clips and large scenes weigh a little more."""
    per_scene = Counter((one.clip.scene, one.clip.is_fight) for one in looks)
    counts = np.array([len(one.candidates) for one in looks])
    is_fight = np.array([one.clip.is_fight for one in looks])
    weights = np.array(
        [one.clip.weight * per_scene[one.clip.scene, one.clip.is_fight] ** -0.6 for one in looks]
    )
    weights *= counts ** np.where(is_fight, -1, -0.5)
    return is_fight.repeat(counts), balanced(weights.repeat(counts), is_fight.repeat(counts))
