"""Fits a model to one site from a few of its clips, without the videos that it was trained on.

The motion stage's SVM and each head gain narrow kernels on the rows that they get wrong. Their own centres
serve as anchors: there, and above all on those that look like fights, they must not move.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.linear_model import Ridge

from fightcam.detection.detector import EXAMPLES
from fightcam.detection.model import Model
from fightcam.detection.scorer import APPEARANCE_WEIGHTS, margin_of
from fightcam.detection.verifier.head import Head, read_heads
from fightcam.detection.verifier.sizes import Size
from fightcam.errors import DataError, ModelError
from fightcam.training.fight.classifiers import Svm
from fightcam.training.fight.fitting import Fitted, margin_by
from fightcam.training.fight.heads import look_examples
from fightcam.training.fight.looks import Looks, look_at, propose
from fightcam.training.fight.mining import Examples, mine
from fightcam.training.fight.recordings import Recording

Machine = TypeVar("Machine", Svm, Head)

_NEW_CENTRES = 100
_NEW_HEAD_CENTRES = 24
_MOST_CENTRES = 800  # keeps the file under 1 MB
_NARROWER = 2.0
_CLEARANCES = [(normal, 0.3) for normal in (-0.2, -0.7, -1.3, -2.0)]
"""Where normal and fight rows belong, in margins from the threshold. Each further one costs more fights."""

_HEAD_CLEARANCE = (-0.3, 0.4)
_ANCHOR_WEIGHT = {False: 0.3, True: 2.0}  # in all, against 0.5 for each class of the owner's rows
_RIDGE = 1e-4


def adapt(base: Model, recordings: Sequence[Recording]) -> Model:
    if not base.has_array("svm_centres"):
        raise ModelError(f"{base.name}: only an SVM model can be adapted")
    svm, rng, limit = Svm.from_model(base), np.random.default_rng(0), margin_of(base.threshold)
    if len(svm.centres) + _NEW_CENTRES > _MOST_CENTRES:
        raise ModelError(
            f"{base.name}: adapted too often; adapt the shipped model with all your clips at once"
        )
    examples = mine(recordings, margin_by(base), rng)
    if not len(examples.features):
        raise DataError("nothing moves in these clips, so there is nothing to learn from")

    margins = base.predict(examples.features)[:, 0] - limit
    fightlike = svm.kernel(svm.centres.astype(np.float32)) @ svm.weights + svm.bias > 0
    rows = replace(examples, features=svm.standardised(examples.features))
    appearance = base.array(APPEARANCE_WEIGHTS) if base.has_array(APPEARANCE_WEIGHTS) else None
    normal = [recording for recording in recordings if not recording.clip.is_fight]
    for clearance in _CLEARANCES:
        patched = _patched(svm, rows, _shortfall(examples, margins, clearance), fightlike, _NEW_CENTRES, rng)
        fitted = Fitted(base.card.features, patched, base.array(EXAMPLES), appearance, read_heads(base))
        model = fitted.model()
        if all(step.motion.score < base.threshold for one in normal for step in one.steps(model)):
            break

    if fitted.heads:
        looks = list(look_at({r.clip: propose(r, model) for r in recordings}).values())
        if any(one.candidates for one in looks):
            heads = {size: _adapted(head, looks, size, limit, rng) for size, head in fitted.heads.items()}
            fitted = replace(fitted, heads=heads)
    details = base.card.details | {
        "adapted_clips": base.card.details.get("adapted_clips", 0) + len(recordings)
    }
    return fitted.model(base.threshold, details)


def _adapted(head: Head, looks: Sequence[Looks], size: Size, limit: float, rng: Generator) -> Head:
    examples, suspicions = look_examples(looks, size)
    shortfall = _shortfall(examples, head.margins(examples.features, suspicions) - limit, _HEAD_CLEARANCE)
    anchors = head.centres.astype(np.float64)
    learnt = head.kernel(anchors) @ head.weights + anchors @ head.slopes
    rows = replace(examples, features=head.rows(examples.features).astype(np.float32))
    return _patched(head, rows, shortfall, learnt > np.median(learnt), _NEW_HEAD_CENTRES, rng)


def _shortfall(examples: Examples, margins: NDArray[Any], clearance: tuple[float, float]) -> NDArray[Any]:
    """How far each row must move, if it is not yet clear of the threshold on its own side."""
    normal, fight = clearance
    return np.where(examples.is_fight, np.maximum(fight - margins, 0), np.minimum(normal - margins, 0))


def _patched(
    machine: Machine,
    rows: Examples,
    shortfall: NDArray[Any],
    fightlike: NDArray[np.bool_],
    most: int,
    rng: Generator,
) -> Machine:
    """`rows` are in the machine's own space, and `fightlike` is about its centres."""
    if not (wrong := int(np.count_nonzero(shortfall))):
        return machine
    need = np.abs(shortfall) * rows.weights
    centres = rows.features[rng.choice(len(need), min(wrong, most), replace=False, p=need / need.sum())]
    gammas = np.full(len(centres), _NARROWER * machine.gammas.min())
    patch = replace(machine, centres=centres.astype(np.float16), gammas=gammas)

    anchors = machine.centres.astype(np.float32)
    anchor_weights = np.where(fightlike, _ANCHOR_WEIGHT[True], _ANCHOR_WEIGHT[False])
    ridge = Ridge(_RIDGE, fit_intercept=False).fit(
        patch.kernel(np.concatenate([rows.features, anchors])).astype(np.float64),
        np.concatenate([shortfall, np.zeros(len(anchors))]),
        np.concatenate([rows.weights, anchor_weights / np.bincount(fightlike)[fightlike.astype(int)]]),
    )
    return replace(
        machine,
        centres=np.concatenate([machine.centres, patch.centres]),
        gammas=np.concatenate([machine.gammas, gammas]),
        weights=np.concatenate([machine.weights, ridge.coef_]),
    )
