"""The vision half of X-CLIP as an embedder. Only this package knows the network's shapes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fightcam.detection.verifier.embedder import Embedder, Network
from fightcam.detection.verifier.xclip import weights
from fightcam.detection.verifier.xclip.network import XClipNetwork, split
from fightcam.detection.verifier.xclip.prompts import fight_log_odds
from fightcam.detection.verifier.xclip.shapes import TOKEN_WIDTH, VIDEO_WIDTH
from fightcam.frames import Box, Floats, Frame, Image

_MODELLED_FRAME_S = 0.1
_SAME_PLACE = 0.7  # of the crop's side: a box whose centre lies further off is around other people


class XClip(Embedder):
    weights: Literal["microsoft/xclip-base-patch32, 8 bits"] = "microsoft/xclip-base-patch32, 8 bits"
    frames: Literal[4, 8] = 4
    side: Literal[224] = 224
    crop_to_box: float = Field(default=1.0, gt=0, le=10)
    """The crop is a square of this many times the box's longer side."""

    least_crop: float = Field(default=0.17, gt=0, le=1)
    """The crop's smallest side, as a share of the square root of the picture's area."""

    follows_box: bool = True
    """Whether the crop moves along with the box, at a steady speed."""

    output: Literal["tokens", "video"] = "tokens"
    """The mean and the standard deviation of the frames' class tokens, or the network's video embedding."""

    @property
    def width(self) -> int:
        return VIDEO_WIDTH if self.output == "video" else 2 * TOKEN_WIDTH

    @property
    def compared_width(self) -> int:
        """Lessons compare only the mean tokens: the deviations differ too much between like looks."""
        return min(self.width, TOKEN_WIDTH)

    @property
    def modelled_look_s(self) -> float:
        return _MODELLED_FRAME_S * self.frames

    def fetch(self) -> str:
        return str(weights.fetch().parent)

    def load(self, threads: int) -> Network:
        return XClipNetwork(threads)

    def crop(self, frames: Sequence[Frame], box: Box, boxes: Sequence[Box]) -> Image:
        size = np.array(frames[-1].gray.shape[::-1])
        side = max(self.crop_to_box * max(size * box[2:]), self.least_crop * math.sqrt(size.prod()))
        centres = _centres(box, boxes if self.follows_box else [box] * len(frames), _SAME_PLACE * side / size)
        chosen = np.linspace(0, len(frames) - 1, self.frames).round().astype(int)
        return np.array([self._square(frames[index].bgr(), centres[index], side) for index in chosen])

    def embed(self, network: Network, pictures: Image) -> Floats:
        tokens, video = split(network(pictures))
        return video if self.output == "video" else np.concatenate([tokens.mean(axis=0), tokens.std(axis=0)])

    def cues(self, embeddings: Floats) -> Mapping[str, NDArray[Any]]:
        return {"prompts": fight_log_odds(embeddings)} if self.output == "video" else {}

    def _square(self, picture: Image, centre: NDArray[Any], side: float) -> Image:
        """Crops and resizes a square. It is moved inside the picture, and cut if it is still too large."""

        def span(centre: float, limit: int) -> slice:
            length = min(math.ceil(side), limit)
            start = min(max(round(centre * limit - length / 2), 0), limit - length)
            return slice(start, start + length)

        square = picture[span(centre[1], picture.shape[0]), span(centre[0], picture.shape[1])]
        method = cv2.INTER_AREA if max(square.shape[:2]) > self.side else cv2.INTER_CUBIC
        return np.asarray(cv2.resize(square, (self.side, self.side), interpolation=method), np.uint8)


def _centres(box: Box, boxes: Sequence[Box], reach: NDArray[Any]) -> NDArray[Any]:
    """(x, y) for each frame, on the straight line that best fits those of `boxes` within reach of `box`."""
    corners, sizes = np.split(np.array([box, *boxes]), 2, axis=1)
    own, centres = np.split(corners + sizes / 2, [1])
    (near,) = np.nonzero((abs(centres - own) < reach).all(axis=1))
    if len(near) < 3 or (centres == own).all():
        return own.repeat(len(boxes), axis=0)
    speed, start = np.polyfit(near, centres[near], 1)
    return start + speed * np.arange(len(boxes))[:, None]


EMBEDDER = XClip
