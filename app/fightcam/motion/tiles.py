"""The tile step: local spectra of a pair of frames. native/tiles.h defines the measures."""

from typing import NamedTuple

import numpy as np

from fightcam.frames import Floats, Image
from fightcam.motion.native import backend_named, ffi, lib, owned, pixel_rows

_KEPT = ffi.NULL, 0


class Change(NamedTuple):
    moving: float
    """The share of textured tiles that changed: high when the camera moves."""

    changed: float
    """The share of all tiles that changed."""

    energy: float
    """The energy of the difference, which is near 0 for a repeated frame."""

    likeness: float
    """The correlation of the two pictures: low across a cut."""


def check_shape(shape: tuple[int, int]) -> None:
    if any(side % 16 or not 64 <= side <= 1024 for side in shape):
        raise ValueError(f"sides must be multiples of 16 from 64 to 1024, not {shape}")


def tile_grids(shape: tuple[int, int]) -> list[tuple[int, int]]:
    """Rows and columns of tiles at each level."""
    height, width = shape
    step = lib.FC_TILE_STEP
    return [((height >> level) // step - 1, (width >> level) // step - 1) for level in range(lib.FC_LEVELS)]


class TileStep:
    def __init__(self, shape: tuple[int, int], backend: str | None = None) -> None:
        check_shape(shape)
        self.shape = shape
        self._state = owned(lib.fc_tiles_new(backend_named(backend), shape[1], shape[0]), lib.fc_tiles_free)
        count = sum(rows * columns for rows, columns in tile_grids(shape))
        self._measures = np.zeros((count, lib.FC_MEASURES), np.float32)
        self._pointer = ffi.from_buffer("float[]", self._measures)
        self._now: Image | None = None

    def reset(self) -> None:
        lib.fc_tiles_reset(self._state)

    def compare(self, before: Image, now: Image) -> Change:
        """Compares two pictures cheaply. It may be repeated with another pair before `measure`.

        Like a Frame's pixels, `now` must not be written afterwards: given again, it is not read again.
        """
        old = _KEPT if before is self._now else pixel_rows(before, self.shape)
        new = _KEPT if now is self._now and now is not before else pixel_rows(now, self.shape)
        change = lib.fc_tiles_compare(self._state, *old, *new)
        self._now = now
        return Change(change.moving, change.changed, change.energy, change.likeness)

    def measure(self) -> Floats:
        """[tile, measure] for the pair compared last. The next call overwrites the array."""
        lib.fc_tiles_measure(self._state, self._pointer)
        return self._measures
