"""What boxes alone say about each person and their nearest neighbour.

Lengths are in body sizes, so that near and far people compare.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from fightcam.phases.blobs import Rect

OWN = ("speed", "acceleration", "shape_change", "upright")
PAIR = ("distance", "closing_speed", "approach", "partner_speed", "relative_speed", "overlap")

ALONE = 4.0
"""The distance at which a neighbour no longer counts."""

_SMOOTHING_S = 0.15  # boxes jitter by a pixel or two


class Body(NamedTuple):
    rect: Rect
    size: float
    velocity: complex
    """Pixels a second, as x + iy."""

    measures: tuple[float, ...]
    """In the order of `OWN`."""


class Pairing(NamedTuple):
    partner: int | None
    measures: tuple[float, ...]
    """In the order of `PAIR`."""


def move(before: Body | None, rect: Rect, elapsed_s: float) -> Body:
    size = max(rect.width, rect.height)
    upright = rect.height / (rect.width + rect.height)
    if before is None:
        return Body(rect, size, 0j, (0.0, 0.0, 0.0, upright))
    weight = elapsed_s / (elapsed_s + _SMOOTHING_S)
    size = before.size + weight * (size - before.size)
    step = complex(*rect.centre) - complex(*before.rect.centre)
    change = weight * (step / elapsed_s - before.velocity)
    velocity = before.velocity + change
    reshaping = abs(rect.width - before.rect.width) + abs(rect.height - before.rect.height)
    measures = (abs(velocity) / size, abs(change) / size / elapsed_s, reshaping / size / elapsed_s, upright)
    return Body(rect, size, velocity, measures)


def pair_up(number: int, bodies: Mapping[int, Body]) -> Pairing:
    """Measures a body against its nearest neighbour. One of a very different size counts as further off."""
    body = bodies[number]
    centre = complex(*body.rect.centre)
    distance, partner = ALONE, None
    for other_number, other in bodies.items():
        if other_number != number:
            apart = 2 * abs(complex(*other.rect.centre) - centre) / (body.size + other.size)
            apart += max(abs(math.log(other.size / body.size)) - 0.5, 0)
            if apart < distance:
                distance, partner = apart, other_number
    if partner is None:
        return Pairing(None, (ALONE, 0.0, 0.0, 0.0, 0.0, 0.0))
    other = bodies[partner]
    size = (body.size + other.size) / 2
    offset = complex(*other.rect.centre) - centre
    direction = offset / abs(offset) if offset else 0j
    relative = (body.velocity - other.velocity) / size
    closing = (relative * direction.conjugate()).real
    approach = (body.velocity * direction.conjugate()).real / size
    measures = (distance, closing, approach, abs(other.velocity) / size, abs(relative))
    return Pairing(partner, (*measures, body.rect.overlap(other.rect)))
