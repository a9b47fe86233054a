"""The compiled kernels, and the choice among their builds. Every call into `lib` releases the GIL."""

from itertools import count, takewhile
from typing import Any

import numpy as np

from fightcam.errors import FightcamError
from fightcam.frames import Image
from fightcam.motion._native import ffi, lib

__all__ = ["BACKENDS", "backend_named", "ffi", "lib", "owned", "pixel_rows"]

Pointer = Any

_BY_NAME = {
    ffi.string(lib.fc_backend_name(backend)).decode(): backend
    for backend in takewhile(bool, map(lib.fc_backend_at, count()))
}
BACKENDS: tuple[str, ...] = tuple(_BY_NAME)
"""The back ends that this processor runs, fastest first."""


def backend_named(name: str | None = None) -> Pointer:
    """The `fc_backend` of that name, or the fastest."""
    try:
        return _BY_NAME[name or BACKENDS[0]]
    except KeyError:
        raise FightcamError(f"no back end {name!r} on this processor; it has {', '.join(BACKENDS)}") from None


def owned(state: Pointer, free: Any) -> Pointer:
    """Ties a newly allocated C object to the returned handle."""
    if not state:
        raise MemoryError
    return ffi.gc(state, free)


def pixel_rows(gray: Image, shape: tuple[int, int]) -> tuple[Pointer, int]:
    """A pointer to the first pixel and the row stride in bytes. Keep `gray` alive while C reads it."""
    if gray.shape != shape or gray.dtype != np.uint8:
        raise ValueError(f"expected uint8 pixels of shape {shape}, got {gray.dtype} {gray.shape}")
    if gray.flags.c_contiguous:
        return ffi.from_buffer("uint8_t[]", gray), shape[1]
    if gray.strides[1] != 1:
        return ffi.from_buffer("uint8_t[]", np.ascontiguousarray(gray)), shape[1]
    return ffi.cast("uint8_t *", gray.ctypes.data), gray.strides[0]
