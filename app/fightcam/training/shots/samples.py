"""Labelled clips as measured segments, cut by the same code that cuts a film."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.verifier.xclip.weights import fetch
from fightcam.errors import DataError
from fightcam.shots.descriptors import MEMBERS, NETWORK_MEMBERS, SOURCE_OF, Measurements, definition, measure
from fightcam.shots.embedding import embed
from fightcam.shots.segments import segments
from fightcam.sources.file import read_video
from fightcam.training.cache import Arrays, cached_embedding, cached_features
from fightcam.training.dataset import Clip

_LENGTHS = "lengths_s"


@dataclass(frozen=True, slots=True)
class Sample:
    """One segment, which takes its label from its clip."""

    clip: Clip
    length_s: float
    measurements: Measurements


def load_samples(clips: Sequence[Clip], members: Sequence[str] = MEMBERS) -> list[Sample]:
    """Measures every segment of the clips that is not blank."""
    samples = []
    if set(members) & set(NETWORK_MEMBERS):
        fetch()
    key = {"shots": definition(members)}
    stored = cached_features([clip.path for clip in clips], partial(_measure_clip, members), key)
    for clip, arrays in zip(clips, stored, strict=True):
        if not len(arrays[_LENGTHS]):
            raise DataError(f"{clip.path}: every frame is blank; leave this clip out")
        for index, length_s in enumerate(arrays[_LENGTHS].tolist()):
            measurements = {
                source: arrays[f"{source}_{index}"] for source in {SOURCE_OF[one] for one in members}
            }
            samples.append(Sample(clip, length_s, measurements))
    return samples


def _measure_clip(members: Sequence[str], path: Path) -> Arrays:
    arrays: Arrays = {}
    lengths_s: list[float] = []
    for segment in segments(read_video(path)):
        if not segment.blank:
            measured = measure(segment, members, partial(cached_embedding, "shots-1", embed))
            arrays |= {f"{name}_{len(lengths_s)}": value for name, value in measured.items()}
            lengths_s.append(segment.end_s - segment.start_s)
    return arrays | {_LENGTHS: np.array(lengths_s)}


def balancing_weights(samples: Sequence[Sample]) -> NDArray[np.float64]:
    """Sample weights, with a mean of 1. The labels count alike, and so do the sets that hold a label."""
    seconds: dict[tuple[bool, str], float] = defaultdict(float)
    for sample in samples:
        seconds[sample.clip.is_fight, sample.clip.set] += sample.length_s
    sets = Counter(is_fight for is_fight, _ in seconds)
    weights = np.array(
        [s.length_s / seconds[s.clip.is_fight, s.clip.set] / sets[s.clip.is_fight] for s in samples]
    )
    return weights / weights.mean()


def by_clip(samples: Sequence[Sample], scores: np.ndarray) -> dict[Clip, float]:
    """Each clip's score, which is that of its highest segment."""
    highest: dict[Clip, float] = {}
    for sample, score in zip(samples, scores.tolist(), strict=True):
        highest[sample.clip] = max(score, highest.get(sample.clip, score))
    return highest
