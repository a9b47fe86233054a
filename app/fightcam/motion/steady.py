"""Takes the camera's own movement out of a pair of frames. native/steady.h says how."""

import numpy as np

from fightcam.frames import Image
from fightcam.motion.native import backend_named, ffi, lib, owned, pixel_rows
from fightcam.motion.tiles import check_shape


class Steadier:
    def __init__(self, shape: tuple[int, int], backend: str | None = None) -> None:
        check_shape(shape)
        self._shape = shape
        self._state = owned(lib.fc_steady_new(backend_named(backend), shape[1], shape[0]), lib.fc_steady_free)
        self._aligned = np.zeros(shape, np.uint8)
        self._pointer = ffi.from_buffer("uint8_t[]", self._aligned)

    def aligned(self, before: Image, now: Image) -> Image | None:
        """`before` as the camera would have seen it from where it is `now`; None if no one movement fits.

        The next call overwrites the picture.
        """
        pictures = *pixel_rows(before, self._shape), *pixel_rows(now, self._shape)
        return self._aligned if lib.fc_steady_align(self._state, *pictures, self._pointer) else None
