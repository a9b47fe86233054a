"""The peaks of real clips, each as seen by the model of `fightcam evaluate` that had its scene held out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fightcam.detection.detector import load_fight_model
from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.model import Model
from fightcam.learning.peaks import Peak, peaks_of
from fightcam.training.dataset import Clip, load_clips
from fightcam.training.fight.clip_features import observe_clips
from fightcam.training.fight.validation import try_model

HALVES = ("the folds that chose the settings", "the other folds")
MIN_PEAKS = 8
"""The normal peaks that a scene needs to stand for a camera."""


class SeenClip(NamedTuple):
    clip: Clip
    peaks: list[Peak]
    """All that the verifier's looks give, however low."""

    scored_s: float

    @property
    def strongest(self) -> Peak:
        return max(self.peaks, key=lambda peak: peak.score)


class Fold(NamedTuple):
    half: str
    model: Model
    fights: list[SeenClip]
    normal: dict[str, list[SeenClip]]
    """By scene, in the order of their clips."""


def held_out_folds(data: Path, report: Path) -> Iterator[Fold]:
    clips = [clip for clip in load_clips(data) if clip.set != "rlvs"]
    for index, model in enumerate(map(load_fight_model, sorted(report.glob("fold-*.tflite")))):
        fold = Fold(HALVES[index % 2], model, [], defaultdict(list))
        own = [clip for clip in clips if clip.scene in model.card.details["held_out"]]
        for result in try_model(observe_clips(own, model.card.features, 0), model):
            looked = (one if one.look else replace(one, score=0) for one in result.assessments())
            seen = SeenClip(result.clip, peaks_of(looked, EpisodeRules(1e-9), 1e-9), result.trace.scored_s)
            (fold.fights if result.clip.is_fight else fold.normal[result.clip.scene]).append(seen)
        yield fold
