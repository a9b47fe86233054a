"""Window features of the busiest regions. native/regions.h describes them."""

import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Floats
from fightcam.motion.native import backend_named, ffi, lib, owned
from fightcam.motion.tiles import check_shape, tile_grids

REGION_FEATURES = lib.FC_REGION_FEATURES
UNREST = lib.FC_UNREST
"""The feature that says how much moves."""

# Columns of a place. All but the level are fractions of the picture.
LEVEL = lib.FC_LEVEL
CENTRE = slice(lib.FC_CENTRE_X, lib.FC_CENTRE_Y + 1)
CORNERS = slice(lib.FC_LEFT, lib.FC_BOTTOM + 1)
REGION_COLUMNS = lib.FC_REGION_COLUMNS


def tile_centres(shape: tuple[int, int]) -> NDArray[np.intp]:
    """The pixel (row, column) at the centre of each tile, at all levels."""
    return np.concatenate(
        [
            (np.indices(grid).reshape(2, -1).T + 1) * (lib.FC_TILE_STEP << level)
            for level, grid in enumerate(tile_grids(shape))
        ]
    )


class RegionFinder:
    def __init__(
        self, shape: tuple[int, int], allowed: NDArray[np.bool_] | None = None, backend: str | None = None
    ) -> None:
        """`allowed` says of each pixel whether a region may be centred there."""
        check_shape(shape)
        self.shape = shape
        self._state = owned(
            lib.fc_regions_new(backend_named(backend), shape[1], shape[0]), lib.fc_regions_free
        )
        centres = tile_centres(shape)
        self._measures_shape = len(centres), lib.FC_MEASURES
        self._allowed = ffi.NULL if allowed is None else ffi.from_buffer("uint8_t[]", allowed[*centres.T])
        self._features = np.zeros((lib.FC_MAX_REGIONS, REGION_FEATURES), np.float32)
        self._regions = np.zeros((lib.FC_MAX_REGIONS, REGION_COLUMNS), np.float32)
        self._outputs = [ffi.from_buffer("float[]", array) for array in (self._features, self._regions)]

    def reset(self) -> None:
        lib.fc_regions_reset(self._state)

    def push(self, measures: Floats, step_s: float) -> tuple[Floats, Floats]:
        """The features of each region, and its level, centre and box. The next call overwrites both."""
        if measures.shape != self._measures_shape or measures.dtype != np.float32:
            raise ValueError(f"expected float32 measures of shape {self._measures_shape}")
        lib.fc_regions_push(self._state, ffi.from_buffer("float[]", measures), step_s)
        count = lib.fc_regions_find(self._state, self._allowed, *self._outputs)
        return self._features[:count], self._regions[:count]

    def heat(self) -> Floats:
        heat = np.empty(tile_grids(self.shape)[0], np.float32)
        lib.fc_regions_heat(self._state, ffi.from_buffer("float[]", heat))
        return heat
