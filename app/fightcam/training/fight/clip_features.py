"""What the detector's observer saw in each clip, kept so that many models can be fitted and scored on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fightcam.detection.model import Model
from fightcam.detection.observers import Observation
from fightcam.detection.scorer import MotionResult, Scorer
from fightcam.detection.zones import WatchedArea
from fightcam.training.cache import Arrays, cached_features
from fightcam.training.dataset import Clip
from fightcam.training.fight import observing
from fightcam.training.fight.observing import Windows


@dataclass(frozen=True, slots=True)
class ClipFeatures:
    clip: Clip
    arrays: Arrays
    window_sets: list[Windows] = field(default_factory=list)
    """The windows of the clip as it is, then of each augmented version."""

    def observations(self) -> Iterator[Observation]:
        arrays = self.arrays
        ends = np.cumsum(arrays["counts"]).tolist()
        appearance_ends = np.cumsum(arrays["counts"] * arrays["described"]).tolist()
        for index, (time_s, count) in enumerate(
            zip(arrays["times_s"].tolist(), arrays["counts"], strict=True)
        ):
            rows = slice(ends[index] - count, ends[index])
            appearances = arrays["appearances"][appearance_ends[index] - count : appearance_ends[index]]
            yield Observation(
                time_s,
                bool(arrays["restarted"][index]),
                arrays["features"][rows],
                arrays["regions"][rows] if len(arrays["regions"]) else None,
                appearances.__getitem__ if arrays["described"][index] else None,
            )

    def motion_results(self, model: Model) -> list[MotionResult]:
        """What the motion stage of this model says of the clip, after the lead-in."""
        return [
            result
            for result in map(Scorer(model, WatchedArea()).push, self.observations())
            if result.motion.time_s >= 0
        ]


def observe_clips(
    clips: Sequence[Clip], definition: Mapping[str, Any], augmentations: int
) -> list[ClipFeatures]:
    """Runs the observer over each clip and its augmented versions, or reads the cache."""
    paths, key = [clip.path for clip in clips], dict(definition)
    plain = cached_features(paths, partial(observing.observe_plain, definition), key, "Observing")
    observed_clips = [
        ClipFeatures(clip, arrays, [Windows.of(arrays, "plain")])
        for clip, arrays in zip(clips, plain, strict=True)
    ]
    if augmentations:
        extract = partial(observing.observe_augmented, definition, augmentations)
        key |= {"augmentations": augmentations}
        extra = cached_features(paths, extract, key, "Augmenting")
        for observed, arrays in zip(observed_clips, extra, strict=True):
            observed.window_sets.extend(
                Windows(arrays[f"features{n}"], arrays[f"times_s{n}"]) for n in range(augmentations)
            )
    return observed_clips
