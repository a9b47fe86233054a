"""What the detector's observer saw in each clip, kept so that many models can be fitted and scored on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fightcam.detection.model import Model
from fightcam.detection.observers import Observation
from fightcam.detection.scorer import Scorer, Step
from fightcam.detection.zones import Site
from fightcam.training.cache import Arrays, cached_features
from fightcam.training.dataset import Clip
from fightcam.training.fight import observing
from fightcam.training.fight.observing import Take, Viewpoint

_AS_IT_IS = Viewpoint()


@dataclass(frozen=True, slots=True)
class Recording:
    clip: Clip
    arrays: Arrays
    takes: list[Take] = field(default_factory=list)
    """The clip as it is, then its augmented showings."""

    def observations(self) -> Iterator[Observation]:
        arrays = self.arrays
        ends = np.cumsum(arrays["counts"]).tolist()
        look_ends = np.cumsum(arrays["counts"] * arrays["looked"]).tolist()
        for index, (time_s, count) in enumerate(
            zip(arrays["times_s"].tolist(), arrays["counts"], strict=True)
        ):
            rows = slice(ends[index] - count, ends[index])
            looks = arrays["looks"][look_ends[index] - count : look_ends[index]]
            yield Observation(
                time_s,
                bool(arrays["fresh"][index]),
                arrays["features"][rows],
                arrays["places"][rows] if len(arrays["places"]) else None,
                looks.__getitem__ if arrays["looked"][index] else None,
            )

    def steps(self, model: Model) -> list[Step]:
        """What the motion stage of this model says of the clip, after the lead-in."""
        return [
            step for step in map(Scorer(model, Site()).push, self.observations()) if step.motion.time_s >= 0
        ]


def record(
    clips: Sequence[Clip], definition: Mapping[str, Any], showings: int, view: Viewpoint = _AS_IT_IS
) -> list[Recording]:
    """Runs the observer over each clip and over `showings` augmented versions of it, or reads the cache."""
    paths, key = [clip.path for clip in clips], {"view": view, **definition}
    plain = cached_features(paths, partial(observing.observe_plain, definition, view), key, "Observing")
    recordings = [
        Recording(clip, arrays, [Take.of(arrays, "plain")]) for clip, arrays in zip(clips, plain, strict=True)
    ]
    if showings:
        extract = partial(observing.observe_augmented, definition, showings, view)
        key |= {"showings": showings}
        extra = cached_features(paths, extract, key, "Augmenting")
        for recording, arrays in zip(recordings, extra, strict=True):
            recording.takes.extend(
                Take(arrays[f"features{n}"], arrays[f"times_s{n}"]) for n in range(showings)
            )
    return recordings
