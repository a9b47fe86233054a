"""Phases as stretches of time: what the classifier reports, and what annotations say."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Box
from fightcam.phases.observer import STEP_S
from fightcam.phases.recording import TrackTable, runs

PHASES = ("normal", "pre_fight", "fight", "post_fight")
NORMAL, PRE_FIGHT, FIGHT, POST_FIGHT = range(len(PHASES))

Phases = NDArray[np.intp]
"""Indices into `PHASES`."""

_LAST_FRAME_S = 0.02  # a recording's duration ends where its last frame begins
TIME_SLACK_S = 1e-3  # containers and CSV files round their times


@dataclass(frozen=True, slots=True)
class Stretch:
    track: int | None
    """None in an annotation that does not say who takes part."""

    phase: int
    start_s: float
    end_s: float
    box: Box | None = None
    """Set in annotations that bring their own tracks."""


class AnnotatedTracks:
    """Stretches with boxes, in place of the tracker. Called with a time, it gives everybody's box."""

    def __init__(self, stretches: Iterable[Stretch]) -> None:
        self._tracks: dict[int, list[Stretch]] = defaultdict(list)
        for stretch in sorted(stretches, key=lambda stretch: stretch.start_s):
            if stretch.track is not None:
                self._tracks[stretch.track].append(stretch)

    def at(self, track: int, time_s: float) -> Stretch | None:
        time_s += TIME_SLACK_S
        stretches = self._tracks.get(track, [])
        index = bisect_right(stretches, time_s, key=lambda stretch: stretch.start_s) - 1
        return stretches[index] if index >= 0 and time_s < stretches[index].end_s else None

    def __call__(self, time_s: float) -> dict[int, Box]:
        found = ((track, self.at(track, time_s)) for track in self._tracks)
        return {track: stretch.box for track, stretch in found if stretch and stretch.box}


def find_stretches(recording: TrackTable, phases: Phases) -> list[Stretch]:
    """In order of track and time. Within a track, each stretch ends where the next begins."""
    stretches = []
    for rows in runs(recording.tracks, phases):
        track = int(recording.tracks[rows.start])
        goes_on = rows.stop < len(recording) and recording.tracks[rows.stop] == track
        last_s = min(recording.times_s[rows.stop - 1] + STEP_S, recording.duration_s + _LAST_FRAME_S)
        start_s, end_s = recording.times_s[rows.start], recording.times_s[rows.stop] if goes_on else last_s
        stretches.append(
            Stretch(track, int(phases[rows.start]), round(float(start_s), 2), round(float(end_s), 2))
        )
    return stretches


def first_start_s(stretches: Sequence[Stretch], phase: int) -> float:
    return min((stretch.start_s for stretch in stretches if stretch.phase == phase), default=math.inf)
