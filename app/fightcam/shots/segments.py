"""Divides a video into segments: whole shots, or pieces of a few seconds where a shot is long."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from fightcam.frames import Frame, Image
from fightcam.shots.cuts import SmallFrame, mark_cuts
from fightcam.shots.pictures import inside_bars, with_area

SEGMENT_S = 4.0
MAX_SEGMENT_S = 7.0
KEY_FRAME_PIXELS = 192 * 144
_KEY_FRAME_EVERY_S = 2.0
_MIN_STEP_S = 1 / 125  # bounds the frames held, whatever the timestamps say


@dataclass(frozen=True, slots=True)
class Segment:
    """A short shot or a piece of a long one, which is scored as a whole. Black bars are cropped off."""

    start_s: float
    end_s: float
    starts_shot: bool
    blank: bool
    frames: Sequence[Frame]
    key_frames: Sequence[Image]
    """Small BGR pictures, evenly spread."""

    colour: Sequence[Image]
    """BGR pictures, about four to the second."""


def segments(frames: Iterable[Frame]) -> Iterator[Segment]:
    """A video's segments. They follow each other without a gap, from its first frame to its end."""
    held: list[SmallFrame] = []
    last_s = step_s = 0.0
    for small_frame in mark_cuts(frames):
        step_s, last_s = small_frame.time_s - last_s, small_frame.time_s
        if held and small_frame.starts_shot:
            yield _segment(held, small_frame.time_s)
            held = []
        if not held or small_frame.bgr is not None or small_frame.time_s - held[-1].time_s >= _MIN_STEP_S:
            held.append(small_frame)
        if small_frame.time_s - held[0].time_s > MAX_SEGMENT_S:
            split = next(
                index
                for index, later in enumerate(held)
                if later.bgr is not None and later.time_s - held[0].time_s >= SEGMENT_S
            )
            yield _segment(held[:split], held[split].time_s)
            held = held[split:]
    if held:
        yield _segment(held, last_s + step_s)


def _segment(small_frames: Sequence[SmallFrame], end_s: float) -> Segment:
    first = small_frames[0]
    inside = inside_bars([small_frame.gray for small_frame in small_frames])
    coloured = {
        small_frame.time_s: small_frame.bgr for small_frame in small_frames if small_frame.bgr is not None
    }
    length_s = end_s - first.time_s
    count = min(math.ceil(length_s / _KEY_FRAME_EVERY_S) or 1, len(coloured))
    wanted = (first.time_s + length_s * (index + 0.5) / count for index in range(count))
    keys = [coloured[min(coloured, key=lambda time_s: abs(time_s - at_s))] for at_s in wanted]
    return Segment(
        first.time_s,
        end_s,
        first.starts_shot,
        first.blank,
        [Frame(small_frame.gray[inside], small_frame.time_s) for small_frame in small_frames],
        [with_area(key[inside], KEY_FRAME_PIXELS) for key in keys],
        [picture[inside] for picture in coloured.values()],
    )
