"""Takes out the bands that mains lamps roll through the picture of a rolling shutter."""

import cv2
import numpy as np

from fightcam.frames import Floats, Image

_STRIP = 16  # pixels across
_BAND = 4  # pixels down
_DARK = 8.0  # gray levels; keeps the noise of black areas out of the ratios
_FAINTEST = 0.015  # mean size of the log gain
_MAX_DISAGREEMENT = 0.5  # between the strips, against that size
_UNDONE = 0.92  # the rest lets the correction die away once the flicker has stopped


def without_bands(before: Image, now: Image) -> Image | None:
    """`now` with each row as bright as in `before`; None if the rows did not change across their whole width.

    People change a few strips of a row, and a lamp changes all of them, so the median is the lamp's.
    """
    change = _log_strips(now) - _log_strips(before)
    gains = np.median(change, axis=1, keepdims=True)
    disagreement = np.median(np.abs(change - gains))
    gains -= gains.mean()  # the tiles ignore a change of the whole picture's gain
    size = np.abs(gains).mean()
    if size < _FAINTEST or disagreement > _MAX_DISAGREEMENT * size:
        return None
    rows = np.interp(np.arange(len(now)), _BAND * np.arange(len(gains)) + (_BAND - 1) / 2, gains[:, 0])
    factors = np.exp(-_UNDONE * rows).astype(np.float32)[:, None]
    return np.clip((now + np.float32(_DARK)) * factors - (_DARK - 0.5), 0, 255).astype(np.uint8)


def _log_strips(picture: Image) -> Floats:
    size = picture.shape[1] // _STRIP, picture.shape[0] // _BAND
    means = cv2.resize(picture.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.log(means + np.float32(_DARK), dtype=np.float32)
