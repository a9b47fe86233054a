"""Late linear fusion, fitted to the members' scores on development folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from fightcam.frames import Floats
from fightcam.training.shots.development import DevFolds
from fightcam.training.shots.samples import Sample, by_clip

THRESHOLD = 0.5
"""The score at which misses and false alarms are equally likely, before `with_false_alarm_limit`."""

_MAX_FLAGGED = 0.03

MIN_SHARE = 0.05
_MIN_WEIGHT = 1e-3  # a member alone keeps its ranking, however badly it did
_RIDGE = 0.002


@dataclass(frozen=True, slots=True)
class Fusion:
    """score = sigmoid(bias + the sum of gain * margin)."""

    gains: dict[str, float]
    bias: float
    shares: dict[str, float]
    """The weights of the margins once each is normalised to unit spread. They sum to 1."""

    def scores(self, margins: Mapping[str, Floats]) -> np.ndarray:
        return expit(self.bias + sum(gain * margins[member] for member, gain in self.gains.items()))


def fit_fusion(members: Sequence[str], margins: Mapping[str, Floats], dev: DevFolds) -> Fusion:
    """Logistic regression with no negative weight. Members under MIN_SHARE are dropped, lightest first."""
    columns = np.column_stack([margins[member] for member in members]).astype(np.float64)
    centred, mixed = dev.within_sets(columns)
    spreads = centred.std(axis=0) + 1e-3
    weights = _logistic((centred - centred.mean(axis=0)) / spreads, mixed)[:-1]
    shares = dict(zip(members, (weights / weights.sum()).tolist(), strict=True))
    lightest = min(shares, key=shares.__getitem__)
    if shares[lightest] < MIN_SHARE:
        return fit_fusion([member for member in members if member != lightest], margins, dev)
    alone = [mixed.auc(column) for column in centred.T]
    if len(members) > 1 and max(alone) > mixed.auc(centred @ (weights / spreads)):
        return fit_fusion([members[int(np.argmax(alone))]], margins, dev)
    fused = columns @ (weights / spreads)
    mean, spread = fused.mean(), fused.std() + 1e-9
    scale, bias = _logistic((fused[:, None] - mean) / spread, dev)
    gains = weights / spreads * scale / spread
    return Fusion(
        dict(zip(members, gains.tolist(), strict=True)), float(bias - scale * mean / spread), shares
    )


def with_false_alarm_limit(
    fusion: Fusion, margins: Mapping[str, Floats], samples: Sequence[Sample]
) -> Fusion:
    """Lowers the bias until few held-out normal clips are flagged: of all, and of each calm set."""
    scores = {
        clip: one for clip, one in by_clip(samples, fusion.scores(margins)).items() if not clip.is_fight
    }
    ordinary = {clip.set for clip in scores} - {sample.clip.set for sample in samples if sample.clip.is_fight}
    groups = [[one for clip, one in scores.items() if clip.set == name] for name in ordinary]
    limits = [np.quantile(group, 1 - _MAX_FLAGGED) for group in (*groups, list(scores.values())) if groups]
    return replace(fusion, bias=fusion.bias - float(logit(min(max([THRESHOLD, *limits]), 1 - 1e-6))))


def _logistic(columns: np.ndarray, dev: DevFolds) -> np.ndarray:
    """Fits a logistic regression with positive weights. Returns the weights, then the bias."""
    signed = np.column_stack([columns, np.ones(len(columns))]) * np.where(dev.violent, 1, -1)[:, None]
    importance = dev.weights / dev.weights.sum()
    ridge = np.append(np.full(columns.shape[1], _RIDGE), 0)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        agreement = signed @ weights
        loss = importance @ np.logaddexp(0, -agreement) + ridge @ weights**2
        return loss, 2 * ridge * weights - (importance * expit(-agreement)) @ signed

    bounds = [*[(_MIN_WEIGHT, None)] * columns.shape[1], (None, None)]
    return minimize(loss_and_gradient, np.full(len(bounds), 0.1), jac=True, bounds=bounds).x
