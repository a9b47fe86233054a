"""Fits vocabularies and one classifier for each member, from training samples alone."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from fightcam.frames import Floats, Image
from fightcam.shots.descriptors import MOTION, NETWORK_MEMBERS, SIFT_SOURCES, SOURCE_OF, describe
from fightcam.training.shots.development import DevFolds, development
from fightcam.training.shots.linear_member import LinearMember, fit_linear
from fightcam.training.shots.motion_member import MotionMember, fit_motion
from fightcam.training.shots.neighbours import Neighbours, fit_neighbours
from fightcam.training.shots.samples import Sample

WORDS = 1000
_DESCRIPTORS_PER_WORD = 25


@dataclass(frozen=True, slots=True)
class Members:
    vocabularies: dict[str, Image]
    classifiers: dict[str, Neighbours | MotionMember | LinearMember]
    dev: DevFolds
    dev_margins: dict[str, Floats]
    """For each training sample, from a classifier that did not see its development fold."""

    def descriptors(self, samples: Sequence[Sample]) -> dict[str, Floats]:
        return _descriptors(samples, list(self.classifiers), self.vocabularies)

    def margins(self, samples: Sequence[Sample]) -> dict[str, Floats]:
        return {
            name: self.classifiers[name].margins(rows) for name, rows in self.descriptors(samples).items()
        }


def fit_members(samples: Sequence[Sample], names: Sequence[str]) -> Members:
    dev = development(samples)
    sources = {SOURCE_OF[name] for name in names}.intersection(SIFT_SOURCES)
    vocabularies = {
        source: _vocabulary([s.measurements[source] for s in samples]) for source in sorted(sources)
    }
    members = Members(vocabularies, {}, dev, {})
    for name, rows in _descriptors(samples, names, vocabularies).items():
        fit = fit_motion if name == MOTION else fit_linear if name in NETWORK_MEMBERS else fit_neighbours
        members.classifiers[name], members.dev_margins[name] = fit(rows, dev)
    return members


def _descriptors(
    samples: Sequence[Sample], names: Sequence[str], vocabularies: Mapping[str, Image]
) -> dict[str, Floats]:
    words = {source: vocabulary.astype(np.float32) for source, vocabulary in vocabularies.items()}
    described = [describe(sample.measurements, words) for sample in samples]
    return {name: np.array([each[name] for each in described]) for name in names}


def _vocabulary(descriptors: Sequence[Image]) -> Image:
    """A vocabulary of visual words: k-means over an equal draw from each segment."""
    random = np.random.default_rng(0)
    each = -(-WORDS * _DESCRIPTORS_PER_WORD // len(descriptors))
    drawn = np.concatenate([random.permutation(rows)[:each] for rows in descriptors])
    if len(drawn) <= WORDS:  # very little footage: every descriptor is a word
        return np.pad(drawn, ((0, WORDS - len(drawn)), (0, 0)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a repeated word is never used, and does no harm
        means = KMeans(WORDS, init="random", n_init=1, max_iter=8, random_state=0).fit(
            drawn.astype(np.float32)
        )
    return means.cluster_centers_.round().astype(np.uint8)
