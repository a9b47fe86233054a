"""Phases as an annotated video, and as a timeline."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from fightcam.overwriting import SIGNATURE
from fightcam.phases.intervals import PHASES, PhaseInterval, Phases
from fightcam.phases.track_table import TrackTable
from fightcam.sources.file import read_video
from fightcam.video.writer import VideoWriter

_COLOURS = ((150, 150, 150), (230, 159, 0), (213, 40, 0), (0, 114, 178))  # RGB; distinct to the colour-blind
_HOLD_S = 0.3  # a step's boxes stay until the next step, or this long


def write_annotated(video: Path, track_table: TrackTable, phases: Phases, target: Path) -> None:
    order = np.argsort(track_table.times_s, kind="stable")
    times_s = track_table.times_s[order]
    with VideoWriter(target, sound_from=video) as writer:
        for frame in read_video(video):
            picture = frame.bgr()
            height, width = picture.shape[:2]
            scale = max(height / 720, 0.4)
            thickness = round(2 * scale)
            stop = np.searchsorted(times_s, frame.time_s, "right")
            if stop and frame.time_s - times_s[stop - 1] < _HOLD_S:
                for row in order[np.searchsorted(times_s, times_s[stop - 1]) : stop]:
                    x, y, w, h = (
                        (track_table.boxes[row] * (width, height, width, height)).astype(int).tolist()
                    )
                    colour = _COLOURS[phases[row]][::-1]
                    cv2.rectangle(picture, (x, y, w, h), colour, thickness + 1)
                    text, corner = (
                        f"{track_table.tracks[row]} {PHASES[phases[row]]}",
                        (x + 3, y + round(30 * scale)),
                    )
                    for ink, weight in (((0, 0, 0), thickness + 2), (colour, thickness)):
                        cv2.putText(
                            picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, weight, cv2.LINE_AA
                        )
            writer.write(picture, frame.time_s)


def write_timeline(intervals: Sequence[PhaseInterval], duration_s: float, title: str, target: Path) -> None:
    """Plots each track's phases over time. It needs matplotlib; the file's suffix picks the format."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator

    colours = np.array(_COLOURS) / 255
    tracks = {interval.track for interval in intervals}
    figure = Figure(figsize=(10, min(2 + 0.25 * len(tracks), 16)), layout="constrained")
    axes = figure.subplots()
    axes.barh(
        [interval.track or 0 for interval in intervals],
        [interval.end_s - interval.start_s for interval in intervals],
        left=[interval.start_s for interval in intervals],
        color=colours[[interval.phase for interval in intervals]],
    )
    axes.set(xlabel="seconds", ylabel="track", xlim=(0, duration_s))
    axes.set_title(title, parse_math=False)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.invert_yaxis()
    keys = [Patch(color=tuple(colour), label=name) for colour, name in zip(colours, PHASES, strict=True)]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(PHASES), frameon=False)
    figure.savefig(target, metadata={"Creator": SIGNATURE})
