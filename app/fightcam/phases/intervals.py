"""Phases as intervals of time: what the classifier reports, and what annotations say."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Box
from fightcam.phases.observer import STEP_S
from fightcam.phases.track_table import TrackTable, runs

PHASES = ("normal", "pre_fight", "fight", "post_fight")
NORMAL, PRE_FIGHT, FIGHT, POST_FIGHT = range(len(PHASES))

Phases = NDArray[np.intp]
"""Indices into `PHASES`."""

_LAST_FRAME_S = 0.02  # a recording's duration ends where its last frame begins
TIME_SLACK_S = 1e-3  # containers and CSV files round their times


@dataclass(frozen=True, slots=True)
class PhaseInterval:
    track: int | None
    """The person's track; None in an annotation that does not say who takes part."""

    phase: int
    start_s: float
    end_s: float
    box: Box | None = None
    """Set in annotations that bring their own tracks."""


class AnnotatedTracks:
    """Annotated boxes, in place of the tracker. Called with a time, it gives everybody's box."""

    def __init__(self, intervals: Iterable[PhaseInterval]) -> None:
        self._tracks: dict[int, list[PhaseInterval]] = defaultdict(list)
        for interval in sorted(intervals, key=lambda interval: interval.start_s):
            if interval.track is not None:
                self._tracks[interval.track].append(interval)

    def at(self, track: int, time_s: float) -> PhaseInterval | None:
        time_s += TIME_SLACK_S
        intervals = self._tracks.get(track, [])
        index = bisect_right(intervals, time_s, key=lambda interval: interval.start_s) - 1
        return intervals[index] if index >= 0 and time_s < intervals[index].end_s else None

    def __call__(self, time_s: float) -> dict[int, Box]:
        found = ((track, self.at(track, time_s)) for track in self._tracks)
        return {track: interval.box for track, interval in found if interval and interval.box}


def find_intervals(track_table: TrackTable, phases: Phases) -> list[PhaseInterval]:
    """Each track's runs of one phase, in order. Within a track, each ends where the next begins."""
    intervals = []
    for rows in runs(track_table.tracks, phases):
        track = int(track_table.tracks[rows.start])
        goes_on = rows.stop < len(track_table) and track_table.tracks[rows.stop] == track
        last_s = min(track_table.times_s[rows.stop - 1] + STEP_S, track_table.duration_s + _LAST_FRAME_S)
        start_s, end_s = (
            track_table.times_s[rows.start],
            track_table.times_s[rows.stop] if goes_on else last_s,
        )
        intervals.append(
            PhaseInterval(track, int(phases[rows.start]), round(float(start_s), 2), round(float(end_s), 2))
        )
    return intervals


def first_start_s(intervals: Sequence[PhaseInterval], phase: int) -> float:
    return min((interval.start_s for interval in intervals if interval.phase == phase), default=math.inf)
