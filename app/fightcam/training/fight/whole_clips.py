"""The protocol of the papers: one vector for each clip, one classifier, repeated cross-validation.

It compares feature sets with published figures. The camera does not work this way: it scores regions as
frames arrive, and knows no clip boundaries.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import AdaBoostClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fightcam.detection.verifier.candidates import LOOK_FRAMES, Candidate
from fightcam.detection.verifier.embedder import Embedder
from fightcam.frames import WHOLE
from fightcam.motion import regions
from fightcam.progress import with_progress
from fightcam.training.fight.embeddings import embed_all
from fightcam.training.fight.fitting import Recipe
from fightcam.training.fight.recordings import Recording
from fightcam.training.folds import scene_folds

_LEVELS = 3


def clip_vector(recording: Recording, recipe: Recipe) -> NDArray[np.float64]:
    """Mean features over the clip's second half, level by level; then the mean appearance of its regions."""
    arrays = recording.arrays
    late = np.repeat(arrays["times_s"], arrays["counts"]) >= arrays["times_s"][-1] / 2
    if recipe.features["name"] != "tiles":
        return _mean(arrays["features"][late])
    levels = arrays["places"].reshape(-1, regions.PLACE_COLUMNS)[:, regions.LEVEL]
    parts = [_mean(arrays["features"][late & (levels == level)]) for level in range(_LEVELS)]
    return np.concatenate([*parts, _mean(arrays["looks"])] if recipe.second_stage else parts)


def _whole_looks(embedder: Embedder, recordings: Sequence[Recording]) -> NDArray[np.float32]:
    """The video network's embedding of the whole picture, in frames spread over each clip."""
    candidates = []
    for recording in recordings:
        times_s = recording.arrays["times_s"][recording.arrays["times_s"] >= 0]
        spread = times_s[np.linspace(0, len(times_s) - 1, LOOK_FRAMES).round().astype(int)].tolist()
        candidates.append([Candidate(tuple(spread), (WHOLE,) * LOOK_FRAMES, spread[-1], 0, WHOLE, None)])
    embedded = embed_all(embedder, [recording.clip.path for recording in recordings], candidates, ["colour"])
    return np.concatenate([one["colour"] for one in embedded])


def _mean(rows: NDArray[Any]) -> NDArray[np.float64]:
    return rows.sum(axis=0, dtype=np.float64) / max(len(rows), 1)


def held_out_margins(
    recordings: Sequence[Recording], recipe: Recipe, folds: int, repeats: int
) -> NDArray[np.float64]:
    """[repeat, clip]; positive for a fight. The classifiers' settings are fixed, not tuned."""
    clips = [recording.clip for recording in recordings]
    vectors = np.array([clip_vector(recording, recipe) for recording in recordings])
    if recipe.embedder:
        vectors = np.hstack([vectors, _whole_looks(recipe.embedder, recordings)])
    is_fight = np.array([clip.is_fight for clip in clips])
    margins = np.zeros((repeats, len(clips)))
    splits = [(repeat, *split) for repeat in range(repeats) for split in scene_folds(clips, folds, repeat)]
    for repeat, kept, held in with_progress(splits, "Cross-validating"):
        if recipe.classifier == "svm":
            classifier = make_pipeline(StandardScaler(), SVC(C=3))
        else:
            tree = DecisionTreeClassifier(max_depth=2, max_features="sqrt")
            classifier = AdaBoostClassifier(tree, n_estimators=200, random_state=repeat)
        margins[repeat, held] = classifier.fit(vectors[kept], is_fight[kept]).decision_function(vectors[held])
    return margins
