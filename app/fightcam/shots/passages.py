"""Divides a video into passages: whole shots, or pieces of a few seconds where a shot is long."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from fightcam.frames import Frame, Image
from fightcam.shots.cuts import Still, mark_cuts
from fightcam.shots.pictures import inside_bars, with_area

PASSAGE_S = 4.0
LONGEST_PASSAGE_S = 7.0
KEY_FRAME_PIXELS = 192 * 144
_KEY_FRAME_EVERY_S = 2.0
_MIN_STEP_S = 1 / 125  # bounds the frames held, whatever the timestamps say


@dataclass(frozen=True, slots=True)
class Passage:
    """What is scored. Its pictures have lost their black bars."""

    start_s: float
    end_s: float
    starts_shot: bool
    blank: bool
    frames: Sequence[Frame]
    key_frames: Sequence[Image]
    """Small BGR pictures, evenly spread."""

    colour: Sequence[Image]
    """BGR pictures, about four to the second."""


def passages(frames: Iterable[Frame]) -> Iterator[Passage]:
    """They follow each other without a gap, from the first frame to the end of the last."""
    held: list[Still] = []
    last_s = step_s = 0.0
    for still in mark_cuts(frames):
        step_s, last_s = still.time_s - last_s, still.time_s
        if held and still.starts_shot:
            yield _passage(held, still.time_s)
            held = []
        if not held or still.bgr is not None or still.time_s - held[-1].time_s >= _MIN_STEP_S:
            held.append(still)
        if still.time_s - held[0].time_s > LONGEST_PASSAGE_S:
            split = next(
                index
                for index, later in enumerate(held)
                if later.bgr is not None and later.time_s - held[0].time_s >= PASSAGE_S
            )
            yield _passage(held[:split], held[split].time_s)
            held = held[split:]
    if held:
        yield _passage(held, last_s + step_s)


def _passage(stills: Sequence[Still], end_s: float) -> Passage:
    first = stills[0]
    inside = inside_bars([still.gray for still in stills])
    coloured = {still.time_s: still.bgr for still in stills if still.bgr is not None}
    length_s = end_s - first.time_s
    count = min(math.ceil(length_s / _KEY_FRAME_EVERY_S) or 1, len(coloured))
    wanted = (first.time_s + length_s * (index + 0.5) / count for index in range(count))
    keys = [coloured[min(coloured, key=lambda time_s: abs(time_s - at_s))] for at_s in wanted]
    return Passage(
        first.time_s,
        end_s,
        first.starts_shot,
        first.blank,
        [Frame(still.gray[inside], still.time_s) for still in stills],
        [with_area(key[inside], KEY_FRAME_PIXELS) for key in keys],
        [picture[inside] for picture in coloured.values()],
    )
