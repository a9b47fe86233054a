"""Chooses, among the streams that a camera offers, the one to watch and the one to record."""

from collections.abc import Sequence
from typing import NamedTuple

from fightcam.detection.assessment import ANALYSIS_HZ, MIN_USABLE_HZ

_MIN_SIDE = 240


class Offer(NamedTuple):
    """One stream of a view. What the camera does not state is 0."""

    address: str
    width: int = 0
    height: int = 0
    fps: float = 0
    is_jpeg: bool = False

    @property
    def pixels(self) -> int:
        return self.width * self.height


class Choice(NamedTuple):
    source: str
    main_stream: str | None


def choose(offers: Sequence[Offer]) -> Choice:
    """The smallest stream that is good enough, or else the least bad; and the largest, if that is larger."""

    def faults(offer: Offer) -> tuple[float, ...]:
        fps, shortfall = offer.fps or ANALYSIS_HZ, max(_MIN_SIDE - min(offer.width, offer.height), 0)
        return fps < MIN_USABLE_HZ, shortfall, offer.is_jpeg, offer.pixels, fps < ANALYSIS_HZ

    watched = min(offers, key=faults)
    larger = [offer for offer in offers if offer.pixels > watched.pixels and not offer.is_jpeg]
    return Choice(watched.address, max(larger, key=lambda offer: offer.pixels).address if larger else None)
