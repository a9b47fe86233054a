"""Fitted two-class scikit-learn estimators as LiteRT graphs, and graphs as model files.

Each `*_margin` function adds the estimator's `decision_function` to a graph, as a tensor [n, 1].
"""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fightcam.detection.graph import Graph
from fightcam.detection.model import ARRAY_PREFIX, CARD_KEY, KNOWN_INPUTS, KNOWN_OUTPUTS, Card, Model
from fightcam.files import write_atomically


def standardised(graph: Graph, x: int, scaler: Any) -> int:
    """Applies a fitted StandardScaler."""
    return graph.mul(graph.sub(x, graph.constant(scaler.mean_)), graph.constant(1 / scaler.scale_))


def rbf_kernel(graph: Graph, x: int, centres: NDArray[Any], gamma: ArrayLike) -> int:
    """exp(-gamma |x - c|^2) for each centre, stored in 16 bits. `gamma` is one number, or one each."""
    stored = np.asarray(centres, np.float16).astype(np.float64)
    products = graph.dense(graph.add(x, x), graph.half(stored), -(stored**2).sum(axis=1))
    nearness = graph.sub(products, graph.sum(graph.mul(x, x), 1))
    return graph.op("EXP", graph.mul(nearness, graph.constant(np.atleast_1d(gamma))))


def svm_margin(graph: Graph, x: int, svm: Any) -> int:
    """Adds an SVC with an RBF kernel and a numeric `gamma` to a graph."""
    kernel = rbf_kernel(graph, x, svm.support_vectors_, svm.gamma)
    return graph.dense(kernel, graph.constant(svm.dual_coef_), svm.intercept_)


def adaboost_margin(graph: Graph, x: int, boost: Any) -> int:
    """Adds an AdaBoostClassifier over decision trees to a graph."""
    trees = [estimator.tree_ for estimator in boost.estimators_]
    weights = 2 * boost.estimator_weights_ / boost.estimator_weights_.sum()
    votes = [
        weight * (2.0 * tree.value[:, 0].argmax(axis=1) - 1)
        for tree, weight in zip(trees, weights, strict=False)  # boosting may have stopped early
    ]
    return trees_sum(graph, x, trees, votes)


def trees_sum(graph: Graph, x: int, trees: Sequence[Any], node_values: Sequence[NDArray[Any]]) -> int:
    """The sum over scikit-learn trees of the value at the leaf that each row reaches.

    Every tree is padded to one full depth. All tests are then made at once, and one small matrix
    product finds the leaf whose whole path agrees with them.
    """
    depth = max(1, *(tree.max_depth for tree in trees))
    tests, leaves = 2**depth - 1, 2**depth
    features = np.zeros((len(trees), tests), np.int32)
    limits = np.zeros((len(trees), tests))
    values = np.zeros((len(trees), leaves))
    for row, tree in enumerate(trees):
        nodes = [0]  # the tree's node at each place of the full tree, breadth first
        for place in range(tests):
            node = nodes[place]
            if tree.children_left[node] < 0:
                nodes += [node, node]
            else:
                nodes += [tree.children_left[node], tree.children_right[node]]
                features[row, place], limits[row, place] = tree.feature[node], tree.threshold[node]
        values[row] = node_values[row][nodes[tests:]]

    paths = np.zeros((leaves, tests))
    for leaf in range(leaves):
        place = tests + leaf
        while place:
            parent = (place - 1) // 2
            paths[leaf, parent] = 1 if place == 2 * parent + 2 else -1
            place = parent

    # Rounding a limit down keeps `>` exact for float32 inputs.
    rounded = limits.astype(np.float32)
    rounded = np.where(rounded > limits, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    turns_right = graph.greater(
        graph.gather(x, graph.indices(features.ravel()), axis=1), graph.constant(rounded.ravel())
    )
    agreement = graph.dense(
        graph.reshape(turns_right, [-1, tests]), graph.constant(paths), 1 - (paths > 0).sum(axis=1)
    )
    reached = graph.reshape(graph.op("RELU", agreement), [-1, values.size])
    return graph.dense(reached, graph.constant(values.reshape(1, -1)))


def build_model(
    graph: Graph,
    output: int,
    card: Card,
    known: tuple[ArrayLike, ArrayLike],
    arrays: Mapping[str, ArrayLike] | None = None,
) -> Model:
    """Packs a graph as a model. `known` has a few inputs, and the estimator's own outputs for them."""
    stored = {
        **(arrays or {}),
        KNOWN_INPUTS: np.asarray(known[0], np.float32),
        KNOWN_OUTPUTS: np.asarray(known[1], np.float32),
    }
    metadata = {CARD_KEY: card.model_dump_json().encode()}
    for name, array in stored.items():
        with io.BytesIO() as buffer:
            np.save(buffer, array, allow_pickle=False)
            metadata[ARRAY_PREFIX + name] = buffer.getvalue()
    return Model(graph.serialise(output, metadata), "the exported model")


def save_model(model: Model, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, model.content)
