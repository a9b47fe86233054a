"""A heavily regularised logistic regression: for the video network's embedding, and for its prompts."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from fightcam.detection.graph import Graph
from fightcam.frames import Floats
from fightcam.training.shots.development import DevFolds

_C = 3.0  # for weights that sum to 1


@dataclass(frozen=True, slots=True)
class LinearMember:
    slopes: Floats
    bias: float

    @property
    def settings(self) -> dict[str, float | str]:
        return {"form": "linear"}

    def margins(self, descriptors: Floats) -> Floats:
        return descriptors @ self.slopes + self.bias

    def add_to(self, graph: Graph, x: int) -> int:
        return graph.dense(x, graph.constant([self.slopes]), [self.bias])


def fit_linear(descriptors: Floats, dev: DevFolds) -> tuple[LinearMember, Floats]:
    """The fitted member, and each example's margin from the other folds."""

    def fitted(rows: np.ndarray) -> LinearMember:
        weights = dev.weights[rows] / dev.weights[rows].sum()
        scaler = StandardScaler().fit(descriptors[rows])
        logistic = LogisticRegression(C=_C, class_weight="balanced", max_iter=500)
        logistic.fit(scaler.transform(descriptors[rows]), dev.violent[rows], sample_weight=weights)
        slopes = logistic.coef_[0] / scaler.scale_
        return LinearMember(slopes.astype(np.float32), float(logistic.intercept_[0] - slopes @ scaler.mean_))

    held_out = np.empty(len(descriptors), np.float32)
    for fold in np.unique(dev.folds):
        held_out[dev.folds == fold] = fitted(dev.folds != fold).margins(descriptors[dev.folds == fold])
    return fitted(np.arange(len(descriptors))), held_out
