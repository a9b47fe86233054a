"""The motion descriptor: the camera detector's tile measures, pooled over a whole segment.

The camera's own score is not used, as it is tuned for a fixed camera and needs a full window.
"""

from collections.abc import Iterable

import numpy as np

from fightcam.frames import Floats, Frame
from fightcam.motion.native import lib
from fightcam.motion.sampler import Sampler
from fightcam.motion.tiles import tile_grids

_OF_ONE_STEP = (
    *(
        "change",
        "contrast",
        "ratio_low",
        "ratio_high",
        "ellipse",
        "explained",
        "fineness",
        "streak",
        "upright",
    ),
    *("speed", "vertical_speed", "drift_disorder", "streak_disorder"),
)
_OF_TWO_STEPS = (
    *("coherence", "persistence", "surge"),
    *("shift", "shift_disorder", "drift_acceleration", "shift_acceleration", "streak_turning"),
)
_EXTENT = ("moving", "moving_spread", "followed")
NAMES = (*_OF_ONE_STEP, *_OF_TWO_STEPS, *_EXTENT) * lib.FC_LEVELS
KINEMATIC = frozenset(_OF_ONE_STEP[-4:] + _OF_TWO_STEPS[-5:])
"""The measures of how things move. The others also depend on lens, light and codec."""

MOTION_DEFINITION = {"version": 1, "length": len(NAMES)}

_NOISE_WEIGHT = 50.0  # for each step; as motion fades to a few noisy tiles, the means fade to 0


def describe_motion(frames: Iterable[Frame]) -> Floats:
    """One value for each of NAMES. All are 0 if nothing moves, or if the segment is too short to tell."""
    sampler = Sampler()
    steps = []
    for frame in frames:
        if (measured := sampler.push(frame)) and measured.measures is not None:
            steps.append(measured.measures.copy())
            grids = tile_grids((measured.picture.shape[0], measured.picture.shape[1]))
    if not steps:
        return np.zeros(len(NAMES), np.float32)
    measures = np.ascontiguousarray(np.moveaxis(np.array(steps), -1, 0))
    levels = np.split(measures, np.cumsum([rows * columns for rows, columns in grids])[:-1], axis=-1)
    pooled = [
        _pool(level.reshape(*level.shape[:2], *grid)) for level, grid in zip(levels, grids, strict=True)
    ]
    return np.concatenate(pooled, dtype=np.float32)


def _pool(measures: Floats) -> list[float]:
    """Pools [measure, step, row, column] over steps and tiles, weighted by each tile's change energy."""
    change, texture, ratio_low, ratio_high, ellipse = measures[
        [lib.FC_CHANGE, lib.FC_TEXTURE, lib.FC_RATIO_LOW, lib.FC_RATIO_HIGH, lib.FC_ELLIPSE]
    ]
    explained, fineness, followed, coherence, persistence = measures[
        [lib.FC_EXPLAINED, lib.FC_FINENESS, lib.FC_FOLLOWED, lib.FC_COHERENCE, lib.FC_PERSISTENCE]
    ]
    drift, streak, shift = (
        measures[x] + 1j * measures[x + 1] for x in (lib.FC_DRIFT_X, lib.FC_STREAK_X, lib.FC_SHIFT_X)
    )
    moving, strength = change > 0, np.log1p(change)
    of_one_step = (
        *(strength, change / (texture + 2), ratio_low, ratio_high, ellipse, explained, fineness),
        *(abs(streak), streak.real, np.log1p(abs(drift)), np.log1p(abs(drift.imag))),
        *(np.log1p(_disorder(drift, moving)), _disorder(streak, moving)),
    )
    of_two_steps = (
        *(coherence, persistence, _jump(strength)),
        *(np.log1p(abs(shift)), np.log1p(_disorder(shift, followed > 0))),
        *(np.log1p(_jump(drift)), np.log1p(_jump(shift)), _jump(streak)),
    )
    energy, noise = change**2, _NOISE_WEIGHT * len(change)
    means = [
        float(np.vdot(values, weights) / (weights.sum() + noise))
        for group, weights in ((of_one_step, energy), (of_two_steps, energy * followed))
        for values in group
    ]
    extent = np.sqrt(moving.mean(axis=(1, 2)))
    return [*means, extent.mean(), extent.std(), followed.sum() / (moving.sum() + 1)]


def _jump(values: np.ndarray) -> Floats:
    """How much each tile's value has changed since the step before."""
    return abs(np.diff(values, axis=0, prepend=values[:1]))


def _disorder(vectors: np.ndarray, valid: np.ndarray) -> Floats:
    """The mean distance to the vectors of the first tiles below and to the right that share no pixels."""
    total, count = np.zeros((2, *vectors.shape), np.float32)
    for here, there in ((np.s_[:, :-2], np.s_[:, 2:]), (np.s_[:, :, :-2], np.s_[:, :, 2:])):
        both = valid[here] & valid[there]
        total[here] += abs(vectors[here] - vectors[there]) * both
        count[here] += both
    return total / np.maximum(count, 1)
