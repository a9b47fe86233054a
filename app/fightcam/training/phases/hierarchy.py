"""Hierarchical AdaBoost: a binary tree over the phases, with one boosted classifier at each fork."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from fightcam.detection.graph import Graph
from fightcam.frames import Floats
from fightcam.phases.intervals import NORMAL, PHASES, Phases
from fightcam.training.export import adaboost_margin
from fightcam.training.folds import Indices

Group = tuple[int, ...]
Fork = tuple[Group, Group]
Tree = tuple[Fork, ...]
"""A hierarchy, as its forks, root first."""

_SEARCH_ROUNDS = 15
_SEARCH_ROWS = 400  # of each phase
_MIN_GAIN = 4.0


def partitions(group: Group) -> Iterator[Fork]:
    """Every way to split the group in two, without mirror images: seven for four phases."""
    first, *others = group
    for size in range(len(others)):
        for chosen in combinations(others, size):
            yield (first, *chosen), tuple(phase for phase in others if phase not in chosen)


def trees(group: Group) -> Iterator[Tree]:
    """Every hierarchy over the group: fifteen for four phases."""
    if len(group) == 1:
        yield ()
    for left, right in partitions(group):
        for below_left, below_right in product(trees(left), trees(right)):
            yield ((left, right), *below_left, *below_right)


def describe(tree: Tree) -> str:
    """A tree as text, such as (normal | (fight | (pre_fight | post_fight)))."""
    forks = {tuple(sorted(left + right)): (left, right) for left, right in tree}

    def name(group: Group) -> str:
        if len(group) == 1:
            return PHASES[group[0]]
        return f"({' | '.join(map(name, sorted(forks[group], key=len)))})"

    return name(max(forks, key=len))


def boost(
    features: Floats, right: NDArray[np.bool_], weights: NDArray[np.float64], rounds: int, depth: int = 2
) -> AdaBoostClassifier:
    learner = DecisionTreeClassifier(max_depth=depth, max_features="sqrt")
    model = AdaBoostClassifier(learner, n_estimators=rounds, learning_rate=0.5, random_state=0)
    return model.fit(features, right, weights)


@dataclass(frozen=True, slots=True)
class Hierarchy:
    forks: dict[Fork, AdaBoostClassifier]

    @classmethod
    def fit(
        cls, forks: Sequence[Fork], features: Floats, phases: Phases, rounds: int, depth: int = 2
    ) -> "Hierarchy":
        """Fits each fork. The three fight-related phases weigh the same, and together as much as normal."""
        weights = np.where(phases == NORMAL, len(PHASES) - 1, 1) / np.bincount(phases)[phases]
        fitted = {}
        for left, right in forks:
            rows = np.isin(phases, left + right)
            fitted[left, right] = boost(
                features[rows], np.isin(phases[rows], right), weights[rows], rounds, depth
            )
        return cls(fitted)

    def factors(self, features: Floats) -> dict[Fork, NDArray[np.float64]]:
        """What each fork multiplies the probability of each phase by."""
        factors = {}
        for fork, model in self.forks.items():
            slopes, offsets = _turns(fork)
            factors[fork] = (
                expit(_gain(model) * model.decision_function(features))[:, None] * slopes + offsets
            )
        return factors

    def probabilities(self, features: Floats) -> NDArray[np.float64]:
        return np.prod(list(self.factors(features).values()), axis=0) * self._known()

    def export(self, graph: Graph) -> int:
        output = graph.constant(self._known()[None])
        for fork, model in self.forks.items():
            margin = adaboost_margin(graph, graph.input, model)
            right = graph.sigmoid(graph.mul(margin, graph.constant([_gain(model)])))
            slopes, offsets = _turns(fork)
            output = graph.mul(output, graph.dense(right, graph.constant(slopes[:, None]), offsets))
        return output

    def _known(self) -> NDArray[np.bool_]:
        return np.isin(range(len(PHASES)), [phase for left, right in self.forks for phase in left + right])


def search(features: Floats, phases: Phases, folds: Sequence[tuple[Indices, Indices]]) -> dict[Tree, float]:
    """Every tree's mean recall on held-out rows, best first. Each fold must train on every phase."""
    group = tuple(np.unique(phases).tolist())
    candidates = list(trees(group))
    forks = sorted({fork for tree in candidates for fork in tree})
    hits = {tree: np.zeros(len(PHASES)) for tree in candidates}
    totals = np.zeros(len(PHASES))
    random = np.random.default_rng(0)
    for train, test in folds:
        train, test = (
            np.concatenate(
                [random.permutation(rows[phases[rows] == phase])[:_SEARCH_ROWS] for phase in group]
            )
            for rows in (train, test)
        )
        factors = Hierarchy.fit(forks, features[train], phases[train], _SEARCH_ROUNDS).factors(features[test])
        totals += np.bincount(phases[test], minlength=len(PHASES))
        for tree in candidates:
            said = np.array(group)[np.prod([factors[fork] for fork in tree], axis=0)[:, group].argmax(axis=1)]
            hits[tree] += np.bincount(said[said == phases[test]], minlength=len(PHASES))
    recalls = {tree: float(np.mean(hits[tree][totals > 0] / totals[totals > 0])) for tree in candidates}
    return dict(sorted(recalls.items(), key=lambda item: -item[1]))


def _turns(fork: Fork) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each phase's slope and offset, which turn p into 1 - p on the left, p on the right, and else 1."""
    left, right = (np.isin(range(len(PHASES)), side).astype(float) for side in fork)
    return right - left, 1 - right


def _gain(model: AdaBoostClassifier) -> float:
    """Turns scikit-learn's scaled margin back into log odds. A perfect first tree gets a weight of only 1."""
    return max(float(model.estimator_weights_.sum()) / 2, _MIN_GAIN)
