"""Paints the privacy masks. Nothing that tells of what lies under them may be drawn afterwards."""

from collections.abc import Sequence

import cv2
import numpy as np

from fightcam.frames import Image, Polygon

_BLACK = (0, 0, 0)


def paint_masks(bgr: Image, masks: Sequence[Polygon]) -> None:
    for mask in masks:  # one at a time: filled together, their overlaps would be left clear
        corners = np.round(np.array(mask) * bgr.shape[1::-1]).astype(np.int32)
        cv2.fillPoly(bgr, [corners], _BLACK)
        cv2.polylines(bgr, [corners], True, _BLACK, thickness=2)
