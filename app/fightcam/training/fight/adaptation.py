"""Fits a model to one site from a few of its clips, without the videos that it was trained on.

The SVM gains narrow kernels on the rows that it gets wrong. Its own centres, which are rows of features from
its first training, serve as anchors: there, and above all on those that look like fights, it must not move.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import Ridge

from fightcam.detection.detector import EXAMPLES
from fightcam.detection.model import Model
from fightcam.detection.scorer import APPEARANCE_WEIGHTS, margin_of
from fightcam.errors import DataError, ModelError
from fightcam.training.fight.classifiers import Svm
from fightcam.training.fight.fitting import Fitted, margin_by
from fightcam.training.fight.mining import mine
from fightcam.training.fight.recordings import Recording

_NEW_CENTRES = 100
_MOST_CENTRES = 800  # keeps the file under 500 kB
_NARROWER = 2.0
_CLEARANCE = {False: -2.0, True: 0.3}  # where normal and fight rows belong, in margins from the threshold
_ANCHOR_WEIGHT = {False: 0.3, True: 2.0}  # in all, against 0.5 for each class of the owner's rows
_RIDGE = 1e-4


def adapt(base: Model, recordings: Sequence[Recording]) -> Model:
    if not base.has_array("svm_centres"):
        raise ModelError(f"{base.name}: only an SVM model can be adapted")
    svm, rng = Svm.from_model(base), np.random.default_rng(0)
    if len(svm.centres) + _NEW_CENTRES > _MOST_CENTRES:
        raise ModelError(
            f"{base.name}: adapted too often; adapt the shipped model with all your clips at once"
        )
    examples = mine(recordings, margin_by(base), rng)
    if not len(examples.features):
        raise DataError("nothing moves in these clips, so there is nothing to learn from")

    wanted = margin_of(base.threshold) + np.where(examples.is_fight, _CLEARANCE[True], _CLEARANCE[False])
    shortfall = wanted - base.predict(examples.features)[:, 0]
    shortfall = np.where(examples.is_fight, np.maximum(shortfall, 0), np.minimum(shortfall, 0))
    if (wrong := int(np.count_nonzero(shortfall))) > 0:
        need = np.abs(shortfall) * examples.weights
        rows = svm.standardised(examples.features)
        centres = rows[rng.choice(len(rows), min(wrong, _NEW_CENTRES), replace=False, p=need / need.sum())]
        gammas = np.full(len(centres), _NARROWER * svm.gammas.min())
        patch = replace(svm, centres=centres.astype(np.float16), gammas=gammas)

        anchors = svm.centres.astype(np.float32)
        fightlike = svm.kernel(anchors) @ svm.weights + svm.bias > 0
        anchor_weights = np.where(fightlike, _ANCHOR_WEIGHT[True], _ANCHOR_WEIGHT[False])
        ridge = Ridge(_RIDGE, fit_intercept=False).fit(
            patch.kernel(np.concatenate([rows, anchors])).astype(np.float64),
            np.concatenate([shortfall, np.zeros(len(anchors))]),
            np.concatenate(
                [examples.weights, anchor_weights / np.bincount(fightlike)[fightlike.astype(int)]]
            ),
        )
        svm = replace(
            svm,
            centres=np.concatenate([svm.centres, patch.centres]),
            gammas=np.concatenate([svm.gammas, gammas]),
            weights=np.concatenate([svm.weights, ridge.coef_]),
        )

    appearance = base.array(APPEARANCE_WEIGHTS) if base.has_array(APPEARANCE_WEIGHTS) else None
    details = base.card.details | {
        "adapted_clips": base.card.details.get("adapted_clips", 0) + len(recordings)
    }
    return Fitted(base.card.features, svm, base.array(EXAMPLES), appearance).model(base.threshold, details)
