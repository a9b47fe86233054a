"""Scores footage with models that never saw its scene, and chooses thresholds from those scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.metrics import roc_curve

from fightcam.detection.calibration import Trace, threshold_for_budget
from fightcam.detection.detector import LABELS
from fightcam.detection.episodes import Episode, EpisodeRules
from fightcam.detection.model import Model
from fightcam.errors import DataError
from fightcam.progress import with_progress
from fightcam.training.dataset import Clip
from fightcam.training.fight.fitting import Fitted, Recipe, fit
from fightcam.training.fight.recordings import Recording
from fightcam.training.folds import scene_folds

FOLDS = 10

Scored = list[tuple[Clip, Trace]]


@dataclass(frozen=True, slots=True)
class HeldOut:
    """One clip, as seen by a model and thresholds that were made without its scene."""

    recording: Recording
    trace: Trace
    fold: int
    model: Model
    cut: float
    """The peak score that best parted this set's fights from its normal clips; else the alarm threshold."""

    @property
    def clip(self) -> Clip:
        return self.recording.clip

    @property
    def episodes(self) -> list[Episode]:
        return self.trace.episodes(EpisodeRules(self.model.threshold))


def require_scenes(clips: Sequence[Clip], least: int) -> None:
    for is_fight, label in enumerate(LABELS):
        count = len({clip.scene for clip in clips if clip.is_fight == is_fight})
        if count < least:
            raise DataError(
                f"{label} clips of at least {least} scenes are needed, and there are {count}; "
                "for a few clips from one camera, use fightcam train --adapt"
            )


def train(recordings: Sequence[Recording], recipe: Recipe) -> Model:
    """Fits on everything. The default threshold comes from scores with each scene held out."""
    clips = [recording.clip for recording in recordings]
    scored: Scored = []
    for kept, held in with_progress(scene_folds(clips, FOLDS), "Choosing the threshold"):
        scored += _score([recordings[i] for i in held], fit([recordings[i] for i in kept], recipe))
    details = {
        "classifier": recipe.classifier,
        "sets": sorted({clip.set for clip in clips}),
        "fight_clips": sum(clip.is_fight for clip in clips),
        "normal_clips": sum(not clip.is_fight for clip in clips),
        "scenes": len({clip.scene for clip in clips}),
    }
    return fit(recordings, recipe).model(_alarm_threshold(scored, recipe), details)


def cross_validate(recordings: Sequence[Recording], recipe: Recipe, folds: int) -> list[HeldOut]:
    """Each fold's thresholds come from inner folds: the other folds, each scored without itself as well."""
    parts = [[recordings[i] for i in held] for _, held in scene_folds([r.clip for r in recordings], folds)]

    @cache
    def fit_without(left_out: frozenset[int]) -> Fitted:
        return fit([r for index, part in enumerate(parts) if index not in left_out for r in part], recipe)

    results = []
    for fold in with_progress(range(len(parts)), "Cross-validating"):
        others = (other for other in range(len(parts)) if other != fold)
        inner = [
            row for other in others for row in _score(parts[other], fit_without(frozenset({fold, other})))
        ]
        details = {"held_out": sorted({recording.clip.scene for recording in parts[fold]})}
        model = fit_without(frozenset({fold})).model(_alarm_threshold(inner, recipe), details)
        cuts = {
            name: _best_cut([row for row in inner if row[0].set == name]) or model.threshold
            for name in {recording.clip.set for recording in parts[fold]}
        }
        results += [HeldOut(r, r.trace(model), fold, model, cuts[r.clip.set]) for r in parts[fold]]
    return results


def _score(recordings: Sequence[Recording], fitted: Fitted) -> Scored:
    model = fitted.model()
    return [(recording.clip, recording.trace(model)) for recording in recordings]


def _alarm_threshold(scored: Scored, recipe: Recipe) -> float:
    """From the ordinary footage, pooled. It cannot speak for a rate below one alarm in all of it."""
    normal = [
        trace
        for clip, trace in scored
        if not clip.is_fight and clip.set in (recipe.ordinary_sets or [clip.set])
    ]
    if not normal:
        raise DataError("no normal clips are left to choose the threshold on; add clips of more scenes")
    once = 3600 / max(sum(trace.scored_s for trace in normal), 1)
    return threshold_for_budget(normal, EpisodeRules(0), max(recipe.alarms_per_hour, once))


def _best_cut(scored: Scored) -> float | None:
    """Midway between the two peak scores that give the best mean of detection and rejection rates."""
    if len({clip.is_fight for clip, _ in scored}) < 2:
        return None
    false, true, cuts = roc_curve(
        [c.is_fight for c, _ in scored], [t.peak for _, t in scored], drop_intermediate=False
    )
    best = int(np.argmax((true - false)[1:])) + 1
    return float(cuts[best : best + 2].mean())
