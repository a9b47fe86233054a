"""The one way from a frame to a picture that may be shown, stored or sent."""

from collections.abc import Sequence

import cv2
import numpy as np

from fightcam.frames import Frame, Image, Polygon

_SNAPSHOT_SIDE = 1280
_BLACK = (0, 0, 0)


def masked_picture(frame: Frame, masks: Sequence[Polygon], max_side: int | None = None) -> Image:
    """A new BGR picture. It is masked before it shrinks, so that nothing bleeds out from under a mask."""
    picture = frame.bgr()
    height, width = picture.shape[:2]
    for mask in masks:  # one at a time: filled together, their overlaps would be left clear
        corners = np.round(np.array(mask) * (width, height)).astype(np.int32)
        cv2.fillPoly(picture, [corners], _BLACK)
        cv2.polylines(picture, [corners], True, _BLACK, thickness=2)
    if max_side is None or max(width, height) <= max_side:
        return picture
    scale = max_side / max(width, height)
    size = (max(2, round(width * scale)), max(2, round(height * scale)))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def to_jpeg(picture: Image, quality: int = 80) -> bytes:
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def snapshot(frame: Frame, masks: Sequence[Polygon]) -> bytes:
    return to_jpeg(masked_picture(frame, masks, _SNAPSHOT_SIDE))
