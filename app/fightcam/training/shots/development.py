"""Development folds: the splits within the training data that choose every setting and weight."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from fightcam.errors import DataError
from fightcam.training.dataset import Clip
from fightcam.training.folds import scene_folds
from fightcam.training.shots.samples import Sample, balancing_weights

_SCENE_FOLDS = 5


@dataclass(frozen=True, slots=True)
class DevFolds:
    """The label, weight, development fold and set of each training sample."""

    violent: NDArray[np.bool_]
    weights: NDArray[np.float64]
    folds: NDArray[np.intp]
    sets: NDArray[np.str_]

    def within_sets(self, margins: np.ndarray) -> tuple[np.ndarray, "DevFolds"]:
        """Centres the margins within each set that has both labels, and drops the other sets.

        A member that only tells one kind of footage from another is of no use within a film.
        """
        centred, kept = margins.astype(np.float64), np.zeros(len(margins), bool)
        for inside in (self.sets == name for name in np.unique(self.sets)):
            centred[inside] -= np.average(margins[inside], axis=0, weights=self.weights[inside])
            kept[inside] = len(set(self.violent[inside])) > 1
        if not kept.any():
            return margins, self
        return centred[kept], DevFolds(*(column[kept] for column in astuple(self)))

    def auc(self, margins: np.ndarray) -> float:
        return float(roc_auc_score(self.violent, margins, sample_weight=self.weights))


def development(samples: Sequence[Sample]) -> DevFolds:
    """Makes the folds. Whole sets are held out if several have both labels, and otherwise scenes.

    How violence looks in one set says little about another. Holding sets out gives weight to the members that
    carry over, which is what a video of unknown kind needs.
    """
    clips = list(dict.fromkeys(sample.clip for sample in samples))
    sets = sets_with_both_labels(clips)
    by_set = len(sets) > 1
    others = [clip for clip in clips if not (by_set and clip.set in sets)]
    fold_of = {clip: sets.index(clip.set) if clip.set in sets else 0 for clip in clips}
    if len({clip.scene for clip in others}) > 1:
        for fold, (_, held_out) in enumerate(scene_folds(others, len(sets) if by_set else _SCENE_FOLDS)):
            fold_of |= {others[index]: fold for index in held_out}
    for is_fight, label in ((True, "fight"), (False, "normal")):
        if len({fold for clip, fold in fold_of.items() if clip.is_fight == is_fight}) < 2:
            raise DataError(f"training needs {label} clips from at least two scenes")
    return DevFolds(
        np.array([sample.clip.is_fight for sample in samples]),
        balancing_weights(samples),
        np.array([fold_of[sample.clip] for sample in samples]),
        np.array([sample.clip.set for sample in samples]),
    )


def sets_with_both_labels(clips: Sequence[Clip]) -> list[str]:
    return sorted(
        {clip.set for clip in clips if clip.is_fight} & {clip.set for clip in clips if not clip.is_fight}
    )
