"""The second stage: a frozen image network that describes a crop around one region."""

import threading
from functools import cache

import cv2
import numpy as np

from fightcam.detection.model import Model, load_model, shipped_model_path
from fightcam.frames import Floats, Image
from fightcam.motion.regions import CENTRE, LEVEL

SIDE = 96
WIDTH = 576
DEFINITION = {"network": "mobilenetv3_small_100.lamb_in1k", "side": SIDE, "version": 1}

_HALF_CROP = (32, 64, 104)  # pixels of the analysis picture, by level
_IN_USE = threading.Lock()


@cache
def load_appearance_model() -> Model:
    """Loads the MobileNet once for all cameras, as it takes 6 MB. Run it only through `describe_square`."""
    return load_model(shipped_model_path("appearance"), "appearance")


def describe(network: Model, picture: Image, region: Floats) -> Floats:
    """A region's appearance as WIDTH numbers, independent of its brightness and contrast."""
    height, width = picture.shape
    half = min(_HALF_CROP[int(region[LEVEL])], height // 2, width // 2)
    x, y = region[CENTRE]
    left = min(max(round(x * width) - half, 0), width - 2 * half)
    top = min(max(round(y * height) - half, 0), height - 2 * half)
    return describe_square(network, picture[top : top + 2 * half, left : left + 2 * half])


def describe_square(network: Model, square: Image) -> Floats:
    """A square picture's appearance, as `describe` gives a region's."""
    crop = cv2.resize(square, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR_EXACT).astype(np.float32)
    with _IN_USE:
        return network.predict(((crop - crop.mean()) / (crop.std() + 8)).reshape(1, -1))[0]
