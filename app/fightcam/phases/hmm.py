"""A hidden Markov model over the phases, with the classifier's answers as its evidence."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Floats

Beliefs = NDArray[np.float64]

_FLOOR = 1e-6
RULED_OUT = -1.0
"""A value in place of a probability, for a phase that no run of other evidence may bring back."""

EVIDENCE_WEIGHT = 0.5
"""The weight of one window. Neighbours overlap, so each is worth less than an independent one."""


@dataclass(frozen=True, slots=True)
class Hmm:
    start: Beliefs
    transitions: Beliefs
    """From the row's phase to the column's, per step."""

    def advance(self, beliefs: Beliefs, probabilities: Floats) -> Beliefs:
        """One step of the forward filter, for one track or a row of each. It uses only the past."""
        joint = (beliefs @ self.transitions) * _evidence(probabilities)
        return joint / joint.sum(axis=-1, keepdims=True)

    def filter(self, probabilities: Floats) -> Beliefs:
        """What the camera believes at each step of one track."""
        beliefs, belief = np.empty(probabilities.shape), self.start
        for step, answer in enumerate(probabilities):
            beliefs[step] = belief = self.advance(belief, answer)
        return beliefs

    def best_path(self, probabilities: Floats) -> NDArray[np.intp]:
        """The likeliest phases of a finished track (Viterbi)."""
        evidence, moves = np.log(_evidence(probabilities)), np.log(self.transitions)
        came_from = np.zeros(evidence.shape, np.intp)
        best = np.log(self.start @ self.transitions) + evidence[0]
        for step in range(1, len(evidence)):
            ways = best[:, None] + moves
            came_from[step] = ways.argmax(axis=0)
            best = ways.max(axis=0) + evidence[step]
        path = [best.argmax()]
        for origins in came_from[:0:-1]:
            path.append(origins[path[-1]])
        return np.array(path[::-1])


def _evidence(probabilities: Floats) -> Beliefs:
    floored = np.maximum(probabilities, _FLOOR, dtype=np.float64)
    return np.where(probabilities == RULED_OUT, 1e-100, floored) ** EVIDENCE_WEIGHT
