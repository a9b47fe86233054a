"""Measures each descriptor and each fusion on scenes, and on sets, that training never saw."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_curve

from fightcam.errors import DataError
from fightcam.progress import with_progress
from fightcam.shots.descriptors import MEMBERS, MOTION, PAPER_MEMBERS
from fightcam.training.dataset import Clip
from fightcam.training.folds import scene_folds
from fightcam.training.metrics import Proportion, classification
from fightcam.training.shots.development import sets_with_both_labels
from fightcam.training.shots.fusion import THRESHOLD, fit_fusion, with_false_alarm_limit
from fightcam.training.shots.members import fit_members
from fightcam.training.shots.samples import Sample, by_clip

log = logging.getLogger(__name__)

SPLITS = ("scenes", "sets")
MISS_COST = 10
METHODS = {name: (name,) for name in MEMBERS} | {
    "paper_fusion": PAPER_MEMBERS,
    "fusion_with_motion": (*PAPER_MEMBERS, MOTION),
    "fusion": MEMBERS,
}

Split = tuple[set[Clip], set[Clip]]


@dataclass(frozen=True, slots=True)
class ClipScore:
    """The score of one held-out clip."""

    violent: bool
    score: float
    cost_threshold: float
    """Where the cost was lowest on the development folds of the model that gave the score."""


@dataclass(frozen=True, slots=True)
class Result:
    set: str
    split: str
    """What was held out: some of the set's scenes at a time, or the whole set."""

    method: str
    accuracy: Proportion
    misses: Proportion
    false_alarms: Proportion
    average_precision: float | None
    f_measure: float | None
    cost: float | None
    tuned_cost: float | None
    """The cost at each clip's `cost_threshold`. Calling every clip violent costs 1."""

    auc: float | None


def evaluate(samples: Sequence[Sample], splits: Sequence[str], folds: int) -> Iterator[list[Result]]:
    """Yields the results of one set and split at a time."""
    clips = list(dict.fromkeys(sample.clip for sample in samples))
    plans = {}
    if "scenes" in splits:
        for name in sets_with_both_labels(clips):
            plans[name, "scenes"] = [clip for clip in clips if clip.set == name]
    if "sets" in splits and len(names := sorted({clip.set for clip in clips})) > 1:
        plans |= {(name, "sets"): clips for name in names}
    measured = False
    for (name, split), pool in plans.items():
        try:
            parts = _by_scene(pool, folds) if split == "scenes" else [_by_set(pool, name)]
            clip_scores = held_out_scores(samples, parts, f"{name}, by {split}")
        except DataError as error:
            log.warning("%s cannot be measured by %s: %s", name, split, error)
            continue
        measured = True
        yield [summarise(name, split, method, clip_scores[method]) for method in METHODS]
    if not measured:
        raise DataError(
            "nothing to measure: each label needs at least three scenes in one set, or another set"
        )


def _by_scene(clips: Sequence[Clip], folds: int) -> list[Split]:
    return [
        ({clips[i] for i in train}, {clips[i] for i in test}) for train, test in scene_folds(clips, folds)
    ]


def _by_set(clips: Sequence[Clip], name: str) -> Split:
    test = {clip for clip in clips if clip.set == name}
    scenes = {clip.scene for clip in test}
    return {clip for clip in clips if clip.scene not in scenes}, test


def held_out_scores(
    samples: Sequence[Sample], splits: Sequence[Split], title: str
) -> dict[str, list[ClipScore]]:
    """Scores each split's test clips by each method. All that is fitted is fitted afresh for each."""
    clip_scores: dict[str, list[ClipScore]] = defaultdict(list)
    for sides in with_progress(splits, title):
        train, test = ([sample for sample in samples if sample.clip in side] for side in sides)
        members = fit_members(train, MEMBERS)
        margins = members.margins(test)
        for method, names in METHODS.items():
            fusion = with_false_alarm_limit(
                fit_fusion(names, members.dev_margins, members.dev), members.dev_margins, train
            )
            threshold = cheapest_threshold(by_clip(train, fusion.scores(members.dev_margins)))
            scores = by_clip(test, fusion.scores(margins))
            clip_scores[method] += [
                ClipScore(clip.is_fight, score, threshold) for clip, score in scores.items()
            ]
    return clip_scores


def cheapest_threshold(scores: dict[Clip, float]) -> float:
    false_alarms, hits, thresholds = roc_curve([clip.is_fight for clip in scores], list(scores.values()))
    best = np.argmin(MISS_COST * (1 - hits) + false_alarms)
    return 0.0 if best == len(thresholds) - 1 else float(thresholds[best])


def summarise(name: str, split: str, method: str, clip_scores: Sequence[ClipScore]) -> Result:
    violent, scores = [v.violent for v in clip_scores], [v.score for v in clip_scores]
    default = classification(violent, scores, THRESHOLD)
    tuned = classification(violent, scores, [v.cost_threshold for v in clip_scores])
    hits, false_alarms = default.detection_rate, default.false_positive_rate
    figures: list[Any] = [None] * 4
    if default.auc is not None:
        figures = [
            float(average_precision_score(violent, scores)),
            2 * hits.count / (hits.count + hits.total + false_alarms.count),
            *(
                MISS_COST * (1 - at.detection_rate.rate) + at.false_positive_rate.rate
                for at in (default, tuned)
            ),
        ]
    misses = Proportion(hits.total - hits.count, hits.total)
    return Result(name, split, method, default.accuracy, misses, false_alarms, *[*figures, default.auc])
