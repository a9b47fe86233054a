"""From labelled examples to a phases model."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from fightcam.detection.graph import Graph
from fightcam.detection.model import Card
from fightcam.errors import DataError
from fightcam.frames import Floats
from fightcam.phases.cuboids import CUBOID_LENGTH
from fightcam.phases.features import feature_names, sequence_features, window_features
from fightcam.phases.hmm import Hmm
from fightcam.phases.intervals import NORMAL, PHASES, PRE_FIGHT, Phases
from fightcam.phases.live import warning_scores, warning_times
from fightcam.phases.model import KIND, WINDOWS, PhaseModel, definition, measures_of
from fightcam.phases.track_table import runs
from fightcam.training.export import build_model
from fightcam.training.folds import Indices, scene_folds
from fightcam.training.phases.examples import UNKNOWN, Example, LabelledTracks
from fightcam.training.phases.hierarchy import Hierarchy, Tree, describe, search

log = logging.getLogger(__name__)

WORDS_PER_PHASE = 10
WARNINGS_PER_HOUR = 2.0
"""The threshold allows this many on calm scenes that are held out within the training data."""

_PAPER_FEATURES = ("word_", "distance_moved", "response_mean", "response_pooled_sd")
_CUBOIDS_PER_PHASE = 2000
_ROWS = {True: (8000, 2000), False: (2000, 1000)}  # normal and each other phase; with and without pixels
_BOOSTING = {True: (100, 4), False: (50, 2)}  # rounds and depth
_MIN_SEQUENCE_ROWS = 3
_MIN_THRESHOLD = 0.5


@dataclass(frozen=True, slots=True)
class PhaseRecipe:
    window: str = "backward"
    paper_features: bool = False
    """Only the paper's histogram, distance moved and response."""


@dataclass(frozen=True, slots=True)
class _Samples:
    features: Floats
    phases: Phases
    examples: Indices


