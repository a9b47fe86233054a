"""The always-on stage: an SVM or AdaBoost over one region's features."""

from dataclasses import dataclass, fields
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.ensemble import AdaBoostClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from fightcam.detection.graph import Graph
from fightcam.detection.model import Model
from fightcam.frames import Floats
from fightcam.training.cache import Arrays
from fightcam.training.export import adaboost_margin, rbf_kernel
from fightcam.training.fight.mining import MarginFunction, TrainingRows

_CENTRES = 400
_KERNEL_WIDTH = 0.5  # gamma, times the number of features
_SVM_C = 1500  # for weights that sum to 1


class Classifier(Protocol):
    def margin(self, features: Floats) -> NDArray[np.floating]:
        """Each row's margin: about 1 for a clear fight, and about -1 for clearly normal motion."""

    def add_to(self, graph: Graph) -> int: ...

    def arrays(self) -> Arrays:
        """What the model file keeps beside the graph."""


def fit_linear(examples: TrainingRows) -> MarginFunction:
    """A quick linear classifier, good enough to say which region of a clip to learn from first."""
    scaler = StandardScaler().fit(examples.features)
    ridge = RidgeClassifier(0.1).fit(scaler.transform(examples.features), examples.is_fight, examples.weights)
    slopes = (ridge.coef_.ravel() / scaler.scale_).astype(np.float32)
    return lambda features: features @ slopes


def fit_svm_pipeline(examples: TrainingRows, rng: Generator) -> Pipeline:
    """An RBF SVM on a fixed number of centres, so that its size and cost do not grow with the data."""
    scaler = StandardScaler().fit(examples.features)
    rows = scaler.transform(examples.features)
    chosen = rng.choice(len(rows), min(_CENTRES, len(rows)), replace=False, p=examples.weights)
    centres = np.unique(rows[chosen].astype(np.float16), axis=0).astype(np.float64)  # as they will be stored
    kernel = Nystroem(gamma=_KERNEL_WIDTH / rows.shape[1], n_components=len(centres), random_state=0).fit(
        centres
    )
    svm = LinearSVC(C=_SVM_C, dual=False, tol=1e-2)
    svm.fit(kernel.transform(rows), examples.is_fight, sample_weight=examples.weights)
    return make_pipeline(scaler, kernel, svm)


@dataclass(frozen=True, slots=True)
class Svm:
    """bias + the sum of weights * exp(-gammas * |standardised features - centres|^2)"""

    mean: NDArray[Any]
    scale: NDArray[Any]
    centres: NDArray[Any]
    gammas: NDArray[Any]
    weights: NDArray[Any]
    bias: NDArray[Any]

    @classmethod
    def fit(cls, examples: TrainingRows, rng: Generator) -> "Svm":
        return cls.from_pipeline(fit_svm_pipeline(examples, rng))

    @classmethod
    def from_pipeline(cls, pipeline: Pipeline) -> "Svm":
        scaler, kernel, svm = pipeline
        weights = svm.coef_[0] @ kernel.normalization_
        centres, gammas = kernel.components_.astype(np.float16), np.full(len(weights), kernel.gamma)
        return cls(scaler.mean_, scaler.scale_, centres, gammas, weights, svm.intercept_)

    @classmethod
    def from_model(cls, model: Model) -> "Svm":
        return cls(*(model.array(f"svm_{field.name}") for field in fields(cls)))

    def standardised(self, features: Floats) -> Floats:
        return ((features - self.mean) / self.scale).astype(np.float32)

    def kernel(self, rows: Floats) -> Floats:
        distances = euclidean_distances(rows, self.centres.astype(np.float32), squared=True)
        return np.exp(-self.gammas.astype(np.float32) * distances)

    def margin(self, features: Floats) -> NDArray[np.floating]:
        return self.kernel(self.standardised(features)) @ self.weights + self.bias

    def add_to(self, graph: Graph) -> int:
        rows = graph.mul(graph.sub(graph.input, graph.constant(self.mean)), graph.constant(1 / self.scale))
        return graph.dense(
            rbf_kernel(graph, rows, self.centres, self.gammas), graph.constant([self.weights]), self.bias
        )

    def arrays(self) -> Arrays:
        return {f"svm_{field.name}": getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True, slots=True)
class AdaBoost:
    boost: AdaBoostClassifier
    stretch: float
    """A factor that gives AdaBoost's vote, which lies close to 0, the spread of an SVM's margin."""

    @classmethod
    def fit(cls, examples: TrainingRows, rng: Generator) -> "AdaBoost":
        tree = DecisionTreeClassifier(max_depth=2, max_features="sqrt")
        boost = AdaBoostClassifier(tree, n_estimators=100, random_state=int(rng.integers(2**31)))
        boost.fit(examples.features, examples.is_fight, examples.weights)
        return cls(boost, 0.7 / float(examples.weights @ np.abs(boost.decision_function(examples.features))))

    def margin(self, features: Floats) -> NDArray[np.floating]:
        return self.stretch * self.boost.decision_function(features)

    def add_to(self, graph: Graph) -> int:
        return graph.mul(adaboost_margin(graph, graph.input, self.boost), graph.constant([self.stretch]))

    def arrays(self) -> Arrays:
        return {}


CLASSIFIERS: dict[str, type[Svm] | type[AdaBoost]] = {"svm": Svm, "adaboost": AdaBoost}
