"""The network, and the two sizes at which it is run."""

from typing import Literal, NamedTuple

REPOSITORY = "microsoft/xclip-base-patch32"
EMBEDDING_WIDTH = 768 + 512
"""The mean class token, then the video embedding."""

VIDEO_WIDTH = 512
VIDEO = slice(-VIDEO_WIDTH, None)

DEFINITION = {"network": REPOSITORY, "version": 1}
"""Stored with each head. Other crops or another conversion give other embeddings, and need a new version."""

Choice = Literal["auto", "full", "light", "off"]


class Size(NamedTuple):
    name: str
    frames: int
    side: int


FULL = Size("full", 8, 224)
LIGHT = Size("light", 4, 160)
SIZES = {size.name: size for size in (FULL, LIGHT)}
