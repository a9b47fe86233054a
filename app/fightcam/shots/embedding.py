"""The video network's view of a segment: its busiest two seconds, cut to where things move."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from fightcam.detection.verifier.xclip.network import XClipNetwork, split
from fightcam.detection.verifier.xclip.prompts import fight_log_odds
from fightcam.detection.verifier.xclip.shapes import MAX_FRAMES, REPOSITORY, SIDE, VIDEO_WIDTH
from fightcam.detection.verifier.xclip.weights import fetch
from fightcam.frames import Floats, Image

EMBEDDING_DEFINITION = {"version": 1, "network": {"network": REPOSITORY, "version": 1}}

_GRID = (48, 64)
_NOISE_LEVELS = 6
_SPREADS = 4.5
_MIN_SIDE = 0.45  # of the picture's shorter side


@cache
def _network() -> XClipNetwork:
    fetch()
    return XClipNetwork()


def embed(pictures: Image) -> Floats:
    """The mean class token, then the video embedding."""
    tokens, video = split(_network()(pictures))
    return np.concatenate([tokens.mean(axis=0), video])


def prompt_odds(embedding: Floats) -> Floats:
    """One number: the log odds that a text about fights describes the segment best."""
    return fight_log_odds(embedding[None, -VIDEO_WIDTH:]).astype(np.float32)


def network_input(colour: Sequence[Image]) -> Image:
    """The network's input, BGR [frames, side, side, 3], from pictures a quarter of a second apart."""
    small = np.array(
        [cv2.resize(one, _GRID[::-1], interpolation=cv2.INTER_AREA)[..., 1] for one in colour], np.float32
    )
    changes = np.maximum(abs(np.diff(small, axis=0)) - _NOISE_LEVELS, 0)
    steps = min(MAX_FRAMES - 1, len(changes))
    first = int(np.convolve(changes.sum(axis=(1, 2)), np.ones(steps), "valid").argmax()) if steps else 0
    crop = _around(changes[first : first + steps].sum(axis=0), *colour[0].shape[:2])
    chosen = (colour[first + round(index)] for index in np.linspace(0, steps, MAX_FRAMES))
    return np.array(
        [cv2.resize(one[crop], (SIDE,) * 2, interpolation=cv2.INTER_AREA) for one in chosen], np.uint8
    )


def _around(change: np.ndarray, height: int, width: int) -> tuple[slice, slice]:
    weights = change**2 + 1e-6
    centres, spreads = [], []
    for profile, length in ((weights.sum(axis=1), height), (weights.sum(axis=0), width)):
        places = (np.arange(len(profile)) + 0.5) * length / len(profile)
        centres.append(np.average(places, weights=profile))
        spreads.append(np.average((places - centres[-1]) ** 2, weights=profile) ** 0.5)
    side = max(_SPREADS * max(spreads), _MIN_SIDE * min(height, width))

    def span(centre: float, limit: int) -> slice:
        length = min(round(side), limit)
        start = min(max(round(centre - length / 2), 0), limit - length)
        return slice(start, start + length)

    return span(centres[0], height), span(centres[1], width)
