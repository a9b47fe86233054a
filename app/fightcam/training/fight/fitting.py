"""Fits the motion stage, and packs it into a model file with the verifier's head."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from fightcam.detection.detector import EXAMPLES, LABELS
from fightcam.detection.graph import Graph
from fightcam.detection.model import Card, Model
from fightcam.detection.observers import feature_definition
from fightcam.detection.scorer import APPEARANCE_WEIGHTS
from fightcam.detection.verifier.embedder import Embedder, make_embedder
from fightcam.detection.verifier.head import Head, head_arrays, head_card
from fightcam.errors import DataError
from fightcam.frames import Floats
from fightcam.motion.regions import UNREST
from fightcam.training.dataset import Clip
from fightcam.training.export import build_model
from fightcam.training.fight.classifiers import CLASSIFIERS, Classifier, fit_linear
from fightcam.training.fight.clip_features import ClipFeatures, observe_clips
from fightcam.training.fight.mining import MarginFunction, balanced, mine
from fightcam.training.fight.ordinary import ENOUGH_NORMAL_S, with_ordinary

MIN_SCENES_FOR_APPEARANCE = 8
"""The scenes of each label that an appearance classifier needs. With fewer it would learn the rooms."""

_APPEARANCE_RIDGE = 2.5


@dataclass(frozen=True, slots=True)
class Recipe:
    features: Mapping[str, Any] = field(default_factory=lambda: feature_definition("tiles"))
    classifier: str = "svm"
    augmentations: int = 6
    """Augmented versions of each clip."""

    second_stage: bool = True
    alarms_per_hour: float = 2.0
    ordinary_sets: tuple[str, ...] = ()
    """The sets whose normal clips that budget is about; all, if none is named."""

    embedder: Embedder | None = field(default_factory=make_embedder)
    """The verifier's embedder; None for a model without the verifier."""

    verifier_alarms_per_hour: float = 2.2
    """The false-alarm budget with the verifier, on all normal clips."""

    verifier_only_sets: tuple[str, ...] = ()
    """Sets that teach the head but not the motion stage, and are never tested on."""


@dataclass(frozen=True, slots=True)
class FittedDetector:
    features: Mapping[str, Any]
    classifier: Classifier
    examples: Floats
    appearance: NDArray[np.float32] | None
    head: Head | None = None
    references: Mapping[str, Any] = field(default_factory=dict)

    def model(self, threshold: float | None = None, details: Mapping[str, Any] | None = None) -> Model:
        graph = Graph(self.features["count"])
        output, known = self.classifier.add_to(graph), self.classifier.margin(self.examples)
        arrays = {
            EXAMPLES: self.examples,
            **self.classifier.arrays(),
            **(head_arrays(self.head) if self.head else {}),
            **self.references,
        }
        if self.appearance is not None:
            arrays[APPEARANCE_WEIGHTS] = self.appearance
        card = Card(
            kind="fight",
            features=dict(self.features),
            labels=list(LABELS),
            threshold=threshold,
            verifier=head_card(self.head) if self.head else None,
            details=dict(details or {}),
        )
        return build_model(graph, output, card, (self.examples, known[:, None]), arrays)


def observe_for(clips: Sequence[Clip], recipe: Recipe) -> list[ClipFeatures]:
    """Extracts the clips' features for a recipe. Only what the motion stage learns from is augmented."""
    own = observe_clips(
        [c for c in clips if c.set not in recipe.verifier_only_sets], recipe.features, recipe.augmentations
    )
    return own + observe_clips([c for c in clips if c.set in recipe.verifier_only_sets], recipe.features, 0)


def fit(observed_clips: Sequence[ClipFeatures], recipe: Recipe) -> FittedDetector:
    """Fits the motion stage in three rounds, each on the regions that the round before rated highest."""
    rng = np.random.default_rng(0)
    examples = mine(
        observed_clips, lambda features: features[:, min(UNREST, features.shape[1] - 1)], rng
    )  # paper features have none
    for label, found in zip(LABELS, (~examples.is_fight, examples.is_fight), strict=True):
        if not found.any():
            raise DataError(f"nothing moves in the {label} clips left for training; add clips of more scenes")
    margin = fit_linear(examples)
    normal_s = sum(one.arrays["times_s"][-1] for one in observed_clips if not one.clip.is_fight)
    for _ in range(2):
        examples = mine(observed_clips, margin, rng)
        if normal_s < ENOUGH_NORMAL_S and recipe.features["name"] == "tiles":
            examples = with_ordinary(examples)
        classifier = CLASSIFIERS[recipe.classifier].fit(examples, rng)
        margins = classifier.margin(examples.features)
        fitted = FittedDetector(
            recipe.features, classifier, examples.features[[margins.argmin(), margins.argmax()]], None
        )
        margin = margin_by(fitted.model())
    return (
        replace(fitted, appearance=_fit_appearance(observed_clips, margin)) if recipe.second_stage else fitted
    )


def margin_by(model: Model) -> MarginFunction:
    """A model's margins as a function. On a few rows, the graph is far quicker than scikit-learn."""
    return lambda features: model.predict(features)[:, 0]


def _fit_appearance(
    observed_clips: Sequence[ClipFeatures], first_stage: MarginFunction
) -> NDArray[np.float32] | None:
    """Fits linear weights to the appearance of the regions that the first stage rates highest."""
    appearances, clips = [], []
    for observed in observed_clips:
        for seen in observed.observations():
            if seen.describe_appearance is not None and len(seen.features):
                appearances.append(seen.describe_appearance(int(first_stage(seen.features).argmax())))
                clips.append(observed.clip)
    per_clip = Counter(clips)
    per_scene = Counter((clip.scene, clip.is_fight) for clip in per_clip)
    scenes = Counter(is_fight for _, is_fight in per_scene)
    if min(scenes[False], scenes[True]) < MIN_SCENES_FOR_APPEARANCE:
        return None
    is_fight = np.array([clip.is_fight for clip in clips])
    weights = np.array(
        [
            clip.weight * per_clip[clip] ** -0.7 * per_scene[clip.scene, clip.is_fight] ** -0.5
            for clip in clips
        ]
    )
    rows = np.array(appearances, np.float32)
    scaler = StandardScaler().fit(rows)
    scale = scaler.scale_ + 0.02  # a unit that hardly ever fires must not be magnified
    ridge = Ridge(_APPEARANCE_RIDGE).fit(
        (rows - scaler.mean_) / scale, 2.0 * is_fight - 1, balanced(weights, is_fight)
    )
    slopes = ridge.coef_ / scale
    return np.append(slopes, ridge.intercept_ - slopes @ scaler.mean_).astype(np.float32)
