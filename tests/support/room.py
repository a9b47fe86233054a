"""A still room with sensor noise, through which somebody may walk."""

import cv2
import numpy as np

from fightcam.detection.zones import WatchedArea

ROOM = cv2.resize(np.random.default_rng(0).integers(70, 190, (12, 16), np.uint8), (320, 240))
EVERYWHERE = WatchedArea({}, ())


def picture(index, walker_at=None, noise=4):
    gray = ROOM + np.random.default_rng(index).integers(0, noise + 1, ROOM.shape, np.uint8)
    if walker_at is not None:
        gray[100:160, walker_at : walker_at + 20] = 30
    return gray
