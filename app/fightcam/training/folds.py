"""Cross-validation folds that keep each scene on one side."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fightcam.errors import DataError
from fightcam.training.dataset import Clip

Indices = NDArray[np.intp]


def scene_folds(clips: Sequence[Clip], count: int, seed: int = 0) -> list[tuple[Indices, Indices]]:
    """Each fold's (train, test) indices. With no more scenes than `count`, each is left out in turn.

    Scenes are dealt out largest first, each to the fold that has least of its sets and labels. Two large
    scenes of one set, such as VioPeru's towns, therefore land in different folds.
    """
    scenes: dict[str, Counter[tuple[str, bool]]] = defaultdict(Counter)
    for clip in clips:
        scenes[clip.scene][clip.set, clip.is_fight] += 1
    if len(scenes) < 2:
        raise DataError("holding a scene out needs clips of at least two scenes")
    totals = sum(scenes.values(), Counter[tuple[str, bool]]())
    folds = [Counter[tuple[str, bool]]() for _ in range(min(count, len(scenes)))]
    shuffled = np.random.default_rng(seed).permutation(sorted(scenes)).tolist()
    fold_of = {}
    for scene in sorted(shuffled, key=lambda scene: -scenes[scene].total()):
        crowding = [
            (sum(size * fold[kind] / totals[kind] ** 2 for kind, size in scenes[scene].items()), fold.total())
            for fold in folds
        ]
        fold_of[scene] = crowding.index(min(crowding))
        folds[fold_of[scene]].update(scenes[scene])
    assigned = np.array([fold_of[clip.scene] for clip in clips])
    return [
        (np.flatnonzero(assigned != fold), np.flatnonzero(assigned == fold)) for fold in range(len(folds))
    ]
