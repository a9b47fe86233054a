"""The one way from a frame to a picture that may be shown, stored or sent."""

from collections.abc import Sequence

import cv2
import numpy as np

from fightcam.frames import Frame, Image, Polygon
from fightcam.video.masks import paint_masks

_SNAPSHOT_SIDE = 1280
_TILE_SIDE = 480


def masked_picture(frame: Frame, masks: Sequence[Polygon], max_side: int | None = None) -> Image:
    """A new BGR picture. It is masked before it shrinks, so that nothing bleeds out from under a mask."""
    picture = frame.bgr()
    height, width = picture.shape[:2]
    paint_masks(picture, masks)
    if max_side is None or max(width, height) <= max_side:
        return picture
    scale = max_side / max(width, height)
    size = (max(2, round(width * scale)), max(2, round(height * scale)))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def to_jpeg(picture: Image, quality: int = 80) -> bytes:
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def snapshot(frame: Frame, masks: Sequence[Polygon]) -> bytes:
    return to_jpeg(masked_picture(frame, masks, _SNAPSHOT_SIDE))


def masked_again(jpeg: bytes, masks: Sequence[Polygon], degrees: int = 0) -> bytes | None:
    """An older snapshot under today's masks too, turned clockwise first; None if it is damaged."""
    if not jpeg or (decoded := cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)) is None:
        return None
    picture = np.rot90(np.asarray(decoded, np.uint8), -degrees // 90)
    return snapshot(Frame(picture[..., 0], 0.0, picture.copy), masks)


def contact_picture(frames: Sequence[Frame], masks: Sequence[Polygon]) -> bytes:
    """Four of the frames, two by two."""
    chosen = (frames[round(index)] for index in np.linspace(0, len(frames) - 1, 4))
    tiles = [masked_picture(frame, masks, _TILE_SIDE) for frame in chosen]
    return to_jpeg(np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]))


def contact_masked_again(jpeg: bytes, masks: Sequence[Polygon], degrees: int) -> bytes:
    picture = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)
    tiles = (np.rot90(tile, -degrees // 90) for half in np.vsplit(picture, 2) for tile in np.hsplit(half, 2))
    return contact_picture([Frame(tile[..., 0], 0.0, tile.copy) for tile in tiles], masks)
