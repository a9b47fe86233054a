"""Everything that was measured in one video or file of tracks, as a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Floats, Frame
from fightcam.phases.cuboids import CUBOID_LENGTH
from fightcam.phases.observer import PIXEL_MEASURES, GivenTracks, PeopleObserver, TrackedFrame


@dataclass(frozen=True, slots=True)
class TrackTable:
    """A row for each person and step, ordered by track and then by time."""

    tracks: NDArray[np.int64]
    times_s: NDArray[np.float64]
    boxes: Floats
    measures: Floats
    cuboids: NDArray[np.int8]
    owners: NDArray[np.intp]
    """The row that each cuboid belongs to."""

    duration_s: float

    @classmethod
    def of(cls, steps: Iterable[TrackedFrame], columns: int, duration_s: float) -> "TrackTable":
        steps = list(steps)
        counts = [len(step.tracks) for step in steps]
        tracks = np.array([track for step in steps for track in step.tracks], np.int64)
        order = np.argsort(tracks, kind="stable")
        firsts = np.cumsum([0, *counts])
        owners = [step.owners + first for step, first in zip(steps, firsts, strict=False)]
        return cls(
            tracks[order],
            np.repeat([step.time_s for step in steps], counts)[order],
            np.concatenate([np.empty((0, 4), np.float32), *(step.boxes for step in steps)])[order],
            np.concatenate([np.empty((0, columns), np.float32), *(step.measures for step in steps)])[order],
            np.concatenate([np.empty((0, CUBOID_LENGTH), np.int8), *(step.cuboids for step in steps)]),
            np.argsort(order)[np.concatenate([np.empty(0, np.intp), *owners])],
            duration_s,
        )

    def __len__(self) -> int:
        return len(self.tracks)

    def track_rows(self) -> list[slice]:
        return runs(self.tracks)


def track_people(frames: Iterable[Frame], given: GivenTracks | None = None) -> TrackTable:
    observer = PeopleObserver(given=given)
    steps, end_s = [], 0.0
    for frame in frames:
        end_s = frame.time_s
        if (step := observer.push(frame)) and step.tracks:
            steps.append(step)
    return TrackTable.of(steps, len(PIXEL_MEASURES), end_s)


def runs(*columns: NDArray[np.integer]) -> list[slice]:
    """The runs of rows over which no column changes."""
    if not len(columns[0]):
        return []
    changes = np.flatnonzero(np.any([np.diff(column) != 0 for column in columns], axis=0)) + 1
    return [slice(*ends) for ends in pairwise([0, *changes.tolist(), len(columns[0])])]
