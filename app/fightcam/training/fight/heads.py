"""Fits the verifier's heads to the embeddings of looks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from fightcam.detection.verifier.head import Head, shipped_prompts, unit_rows
from fightcam.detection.verifier.sizes import VIDEO, Size
from fightcam.frames import Floats
from fightcam.training.fight.looks import Looks
from fightcam.training.fight.mining import Examples, balanced

_GAMMA = 0.7  # for rows of length 1
_SVM_C = 2000  # for weights that sum to 1
_CENTRES = 64  # for each label
_RIDGE = 0.01
_PROMPT_SHARE = 0.15
_SUSPICION_SHARE = 0.55
_MOST_ROWS = 12_000  # their kernel matrix takes 1.2 GB


def look_examples(looks: Sequence[Looks], size: Size) -> tuple[Examples, NDArray[np.float64]]:
    """Each view of each look, and its suspicion. Long clips and large scenes weigh a little more."""
    looks = [one for one in looks if one.candidates]
    per_scene = Counter((one.clip.scene, one.clip.is_fight) for one in looks)
    rows: list[Floats] = []
    columns: list[tuple[bool, float, float]] = []
    for one in looks:
        clip = one.clip
        weight = clip.weight * per_scene[clip.scene, clip.is_fight] ** -0.6
        weight *= len(one.candidates) ** (-1 if clip.is_fight else -0.5)
        for view in (view for view in one.embeddings if view.size == size):
            rows.append(one.embeddings[view])
            columns += [(clip.is_fight, weight, candidate.suspicion) for candidate in one.candidates]
    labels, weights, suspicions = np.array(columns).T
    return Examples(np.concatenate(rows), labels > 0, balanced(weights, labels > 0)), suspicions


def fit_head(looks: Sequence[Looks], size: Size) -> Head:
    """An exact SVM, then a small machine that gives nearly the same margins. Both labels must have looks."""
    examples = _thinned(look_examples(looks, size)[0])
    video = examples.features[:, VIDEO]
    mean, scale = video.mean(axis=0), video.std(axis=0) + 1e-6
    rows = unit_rows((video - mean) / scale)
    kernel = rows @ rows.T
    kernel -= 1
    np.exp(np.multiply(kernel, 2 * _GAMMA, out=kernel), out=kernel)
    svm = SVC(C=_SVM_C, kernel="precomputed").fit(kernel, examples.is_fight, examples.weights)

    support, pulls = rows[svm.support_], svm.dual_coef_[0]
    centres = np.concatenate([_clustered(support[side], abs(pulls[side])) for side in (pulls > 0, pulls < 0)])
    shares, unknown = np.array([_PROMPT_SHARE, _SUSPICION_SHARE]), np.zeros(0)
    gammas = np.full(len(centres), _GAMMA)
    head = Head(mean, scale, centres, gammas, unknown, unknown, unknown, shares, shipped_prompts())
    ridge = Ridge(_RIDGE).fit(np.hstack([head.kernel(rows), rows]), svm.decision_function(kernel))
    weights, slopes = np.split(ridge.coef_, [len(centres)])
    return replace(head, weights=weights, slopes=slopes, bias=np.array(ridge.intercept_))


def _thinned(examples: Examples) -> Examples:
    if len(examples.weights) <= _MOST_ROWS:
        return examples
    drawn = np.random.default_rng(0).choice(len(examples.weights), _MOST_ROWS, p=examples.weights)
    kept, counts = np.unique(drawn, return_counts=True)
    return Examples(examples.features[kept], examples.is_fight[kept], counts / _MOST_ROWS)


def _clustered(rows: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float16]:
    if len(np.unique(rows, axis=0)) > _CENTRES:
        rows = KMeans(_CENTRES, n_init=1, random_state=0).fit(rows, sample_weight=weights).cluster_centers_
    return np.unique(rows.astype(np.float16), axis=0)
