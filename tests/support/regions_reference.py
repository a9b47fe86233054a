"""Region features in plain NumPy and double precision: the definition that every back end is held to.

A vector in the picture is a complex number here: real to the right, imaginary down.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fightcam.motion.native import lib
from fightcam.motion.tiles import tile_grids

Grid = np.ndarray
"""One number, real or complex, for each tile of a level."""

LONG_S, SHORT_S, HABIT_S = 1.2, 0.4, 0.5
FORGOTTEN, LEAST_UNREST = 1e-3, 0.015
CORE, SURROUNDINGS, APART, MAX_TRIES = 1, 3, 2, 24
REGIONS_AT_LEVEL = (6, 4, 2)
DIRECTIONS = ("heading", "course", "axis")


def squash(value: Grid, half: Grid | float) -> Grid:
    return value / (value + half + 1e-12)


def heading(motion: Grid, slow: float) -> Grid:
    """A unit vector, shrinking to nothing for a motion much slower than `slow`."""
    return motion / (abs(motion) + slow)


def dot(a: Grid, b: Grid) -> Grid:
    return (a * b.conj()).real


def offsets(radius: int) -> np.ndarray:
    steps = np.arange(-radius, radius + 1)
    return steps + 1j * steps[:, None]


def square(y: int, x: int, radius: int) -> tuple[slice, slice]:
    return slice(max(y - radius, 0), y + radius + 1), slice(max(x - radius, 0), x + radius + 1)


def neighbours(grid: Grid, radius: int = 1) -> np.ndarray:
    """[row, column, j, i], with zeros outside the picture."""
    return sliding_window_view(np.pad(grid, radius), offsets(radius).shape)


@dataclass(frozen=True)
class Motion:
    change: Grid
    drift: Grid
    shift: Grid

    @property
    def weight(self) -> Grid:
        return squash(self.change**2, 3**2)

    def over_body(self, values: np.ndarray) -> Grid:
        """The weighted mean of `values[row, column, j, i]` over each tile and its eight neighbours."""
        weights = neighbours(self.weight)
        return np.sum(weights * values, axis=(2, 3)) / (weights.sum(axis=(2, 3)) + 1e-6)


def cues(m: np.ndarray, now: Motion, before: Motion, habit: Grid) -> dict[str, Grid]:
    """From the measures m[measure, row, column], in the order of the features."""
    followed, least = m[lib.FC_FOLLOWED], m[lib.FC_AWAY_LEAST]
    step, near, far = m[lib.FC_AWAY_STEP] + 0.5, m[lib.FC_AWAY_NEAR], m[lib.FC_AWAY_FAR]
    ahead = heading(now.drift, 0.1)
    drifts, shifts = neighbours(now.drift), neighbours(now.shift)
    body, body_before = now.over_body(drifts), before.over_body(neighbours(before.drift))
    spread = now.over_body((drifts - now.drift[..., None, None]) * offsets(1).conj())
    return {
        "weight": np.ones_like(followed),
        "relative_change": squash(now.change, m[lib.FC_TEXTURE]),
        "ratio_low": m[lib.FC_RATIO_LOW],
        "ratio_high": m[lib.FC_RATIO_HIGH],
        "ellipse": m[lib.FC_ELLIPSE],
        "explained": m[lib.FC_EXPLAINED],
        "streak": np.hypot(m[lib.FC_STREAK_X], m[lib.FC_STREAK_Y]),
        "followed": followed,
        "coherence": m[lib.FC_COHERENCE],
        "persistence": m[lib.FC_PERSISTENCE],
        "shift": squash(abs(now.shift), 3),
        "shift_vertical": squash(abs(now.shift.imag), 3),
        "drift": squash(abs(now.drift), 1),
        "drift_vertical": squash(abs(now.drift.imag), 1),
        "acceleration": followed * squash(abs(now.drift - before.drift), 1),
        "heading_kept": dot(ahead, heading(before.drift, 0.1)),
        "drift_discord": 1 - abs(body) / (now.over_body(abs(drifts)) + 0.05),
        "shift_discord": 1 - abs(now.over_body(shifts)) / (now.over_body(abs(shifts)) + 0.2),
        "habit_kept": dot(ahead, habit),
        "burst": followed * abs(now.change - before.change) / (now.change + before.change + 1e-12),
        "crowding": neighbours(now.weight).mean(axis=(2, 3)),
        "body_acceleration": squash(abs(body - body_before), 0.5),
        "body_heading_kept": dot(heading(body, 0.1), heading(body_before, 0.1)),
        "divergence": squash(abs(spread.real), 0.3),
        "curl": squash(abs(spread.imag), 0.3),
        "shift_agrees": dot(ahead, heading(now.shift, 0.3)),
        "away_near": squash(near, step),
        "away_far": squash(far, step),
        "away_least": squash(least, step),
        "no_return_near": least / (near + 0.5),
        "no_return_far": least / (far + 0.5),
        "novelty": squash(least, m[lib.FC_TEXTURE] + 1e-3),
        "unrest": followed * (1 - m[lib.FC_COHERENCE]),
        "axis_cos": (ahead**2).real,
        "heading_y": ahead.imag,
        "heading": ahead,
        "course": heading(now.shift, 1),
        "axis": ahead**2,
    }


def pool(means: dict[str, Grid], y: int, x: int, radius: int) -> list[float]:
    """The mean of each cue over a neighbourhood, weighted by motion and by nearness to the centre."""
    rows, columns = np.indices(means["weight"].shape)[:, *square(y, x, radius)]
    near = (1 - abs(rows - y) / (radius + 1.5)) * (1 - abs(columns - x) / (radius + 1.5))
    around = {name: grid[square(y, x, radius)] for name, grid in means.items()}
    weight = around.pop("weight")
    directions = [around.pop(name) for name in DIRECTIONS]
    sums = [np.sum(near * values) for values in around.values()]
    for vectors in directions:
        sums += [np.sum(near * abs(vectors)), abs(np.sum(near * vectors))]
    sums.append(np.sum(near * weight**2))
    total = np.sum(near * weight)
    return [np.sqrt(total / near.sum()), *np.divide(sums, total + 0.01 * near.sum())]


class Level:
    def __init__(self, grid: tuple[int, int]) -> None:
        still = np.zeros(grid)
        self.motion, self.habit = Motion(still, still, still), still
        self.long = {"weight": still}
        self.short: dict[str, Grid] = {}

    def push(self, m: np.ndarray, step_s: float) -> None:
        drift, shift = (m[x] + 1j * m[x + 1] for x in (lib.FC_DRIFT_X, lib.FC_SHIFT_X))
        now = Motion(m[lib.FC_CHANGE], drift * 0.1 / step_s, shift * 0.1 / step_s)
        live = self.long["weight"] >= FORGOTTEN
        keep_habit = np.exp(-step_s / HABIT_S)
        habit = self.habit * keep_habit * live
        for name, cue in cues(m, now, self.motion, habit).items():
            for means, length_s in ((self.long, LONG_S), (self.short, SHORT_S)):
                keep = np.exp(-step_s / length_s)
                means[name] = keep * live * means.get(name, 0) + (1 - keep) * now.weight * cue
        self.motion, self.habit = now, habit + (1 - keep_habit) * now.weight * heading(now.drift, 0.1)

    def peaks(self) -> Iterator[tuple[int, int, float]]:
        """Row, column and unrest of the busiest tiles that are far enough apart."""
        tent = np.array([0.7, 1, 0.7]) / 2.4
        unrest = neighbours(self.long["unrest"]) @ tent @ tent
        for _ in range(MAX_TRIES):
            y, x = divmod(int(unrest.argmax()), unrest.shape[1])
            if unrest[y, x] <= LEAST_UNREST:
                return
            yield y, x, unrest[y, x]
            unrest[square(y, x, APART)] = 0


class ReferenceRegionFinder:
    """Used like Regions, except that `allowed` holds one value for each tile."""

    def __init__(self, shape: tuple[int, int], allowed: NDArray[np.bool_] | None = None) -> None:
        self._shape, self._allowed = shape, allowed
        self._levels = [Level(grid) for grid in tile_grids(shape)]

    def push(self, measures: np.ndarray, step_s: float) -> tuple[np.ndarray, np.ndarray]:
        rows, first = [], 0
        for index, (level, grid) in enumerate(zip(self._levels, tile_grids(self._shape), strict=True)):
            tiles = first + np.arange(grid[0] * grid[1]).reshape(grid)
            first += tiles.size
            level.push(measures.T[:, tiles].astype(float), step_s)
            peaks = (
                peak for peak in level.peaks() if self._allowed is None or self._allowed[tiles[peak[:2]]]
            )
            rows += [self._describe(index, *peak) for peak in islice(peaks, REGIONS_AT_LEVEL[index])]
        table = np.reshape(rows, (-1, lib.FC_REGION_FEATURES + lib.FC_REGION_COLUMNS))
        return table[:, : lib.FC_REGION_FEATURES], table[:, lib.FC_REGION_FEATURES :]

    def heat(self) -> Grid:
        return np.clip(2 * self._levels[0].short["unrest"], 0, 1)

    def _describe(self, index: int, y: int, x: int, unrest: float) -> np.ndarray:
        level = self._levels[index]
        pooled = (
            pool(level.long, y, x, CORE),
            pool(level.long, y, x, SURROUNDINGS),
            pool(level.short, y, x, CORE),
        )
        weights = neighbours(level.short["weight"], SURROUNDINGS)[y, x].ravel()
        weights = weights / (weights.sum() + 1e-6)
        steps = np.array([offsets(SURROUNDINGS).real.ravel(), offsets(SURROUNDINGS).imag.ravel()])
        middle = steps @ weights
        covariance = steps * weights @ steps.T - np.outer(middle, middle)
        size = np.sqrt(covariance.diagonal().clip(0))
        shape = [index, *size, abs(covariance[0, 1]), np.hypot(*middle), np.sqrt(unrest)]

        centre, half = np.array([x + 1, y + 1]), 1.6 * size + 0.5
        tile_step = (lib.FC_TILE_STEP << index) / np.array(self._shape[::-1])
        corners = np.array([centre, centre + middle - half, centre + middle + half]) * tile_step
        return np.concatenate([*pooled, shape, [index], corners.clip(0, 1).ravel()])
