"""The network, and the two sizes at which it is run."""

from typing import Literal, NamedTuple

REPOSITORY = "microsoft/xclip-base-patch32"
EMBEDDING_WIDTH = 768 + 512
"""The mean class token, then the video embedding."""

VIDEO_WIDTH = 512
VIDEO = slice(-VIDEO_WIDTH, None)

DEFINITION = {"network": REPOSITORY, "version": 1}
"""Stored with each head. Other crops or another conversion give other embeddings, and need a new version."""

PATCH = 32
"""The network cuts each picture into squares of this many pixels."""

Choice = Literal["auto", "full", "light", "off"]


class Size(NamedTuple):
    name: str
    frames: int
    side: int

    @property
    def grid(self) -> int:
        return self.side // PATCH

    @property
    def places(self) -> range:
        """Its rows in the network's table of places: the class token's, then each patch's."""
        start = 0 if self == FULL else FULL.places.stop
        return range(start, start + 1 + self.grid**2)


FULL = Size("full", 8, 224)
LIGHT = Size("light", 4, 160)
SIZES = {size.name: size for size in (FULL, LIGHT)}
LIGHT_COST = 0.25
"""Against that of a full look."""
