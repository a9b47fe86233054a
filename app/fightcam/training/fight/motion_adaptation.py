"""Fits the motion stage to one site, for a camera that runs without the verifier.

Its SVM gains narrow kernels on the rows that it gets wrong. Its own centres serve as anchors: there, and
above all on those that look like fights, it must not move. Nor may it on the reference fights that it only
just catches.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.linear_model import Ridge

from fightcam.detection.model import Model
from fightcam.detection.scorer import margin_of
from fightcam.errors import DataError, ModelError
from fightcam.learning.references import read_references
from fightcam.training.fight.classifiers import Svm
from fightcam.training.fight.clip_features import ClipFeatures
from fightcam.training.fight.fitting import FittedDetector, margin_by
from fightcam.training.fight.mining import TrainingRows, mine

_NEW_CENTRES = 100
_MAX_CENTRES = 800
_NARROWER = 2.0
_NORMAL_CLEARANCES = (-0.2, -0.7, -1.3, -2.0)
"""Where normal rows belong, in margins from the threshold. Each further one costs more fights."""

_FIGHT_CLEARANCE = 0.3
_STRENGTHS = (1, 0.8, 0.6, 0.4, 0.2, 0.1)
_ANCHOR_WEIGHT = {False: 0.3, True: 2.0}  # in all, against 0.5 for each class of the owner's rows
_RIDGE = 1e-4
_FIRM_LEAD = 0.1  # a reference fight that is caught by this margin weighs 1, and a narrower one more


def adapted_motion(
    base: Model, fitted: FittedDetector, observed_clips: Sequence[ClipFeatures], threshold: float
) -> FittedDetector:
    """Moves the SVM as far as it must to be quiet, but only while it keeps its reference fights."""
    svm, rng = Svm.from_model(base), np.random.default_rng(0)
    if len(svm.centres) + _NEW_CENTRES > _MAX_CENTRES:
        raise ModelError(
            f"{base.name}: adapted too often; adapt the shipped model with all your clips at once"
        )
    examples = mine(observed_clips, margin_by(base), rng)
    if not len(examples.features):
        raise DataError("nothing moves in these clips, so there is nothing to learn from")
    leads = base.predict(examples.features)[:, 0] - margin_of(threshold)
    references = read_references(base, None)
    baseline = references.baseline(threshold, base.threshold)

    reference_leads = references.evidence + references.shifts - margin_of(threshold)
    caught = references.rows[reference_leads >= 0]
    firmness = (_FIRM_LEAD / (reference_leads[reference_leads >= 0] + 0.001)) ** 2

    def is_safe(patched: Svm) -> bool:
        if not references.total:
            return True
        shifts = references.shifts + patched.margin(references.rows) - svm.margin(references.rows)
        return replace(references, shifts=shifts).lost(
            threshold, baseline
        ).sum() <= references.allowed_losses(baseline)

    normal = [observed for observed in observed_clips if not observed.clip.is_fight]
    for clearance in _NORMAL_CLEARANCES:
        shortfall = np.where(
            examples.is_fight, np.maximum(_FIGHT_CLEARANCE - leads, 0), np.minimum(clearance - leads, 0)
        )
        if not shortfall.any():
            break
        patched, own = _patched(svm, examples, shortfall, caught, firmness, rng), len(svm.weights)
        weakened = (
            replace(patched, weights=np.append(svm.weights, k * patched.weights[own:])) for k in _STRENGTHS
        )
        if (safe := next(filter(is_safe, weakened), None)) is None:
            break
        fitted = replace(fitted, classifier=safe)
        model = fitted.model()
        if not is_safe(patched) or all(
            result.motion.score < threshold for one in normal for result in one.motion_results(model)
        ):
            break
    return fitted


def _patched(
    svm: Svm,
    examples: TrainingRows,
    shortfall: NDArray[Any],
    fights: NDArray[Any],
    firmness: NDArray[Any],
    rng: Generator,
) -> Svm:
    """Adds kernels that move each row by its `shortfall`, and hold `fights`, each with its `firmness`."""
    rows, need = svm.standardised(examples.features), np.abs(shortfall) * examples.weights
    count = min(int(np.count_nonzero(shortfall)), _NEW_CENTRES)
    centres = rows[rng.choice(len(need), count, replace=False, p=need / need.sum())].astype(np.float16)
    gammas = np.full(count, _NARROWER * svm.gammas.min())

    anchors = svm.centres.astype(np.float32)
    fightlike = svm.kernel(anchors) @ svm.weights + svm.bias > 0
    anchor_weights = np.where(fightlike, _ANCHOR_WEIGHT[True], _ANCHOR_WEIGHT[False])
    ridge = Ridge(_RIDGE, fit_intercept=False).fit(
        replace(svm, centres=centres, gammas=gammas)
        .kernel(np.concatenate([rows, anchors, svm.standardised(fights)]))
        .astype(np.float64),
        np.concatenate([shortfall, np.zeros(len(anchors) + len(fights))]),
        np.concatenate(
            [examples.weights, anchor_weights / np.bincount(fightlike)[fightlike.astype(int)], firmness]
        ),
    )
    return replace(
        svm,
        centres=np.concatenate([svm.centres, centres]),
        gammas=np.concatenate([svm.gammas, gammas]),
        weights=np.concatenate([svm.weights, ridge.coef_]),
    )
