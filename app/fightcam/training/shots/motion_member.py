"""The motion score: a classifier over the pooled tile measures."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fightcam.detection.graph import Graph
from fightcam.frames import Floats
from fightcam.shots.motion import KINEMATIC, NAMES
from fightcam.training.export import standardised, svm_margin
from fightcam.training.shots.development import DevFolds

FORMS = ("svm", "linear", "kinematic")
"""The classifiers tried, from the closest fit to the likeliest to carry over to other footage."""


@dataclass(frozen=True, slots=True)
class MotionMember:
    form: str
    columns: NDArray[np.intp]
    scaler: StandardScaler
    classifier: SVC | LogisticRegression

    @property
    def settings(self) -> dict[str, float | str]:
        return {"form": self.form}

    def margins(self, descriptors: Floats) -> Floats:
        return self.classifier.decision_function(self.scaler.transform(descriptors[:, self.columns]))

    def add_to(self, graph: Graph, x: int) -> int:
        """Adds `margins` to a graph, as a tensor [n, 1]."""
        scaled = standardised(graph, graph.gather(x, graph.indices(self.columns), axis=1), self.scaler)
        if isinstance(self.classifier, SVC):
            return svm_margin(graph, scaled, self.classifier)
        return graph.dense(scaled, graph.constant(self.classifier.coef_), self.classifier.intercept_)


def fit_motion(descriptors: Floats, dev: DevFolds) -> tuple[MotionMember, Floats]:
    """The member in its best form across the folds, and each example's margin from the other folds."""
    held_out = {form: np.empty(len(descriptors), np.float32) for form in FORMS}
    for fold in np.unique(dev.folds):
        inside = dev.folds == fold
        for form in FORMS:
            member = _fit(form, descriptors[~inside], dev.violent[~inside], dev.weights[~inside])
            held_out[form][inside] = member.margins(descriptors[inside])
    best = max(FORMS, key=lambda form: dev.auc(held_out[form]))
    return _fit(best, descriptors, dev.violent, dev.weights), held_out[best]


def _fit(form: str, descriptors: Floats, violent: NDArray[np.bool_], weights: np.ndarray) -> MotionMember:
    columns = np.flatnonzero([form != "kinematic" or name in KINEMATIC for name in NAMES])
    rows = descriptors[:, columns]
    scaler = StandardScaler().fit(rows, sample_weight=weights)
    classifier = (
        SVC(C=3, gamma=0.5 / len(columns)) if form == "svm" else LogisticRegression(C=0.05, max_iter=500)
    )
    classifier.fit(scaler.transform(rows), violent, sample_weight=weights)
    return MotionMember(form, columns, scaler, classifier)
