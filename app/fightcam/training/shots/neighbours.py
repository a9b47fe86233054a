"""The paper's classifier for one descriptor: power transform, PCA, then k nearest neighbours."""

from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA

from fightcam.detection.graph import Graph
from fightcam.frames import Floats
from fightcam.training.shots.development import DevFolds

POWERS = (0.3, 0.5, 0.8)
MAX_DIMENSIONS = 200
NEIGHBOURS = 20
_TINY = 1e-4


@dataclass(frozen=True, slots=True)
class Neighbours:
    """Weighted k nearest neighbours, by cosine after PCA. A vote shrinks to 0 at the first one left out."""

    power: float
    axes: Floats
    offsets: Floats
    examples: Floats
    votes: Floats
    """For each example: positive if violent, and larger if its kind is rare."""

    @property
    def settings(self) -> dict[str, float | str]:
        return {"power": self.power, "dimensions": len(self.axes), "neighbours": _count(len(self.examples))}

    def margins(self, descriptors: Floats) -> Floats:
        """Each row's margin, from -1, if all neighbours are normal, to 1."""
        return _vote(
            _unit(descriptors**self.power @ self.axes.T + self.offsets) @ self.examples.T, self.votes
        )

    def add_to(self, graph: Graph, x: int) -> int:
        """Adds `margins` to a graph, as a tensor [n, 1]."""
        powered = graph.op("POW", x, graph.constant([self.power]))
        reduced = graph.dense(powered, graph.half(self.axes), self.offsets)
        unit = graph.op("L2_NORMALIZATION", reduced, options="L2NormOptions")
        nearness = graph.dense(unit, graph.half(self.examples))
        count = _count(len(self.examples))
        first_left_out = graph.gather(graph.largest(nearness, count + 1), graph.indices([count]), axis=1)
        weights = graph.op("RELU", graph.sub(nearness, first_left_out))
        signed = graph.dense(weights, graph.constant([self.votes]))
        total = graph.dense(weights, graph.constant([np.abs(self.votes)]), [_TINY])
        return graph.op("DIV", signed, total, options="DivOptions")


def fit_neighbours(descriptors: Floats, dev: DevFolds) -> tuple[Neighbours, Floats]:
    """The classifier with the best power across the folds, and each example's margin from the other folds."""
    votes = np.where(dev.violent, dev.weights, -dev.weights).astype(np.float32)
    dimensions = min(descriptors.shape[1] // 2, MAX_DIMENSIONS, len(descriptors) - 1)
    candidates = []
    for power in POWERS:
        powered = descriptors**power
        pca = PCA(dimensions, iterated_power=2, random_state=0).fit(powered)
        axes = _as_stored(pca.components_)
        offsets = -pca.mean_ @ axes.T
        examples = _as_stored(_unit(powered @ axes.T + offsets))
        held_out = np.empty(len(examples), np.float32)
        for fold in np.unique(dev.folds):
            inside = dev.folds == fold
            held_out[inside] = _vote(examples[inside] @ examples[~inside].T, votes[~inside])
        candidates.append((Neighbours(power, axes, offsets, examples, votes), held_out))
    return max(candidates, key=lambda candidate: dev.auc(candidate[1]))


def _count(examples: int) -> int:
    return min(NEIGHBOURS, examples // 2)


def _vote(nearness: Floats, votes: Floats) -> Floats:
    place = -_count(len(votes)) - 1
    weights = np.maximum(nearness - np.partition(nearness, place, axis=1)[:, [place]], 0)
    return weights @ votes / (weights @ np.abs(votes) + _TINY)


def _unit(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def _as_stored(values: np.ndarray) -> Floats:
    """Rounds to the 16 bits that the model file holds, so that what is measured is what ships."""
    return values.astype(np.float16).astype(np.float32)
