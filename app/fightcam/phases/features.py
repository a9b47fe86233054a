"""Summarises one person's measurements over a window or a whole sequence."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Floats
from fightcam.phases.cuboids import nearest_words
from fightcam.phases.track_table import TrackTable

Indices = NDArray[np.intp]

_SLACK_S = 0.02  # keeps a step on the window's edge from falling in or out by rounding
_RECENT_STEPS = 3


@dataclass(frozen=True, slots=True)
class Window:
    before_s: float
    after_s: float = 0.0

    def first_of(self, times_s: Sequence[float], now: float) -> int:
        """The first of one track's steps that lies in the window."""
        return bisect_left(times_s, now - self.before_s - _SLACK_S)

    def ranges(self, times_s: NDArray[np.float64], tracks: Sequence[slice]) -> tuple[Indices, Indices]:
        """For each row, the first row of its window and the one after the last."""
        starts, stops = np.empty((2, len(times_s)), np.intp)
        for rows in tracks:
            times = times_s[rows]
            starts[rows] = rows.start + np.searchsorted(times, times - self.before_s - _SLACK_S)
            stops[rows] = rows.start + np.searchsorted(times, times + self.after_s + _SLACK_S)
        return starts, stops


def feature_names(measures: Sequence[str], words: int) -> list[str]:
    names = [
        f"{name}_{summary}" for summary in ("mean", "sd", "max", "min", "now") for name in _kept(measures)
    ]
    names += ["distance_moved", *(["response_pooled_sd"] if words else [])]
    return names + [f"word_{word}" for word in range(words)]


def word_counts(cuboids: NDArray[np.int8], owners: Indices, rows: int, dictionary: Floats) -> Floats:
    """For each row, how many of its cuboids are nearest to each word."""
    words = len(dictionary)
    if not (words and len(cuboids)):
        return np.zeros((rows, words), np.float32)
    cells = owners * words + nearest_words(cuboids, dictionary)
    return np.bincount(cells, minlength=rows * words).reshape(rows, words).astype(np.float32)


def summarise(measures: Floats, counts: Floats, starts: Indices, stops: Indices, nows: Indices) -> Floats:
    """A row of `feature_names` for each range of rows. `nows` holds the row that each one is about.

    Sums are divided by the range's length, so that no feature tells how long a clip is.
    """
    columns, words = measures.shape[1], counts.shape[1]
    kept = np.s_[:, 2 : columns - bool(words)]
    # reduceat also reduces the gaps between ranges, and needs a row to follow the last range.
    table = np.concatenate([measures, counts], axis=1, dtype=np.float64)
    table = np.concatenate([table, table[-1:]])
    edges = np.stack([starts, stops], axis=1).ravel()
    lengths = (stops - starts)[:, None]
    values = table[kept]

    means = np.add.reduceat(table, edges)[::2] / lengths
    squares = np.add.reduceat(values * values, edges)[::2] / lengths
    recent = np.maximum(nows[:, None] - np.arange(_RECENT_STEPS), starts[:, None])
    parts = [
        means[kept],
        np.sqrt(np.maximum(squares - means[kept] ** 2, 0)),
        np.maximum.reduceat(values, edges)[::2],
        np.minimum.reduceat(values, edges)[::2],
        values[recent].sum(axis=1) / _RECENT_STEPS,
        np.hypot(means[:, :1], means[:, 1:2]),
    ]
    if words:
        response, squared, histogram = np.split(means[:, columns - 2 :], [1, 2], axis=1)
        parts.append(np.sqrt(np.maximum(squared - response**2, 0)))
        parts.append(histogram / np.maximum(histogram.sum(axis=1, keepdims=True), 1e-9))
    return np.concatenate(parts, axis=1, dtype=np.float32)


def window_features(track_table: TrackTable, dictionary: Floats, window: Window, rows: Indices) -> Floats:
    starts, stops = window.ranges(track_table.times_s, track_table.track_rows())
    counts = word_counts(track_table.cuboids, track_table.owners, len(track_table), dictionary)
    return summarise(track_table.measures, counts, starts[rows], stops[rows], rows)


def sequence_features(track_table: TrackTable, dictionary: Floats, sequences: Sequence[slice]) -> Floats:
    starts, stops = np.array([(rows.start, rows.stop) for rows in sequences]).T
    counts = word_counts(track_table.cuboids, track_table.owners, len(track_table), dictionary)
    return summarise(track_table.measures, counts, starts, stops, stops - 1)


def _kept(measures: Sequence[str]) -> list[str]:
    """The measures that are summarised. The other three only give the distance and a deviation."""
    return [name for name in measures if name not in ("vx", "vy", "response_squared")]
