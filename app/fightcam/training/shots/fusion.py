"""Late linear fusion, fitted to the members' scores on development folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from fightcam.frames import Floats
from fightcam.training.shots.development import Development

THRESHOLD = 0.5
"""The fit counts both labels alike, so here a miss and a false alarm are equally likely mistakes."""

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


def fit_fusion(members: Sequence[str], margins: Mapping[str, Floats], dev: Development) -> Fusion:
    """Logistic regression with no negative weight. Members under MIN_SHARE are dropped, lightest first."""
    columns = np.column_stack([margins[member] for member in members]).astype(np.float64)
    means, spreads = columns.mean(axis=0), columns.std(axis=0) + 1e-3
    *weights, bias = _logistic((columns - means) / spreads, dev).tolist()
    shares = {member: weight / sum(weights) for member, weight in zip(members, weights, strict=True)}
    lightest = min(shares, key=shares.__getitem__)
    if shares[lightest] < MIN_SHARE:
        return fit_fusion([member for member in members if member != lightest], margins, dev)
    gains = np.array(weights) / spreads
    return Fusion(dict(zip(members, gains.tolist(), strict=True)), float(bias - gains @ means), shares)


def _logistic(columns: np.ndarray, dev: Development) -> np.ndarray:
    """The weights, then the bias."""
    signed = np.column_stack([columns, np.ones(len(columns))]) * np.where(dev.violent, 1, -1)[:, None]
    importance = dev.weights / dev.weights.sum()
    ridge = np.append(np.full(columns.shape[1], _RIDGE), 0)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        agreement = signed @ weights
        loss = importance @ np.logaddexp(0, -agreement) + ridge @ weights**2
        return loss, 2 * ridge * weights - (importance * expit(-agreement)) @ signed

    bounds = [*[(_MIN_WEIGHT, None)] * columns.shape[1], (None, None)]
    return minimize(loss_and_gradient, np.full(len(bounds), 0.1), jac=True, bounds=bounds).x
