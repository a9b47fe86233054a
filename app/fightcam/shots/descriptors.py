"""The members of the fusion, and the vector that each one takes from a segment."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import cv2
import numpy as np

from fightcam.frames import Floats, Image
from fightcam.shots.appearance import colour_histogram, gabor_energies
from fightcam.shots.embedding import EMBEDDING_DEFINITION, embed, network_input, prompt_odds
from fightcam.shots.motion import MOTION_DEFINITION, describe_motion
from fightcam.shots.segments import KEY_FRAME_PIXELS, Segment
from fightcam.shots.sift import bags_of_words, dense_sift, harris_sift

MOTION, EMBEDDING, PROMPTS = "motion", "embedding", "prompts"
SOURCE_OF = {
    "colour": "colour",
    "texture": "texture",
    "harris_hard": "harris",
    "harris_fuzzy": "harris",
    "dense_hard": "dense",
    "dense_fuzzy": "dense",
    MOTION: MOTION,
    EMBEDDING: EMBEDDING,
    PROMPTS: EMBEDDING,
}
"""Each member's measurement. A hard and a fuzzy bag share their SIFT descriptors and their vocabulary."""

MEMBERS = tuple(SOURCE_OF)
NETWORK_MEMBERS = (EMBEDDING, PROMPTS)
PAPER_MEMBERS = MEMBERS[: MEMBERS.index(MOTION)]
SIFT_SOURCES = ("harris", "dense")

_APPEARANCE_DEFINITION = {"version": 1, "key_frame_pixels": KEY_FRAME_PIXELS}

Measurements = Mapping[str, np.ndarray]


def definition(members: Iterable[str]) -> dict[str, Any]:
    """What a model or a cache must agree with, to use these members."""
    own = {MOTION: MOTION_DEFINITION, EMBEDDING: EMBEDDING_DEFINITION}
    return {member: own.get(SOURCE_OF[member], _APPEARANCE_DEFINITION) for member in members}


def _grays(segment: Segment) -> list[Image]:
    return [np.asarray(cv2.cvtColor(key, cv2.COLOR_BGR2GRAY), np.uint8) for key in segment.key_frames]


_MEASURE: dict[str, Callable[[Segment], np.ndarray]] = {
    "colour": lambda segment: np.mean([colour_histogram(key) for key in segment.key_frames], axis=0),
    "texture": lambda segment: np.mean([gabor_energies(gray) for gray in _grays(segment)], axis=0),
    "harris": lambda segment: np.concatenate([harris_sift(gray) for gray in _grays(segment)]),
    "dense": lambda segment: np.concatenate([dense_sift(gray) for gray in _grays(segment)]),
    MOTION: lambda segment: describe_motion(segment.frames),
}


def measure(
    segment: Segment, members: Iterable[str], network: Callable[[Image], Floats] = embed
) -> Measurements:
    """Takes from a segment what these members need and what needs no training."""
    ways = _MEASURE | {EMBEDDING: lambda segment: network(network_input(segment.colour))}
    return {source: ways[source](segment) for source in {SOURCE_OF[member] for member in members}}


def describe(measurements: Measurements, vocabularies: Mapping[str, np.ndarray]) -> dict[str, Floats]:
    """Each member's descriptor. SIFT descriptors that have a vocabulary become its two bags of words."""
    described = {source: values for source, values in measurements.items() if source not in SIFT_SOURCES}
    if EMBEDDING in described:
        described[PROMPTS] = prompt_odds(described[EMBEDDING])
    for source, vocabulary in vocabularies.items():
        described[f"{source}_hard"], described[f"{source}_fuzzy"] = bags_of_words(
            measurements[source], vocabulary
        )
    return described