def fit(examples: Sequence[Example], settings: PhaseRecipe) -> PhaseModel:
    """Fits a phases model. Its dictionary, tree, transitions and threshold come from `examples` alone."""
    pixels = examples[0].has_pixels
    versions = [labelled for example in examples for labelled in example.versions]
    dictionary = learn_dictionary(versions)
    samples = _sample(examples, dictionary, settings)
    counts = np.bincount(samples.phases, minlength=len(PHASES))
    if not counts[NORMAL] or not counts[NORMAL + 1 :].any():
        raise DataError("training needs people in the normal phase and in at least one other")
    ranking = search(samples.features, samples.phases, _search_folds(examples, samples))
    tree = next(iter(ranking))
    hmm = learn_hmm([example.plain for example in examples])

    def build(rows: NDArray[np.bool_], **card: Any) -> PhaseModel:
        features = samples.features[rows]
        hierarchy = Hierarchy.fit(tree, features, samples.phases[rows], *_BOOSTING[pixels])
        graph = Graph(features.shape[1])
        known = features[:: max(len(features) // 4, 1)]
        return PhaseModel(
            build_model(
                graph,
                hierarchy.export(graph),
                Card(kind=KIND, features=definition(pixels, settings.window), labels=list(PHASES), **card),
                (known, hierarchy.probabilities(known)),
                {
                    "dictionary": dictionary.astype(np.float16),
                    "start": hmm.start,
                    "transitions": hmm.transitions,
                },
            )
        )

    threshold = None
    if pixels and settings.window == "backward" and counts[PRE_FIGHT]:
        calm = sorted(calm_indices(examples))
        scored = []
        for held in _calm_folds(examples, calm):
            rows = ~np.isin(samples.examples, held)
            model = build(rows if (samples.phases[rows] == NORMAL).any() else np.ones_like(rows))
            for track_table in (examples[index].plain.track_table for index in held):
                beliefs = model.beliefs(track_table, model.probabilities(track_table))
                scored.append((track_table.times_s, warning_scores(track_table.measures, beliefs)))
        threshold = warning_threshold(scored, sum(examples[i].plain.track_table.duration_s for i in calm))
    details = {
        "tree": describe(tree),
        "search": _named(ranking),
        "samples": dict(zip(PHASES, counts.tolist(), strict=True)),
        "clips": dict(Counter(example.clip.set for example in examples)),
        "paper_features": settings.paper_features,
    }
    return build(np.ones(len(samples.phases), bool), threshold=threshold, details=details)


def calm_indices(examples: Sequence[Example]) -> set[int]:
    """Clips of the sets that hold no fight at all or, if there is no such set, all normal clips."""
    fight_sets = {example.clip.set for example in examples if example.clip.is_fight}
    calm = {index for index, example in enumerate(examples) if example.clip.set not in fight_sets}
    return calm or {index for index, example in enumerate(examples) if not example.clip.is_fight}


def learn_dictionary(versions: Sequence[LabelledTracks]) -> Floats:
    """k-means on a random sample of each phase's cuboids. It is empty if there are no pixels."""
    random = np.random.default_rng(0)
    owners = [labelled.phases[labelled.track_table.owners] for labelled in versions]
    words = [np.empty((0, CUBOID_LENGTH))]
    for phase in range(len(PHASES)):
        share = _CUBOIDS_PER_PHASE / max(sum(int((own == phase).sum()) for own in owners), 1)
        cuboids = np.concatenate(
            [
                labelled.track_table.cuboids[(own == phase) & (random.random(len(own)) < share)]
                for labelled, own in zip(versions, owners, strict=True)
            ]
        )
        if count := min(WORDS_PER_PHASE, len(np.unique(cuboids, axis=0))):
            words.append(
                KMeans(count, n_init=1, random_state=0).fit(cuboids.astype(np.float32)).cluster_centers_
            )
    # A model stores 16 bits, and must be trained on the words that it will use.
    return np.concatenate(words).astype(np.float16).astype(np.float32)


def learn_hmm(versions: Sequence[LabelledTracks]) -> Hmm:
    """Counts how tracks start and how phases follow each other. Nothing is ruled out."""
    starts = np.ones(len(PHASES))
    moves = np.full((len(PHASES), len(PHASES)), 0.5)
    for labelled in versions:
        for rows in labelled.track_table.track_rows():
            path = labelled.phases[rows][labelled.phases[rows] != UNKNOWN]
            starts[path[:1]] += 1
            np.add.at(moves, (path[:-1], path[1:]), 1)
    return Hmm(starts / starts.sum(), moves / moves.sum(axis=1, keepdims=True))


def warning_threshold(
    scored: Sequence[tuple[NDArray[np.float64], NDArray[np.float64]]], seconds: float
) -> float:
    """The lowest threshold that keeps calm footage, given as times and scores, within the allowance."""
    allowed = int(WARNINGS_PER_HOUR * seconds / 3600)
    threshold = _MIN_THRESHOLD
    for score in np.sort(np.concatenate([[], *(scores[scores >= threshold] for _, scores in scored)]))[::-1]:
        if sum(len(warning_times(times_s, scores, score)) for times_s, scores in scored) > allowed:
            return min(float(score) + 1e-4, 1.0)
    return threshold


def sequences_of(labelled: LabelledTracks) -> list[slice]:
    """The paper's whole sequences: one person in one phase."""
    found = runs(labelled.track_table.tracks, labelled.phases)
    return [
        r for r in found if labelled.phases[r.start] != UNKNOWN and r.stop - r.start >= _MIN_SEQUENCE_ROWS
    ]


def select_features(features: Floats, pixels: bool, words: int, settings: PhaseRecipe) -> Floats:
    """Zeroes the unwanted columns. No tree splits on those, so every model takes the same inputs."""
    if not settings.paper_features:
        return features
    return features * np.array(
        [n.startswith(_PAPER_FEATURES) for n in feature_names(measures_of(pixels), words)]
    )


def _sample(examples: Sequence[Example], dictionary: Floats, settings: PhaseRecipe) -> _Samples:
    window, pixels = WINDOWS[settings.window], examples[0].has_pixels
    owned = [(index, labelled) for index, example in enumerate(examples) for labelled in example.versions]
    features, phases, origins = [], [], []
    for (index, labelled), rows in zip(owned, _draw_rows(examples, owned), strict=True):
        if window is None:
            if not (sequences := sequences_of(labelled)):
                continue
            rows = np.array([sequence.start for sequence in sequences])
            features.append(sequence_features(labelled.track_table, dictionary, sequences))
        elif len(rows):
            features.append(window_features(labelled.track_table, dictionary, window, rows))
        phases.append(labelled.phases[rows])
        origins.append(np.full(len(rows), index))
    if not features:
        raise DataError("nobody was tracked in these clips; the camera must be still, and people must move")
    selected = select_features(np.concatenate(features), pixels, len(dictionary), settings)
    return _Samples(selected, np.concatenate(phases), np.concatenate(origins))


def _draw_rows(examples: Sequence[Example], owned: Sequence[tuple[int, LabelledTracks]]) -> list[Indices]:
    """A bounded sample of each phase, in which sets count equally and no long scene drowns the rest."""
    lengths = [len(labelled.phases) for _, labelled in owned]
    phases = np.concatenate([labelled.phases for _, labelled in owned])
    clips = [examples[index].clip for index, _ in owned]
    scenes = np.repeat(np.unique([clip.scene for clip in clips], return_inverse=True)[1], lengths)
    sets = np.repeat(np.unique([clip.set for clip in clips], return_inverse=True)[1], lengths)
    drawn = np.zeros(len(phases), bool)
    random = np.random.default_rng(0)
    for phase in np.unique(phases[phases != UNKNOWN]):
        rows = np.flatnonzero(phases == phase)
        weights = 1 / np.sqrt(np.bincount(scenes[rows])[scenes[rows]])
        weights /= np.bincount(sets[rows], weights)[sets[rows]]
        count = min(len(rows), _ROWS[examples[0].has_pixels][int(phase != NORMAL)])
        drawn[random.choice(rows, count, replace=False, p=weights / weights.sum())] = True
    return [np.flatnonzero(part) for part in np.split(drawn, np.cumsum(lengths)[:-1])]


def _search_folds(examples: Sequence[Example], samples: _Samples) -> list[tuple[Indices, Indices]]:
    """Two folds for the tree search: by scene, or by clip if a phase is in one scene only, or no split."""
    rows = np.arange(len(samples.phases))
    by_scene = [example.clip for example in examples]
    by_clip = [replace(clip, scene=str(clip.path)) for clip in by_scene]
    for clips in (by_scene, by_clip):
        if len({clip.scene for clip in clips}) > 1:
            first = np.isin(samples.examples, scene_folds(clips, 2)[0][0])
            if set(samples.phases[first]) == set(samples.phases[~first]):
                return [(rows[first], rows[~first]), (rows[~first], rows[first])]
    log.warning("a phase occurs in too few clips to hold any out; the tree is chosen on the training rows")
    return [(rows, rows)]


def _calm_folds(examples: Sequence[Example], calm: list[int]) -> list[Indices]:
    clips = [examples[index].clip for index in calm]
    if len({clip.scene for clip in clips}) < 2:
        return [np.array(calm)] if calm else []
    return [np.array(calm)[held] for _, held in scene_folds(clips, 2)]


def _named(ranking: dict[Tree, float]) -> dict[str, float]:
    return {describe(tree): round(recall, 3) for tree, recall in ranking.items()}
