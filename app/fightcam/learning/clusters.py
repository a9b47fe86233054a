"""Finds the place where alarms cluster, to suggest it as an area to ignore."""

from collections.abc import Sequence

import numpy as np

from fightcam.frames import Box

_FEWEST = 3
_REACH = 0.12
_MAX_IGNORED = 0.25


def cluster(boxes: Sequence[Box | None]) -> Box | None:
    """A box around most of these boxes, if that is a small part of the picture."""
    known = np.array([box for box in boxes if box]).reshape(-1, 4)
    if len(known) < _FEWEST:
        return None
    centres = known[:, :2] + known[:, 2:] / 2
    near = abs(centres[:, None] - centres).max(axis=2) <= _REACH
    members = known[near[near.sum(axis=1).argmax()]]
    corner, size = (
        members[:, :2].min(axis=0),
        np.ptp([members[:, :2], members[:, :2] + members[:, 2:]], axis=(0, 1)),
    )
    if len(members) < max(_FEWEST, 0.6 * len(known)) or size.prod() > _MAX_IGNORED:
        return None
    return Box(*np.round([*corner, *size], 3).tolist())


def corners_of(box: Box) -> list[list[float]]:
    right, bottom = min(round(box.x + box.width, 3), 1), min(round(box.y + box.height, 3), 1)
    return [[box.x, box.y], [right, box.y], [right, bottom], [box.x, bottom]]
