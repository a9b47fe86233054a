"""Scores footage with models that never saw its scene, and chooses thresholds from those scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from fightcam.detection.assessment import Assessment
from fightcam.detection.calibration import HIGHEST_THRESHOLD, threshold_for_budget
from fightcam.detection.detector import LABELS
from fightcam.detection.episodes import Episode, EpisodeRules
from fightcam.detection.model import Model
from fightcam.detection.scorer import MotionResult, margin_of, score_of
from fightcam.detection.trace import Trace
from fightcam.detection.verifier.head import Head, read_head
from fightcam.errors import DataError
from fightcam.progress import with_progress
from fightcam.training.dataset import Clip
from fightcam.training.fight.clip_features import ClipFeatures
from fightcam.training.fight.fold_models import FoldModels
from fightcam.training.fight.looks import USUAL, ClipLooks, Condition, embed_candidates, propose
from fightcam.training.fight.ordinary import ENOUGH_NORMAL_S, safe_head_margin, safe_margin
from fightcam.training.fight.reference_fights import InnerResult, reference_fights

FOLDS = 10
SCENES_TO_TRAIN, SCENES_TO_TEST = 2, 3

ClipTraces = list[tuple[Clip, Trace]]


@dataclass(frozen=True)
class HeldOutResult:
    """One clip, as seen by a model and thresholds that were made without its scene."""

    looks: ClipLooks
    motion_results: Sequence[MotionResult]
    fold: int
    model: Model
    head: Head | None
    cut: float
    """The peak score that best parted this set's fights from its normal clips; else the alarm threshold."""

    condition: Condition = USUAL

    @property
    def clip(self) -> Clip:
        return self.looks.clip

    def assessments(self) -> list[Assessment]:
        return list(self.looks.replay(self.motion_results, self.head, self.condition))

    @cached_property
    def trace(self) -> Trace:
        return Trace.of(self.assessments())

    @cached_property
    def episodes(self) -> list[Episode]:
        return self.trace.episodes(EpisodeRules(self.model.threshold))


def scene_counts(clips: Sequence[Clip]) -> dict[str, int]:
    """How many scenes each label has."""
    return {
        label: len({clip.scene for clip in clips if clip.is_fight == is_fight})
        for is_fight, label in enumerate(LABELS)
    }


def require_scenes(clips: Sequence[Clip], least: int) -> None:
    for label, count in scene_counts(clips).items():
        if count < least:
            raise DataError(
                f"{label} clips of at least {least} scenes are needed, and there are {count}; "
                "for a few clips from one camera, use fightcam train --adapt, or evaluate --model shipped"
            )


def train(models: FoldModels) -> Model:
    """Fits a model to all clips. Its threshold comes from scores with each scene held out."""
    clips = models.clips
    details = {
        "classifier": models.recipe.classifier,
        "sets": sorted({clip.set for clip in clips}),
        "fight_clips": sum(clip.is_fight for clip in clips),
        "normal_clips": sum(not clip.is_fight for clip in clips),
        "scenes": len({clip.scene for clip in clips}),
    }
    return _calibrated(models, frozenset(), details)[0]


def cross_validate(models: FoldModels) -> list[HeldOutResult]:
    """Scores each fold with a model of the others, whose threshold comes from inner folds among those."""
    results = []
    for fold, part in enumerate(with_progress(models.parts, "Cross-validating")):
        details = {"held_out": sorted({observed.clip.scene for observed in part})}
        model, inner = _calibrated(models, frozenset({fold}), details)
        head = read_head(model)
        cuts = {
            name: _best_cut([row for row in inner if row[0].set == name]) or model.threshold
            for name in {observed.clip.set for observed in part}
        }
        results += [
            HeldOutResult(models.looks[r.clip], r.motion_results(model), fold, model, head, cuts[r.clip.set])
            for r in part
        ]
    return results


def try_model(observed_clips: Sequence[ClipFeatures], model: Model) -> list[HeldOutResult]:
    """Scores clips with a finished model. Whether it has seen their scenes is for the caller to know."""
    head = read_head(model)
    looks = (
        embed_candidates(head.embedder, {r.clip: propose(r, model, head.rule) for r in observed_clips})
        if head
        else {}
    )
    return [
        HeldOutResult(
            looks.get(r.clip, ClipLooks(r.clip)), r.motion_results(model), 0, model, head, model.threshold
        )
        for r in observed_clips
    ]


def _calibrated(
    models: FoldModels, without: frozenset[int], details: Mapping[str, Any]
) -> tuple[Model, ClipTraces]:
    """The model of all other folds, and each of their clips as scored without its own fold too.

    The threshold is the motion stage's own. The head is then shifted so that it meets its budget there.
    """
    recipe = models.recipe
    inner = []
    for fold, part in enumerate(models.parts):
        if fold not in without:
            fitted = models.without(without | {fold})
            model = fitted.model()
            inner += [InnerResult(models.looks[r.clip], r.motion_results(model), fitted.head) for r in part]
    normal = [row for row in inner if not row.looks.clip.is_fight]
    ordinary = [
        Trace.of(result.motion for result in motion_results)
        for looks, motion_results, _ in normal
        if looks.clip.set in (recipe.ordinary_sets or [looks.clip.set])
    ]
    threshold = _threshold(ordinary, recipe.alarms_per_hour)
    fitted = models.without(without)
    normal_s = sum(
        Trace.of(result.motion for result in motion_results).scored_s for _, motion_results, _ in normal
    )
    if too_little := normal_s < ENOUGH_NORMAL_S:
        safe = math.ceil(1000 * score_of(max(safe_margin(fitted.model()), 0))) / 1000
        threshold = max(threshold, min(safe, HIGHEST_THRESHOLD))

    if fitted.head:
        traces = [Trace.of(looks.replay(motion_results, head)) for looks, motion_results, head in normal]
        own = _threshold(traces, recipe.verifier_alarms_per_hour)
        safe = safe_head_margin(fitted.head) if too_little else -math.inf
        shift = margin_of(threshold) - max(margin_of(own), safe)
        fitted = replace(fitted, head=fitted.head.shifted(shift))
        inner = [one._replace(head=one.head and one.head.shifted(shift)) for one in inner]
    scored = [
        (looks.clip, Trace.of(looks.replay(motion_results, head))) for looks, motion_results, head in inner
    ]
    fitted = replace(fitted, references=reference_fights(inner, fitted.head))
    return fitted.model(threshold, {**details, "normal_minutes": round(normal_s / 60, 1)}), scored


def _threshold(normal: Sequence[Trace], per_hour: float) -> float:
    """The threshold for a budget, but for no less than one alarm in all of the footage."""
    if not normal:
        raise DataError("no normal clips are left to choose the threshold on; add clips of more scenes")
    once = 3600 / max(sum(trace.scored_s for trace in normal), 1)
    return threshold_for_budget(normal, EpisodeRules(0), max(per_hour, once))


def _best_cut(scored: ClipTraces) -> float | None:
    """Midway between the two peak scores that give the best mean of detection and rejection rates."""
    if len({clip.is_fight for clip, _ in scored}) < 2:
        return None
    false, true, cuts = roc_curve(
        [c.is_fight for c, _ in scored], [t.peak for _, t in scored], drop_intermediate=False
    )
    best = int(np.argmax((true - false)[1:])) + 1
    return float(cuts[best : best + 2].mean())
