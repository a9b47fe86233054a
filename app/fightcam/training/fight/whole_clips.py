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
from fightcam.motion.regions import LEVEL, REGION_COLUMNS
from fightcam.progress import with_progress
from fightcam.training.fight.clip_features import ClipFeatures
from fightcam.training.fight.embeddings import embed_all
from fightcam.training.fight.fitting import Recipe
from fightcam.training.folds import scene_folds

_LEVELS = 3


def clip_vector(observed: ClipFeatures, recipe: Recipe) -> NDArray[np.float64]:
    """Mean features over the clip's second half, level by level; then the mean appearance of its regions."""
    arrays = observed.arrays
    late = np.repeat(arrays["times_s"], arrays["counts"]) >= arrays["times_s"][-1] / 2
    if recipe.features["name"] != "tiles":
        return _mean(arrays["features"][late])
    levels = arrays["regions"].reshape(-1, REGION_COLUMNS)[:, LEVEL]
    parts = [_mean(arrays["features"][late & (levels == level)]) for level in range(_LEVELS)]
    return np.concatenate([*parts, _mean(arrays["appearances"])] if recipe.second_stage else parts)


def _whole_looks(embedder: Embedder, observed_clips: Sequence[ClipFeatures]) -> NDArray[np.float32]:
    """The video network's embedding of the whole picture, in frames spread over each clip."""
    candidates = []
    for observed in observed_clips:
        times_s = observed.arrays["times_s"][observed.arrays["times_s"] >= 0]
        spread = times_s[np.linspace(0, len(times_s) - 1, LOOK_FRAMES).round().astype(int)].tolist()
        candidates.append([Candidate(tuple(spread), (WHOLE,) * LOOK_FRAMES, spread[-1], 0, WHOLE, None)])
    embedded = embed_all(
        embedder, [observed.clip.path for observed in observed_clips], candidates, ["colour"]
    )
    return np.concatenate([one["colour"] for one in embedded])


def _mean(rows: NDArray[Any]) -> NDArray[np.float64]:
    return rows.sum(axis=0, dtype=np.float64) / max(len(rows), 1)


def held_out_margins(
    observed_clips: Sequence[ClipFeatures], recipe: Recipe, folds: int, repeats: int
) -> NDArray[np.float64]:
    """Each clip's held-out margin, [repeat, clip], positive for a fight. No setting is tuned."""
    clips = [observed.clip for observed in observed_clips]
    vectors = np.array([clip_vector(observed, recipe) for observed in observed_clips])
    if recipe.embedder:
        vectors = np.hstack([vectors, _whole_looks(recipe.embedder, observed_clips)])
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
