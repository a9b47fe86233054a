"""Times several rows of work on the same frames, in turns, so that a busy or hot machine slows all alike."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Frame

FrameFunction = Callable[[Frame], object]
"""A function that is timed on each frame. If it returns None, the frame was skipped and is not counted."""

Workload = Callable[[], FrameFunction]
"""Makes a fresh frame function for each clip."""

Times = NDArray[np.float64]
"""Microseconds of CPU time, by round and frame; NaN for a frame that was skipped."""


def time_rows(
    rows: Mapping[str, Workload], clips: Iterable[Sequence[Frame]], rounds: int
) -> dict[str, Times]:
    cv2.setNumThreads(1)
    times: dict[str, list[list[float]]] = {name: [[] for _ in range(rounds)] for name in rows}
    for clip in clips:
        for turn in range(rounds):
            for name, start in rows.items():
                times[name][turn] += _time_step(start(), clip)
    return {name: np.array(values) for name, values in times.items()}


def _time_step(step: FrameFunction, clip: Sequence[Frame]) -> Iterable[float]:
    step(clip[0])  # the first frame allocates, which a running camera does not do
    for frame in clip[1:]:
        started = time.thread_time_ns()
        result = step(frame)
        spent = time.thread_time_ns() - started
        yield np.nan if result is None else spent / 1000


def round_means(times: Times) -> NDArray[np.float64]:
    return np.nanmean(times, axis=1)
