"""Spends the analysed pixels on the zones, by cutting a large picture down to the part that holds them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from fightcam.detection.zones import WatchedArea
from fightcam.frames import WHOLE, Box, Floats, Frame, Polygon
from fightcam.motion.sampler import ANALYSED_PIXELS

_MARGIN_TO_ZONES = 0.25  # of the longer side of all zones together
_MAX_WINDOW = 1 / 3  # of the picture's area: a larger one gains little detail, and cuts near people off
_HEAT_CELLS = 160


@dataclass(frozen=True, slots=True)
class Zoom:
    watched_area: WatchedArea
    """The zones and ignored areas, in fractions of the window."""

    window: Box = WHOLE

    @classmethod
    def onto_zones(cls, watched_area: WatchedArea, shape: tuple[int, int]) -> "Zoom":
        """A window around the zones, with a margin, and never smaller than the analysed picture."""
        if not watched_area.zones:
            return cls(watched_area)
        whole = np.array(shape[::-1])
        corners = np.concatenate([np.array(zone) for zone in watched_area.zones.values()]) * whole
        centre, size = (corners.min(axis=0) + corners.max(axis=0)) / 2, np.ptp(corners, axis=0)
        min_side = math.sqrt(ANALYSED_PIXELS)
        margin = min(watched_area.margin * whole.max(), _MARGIN_TO_ZONES * max(*size, min_side))
        low, high = (np.clip(centre + sign * (size / 2 + margin), 0, whole) for sign in (-1, 1))
        growth = max(min_side / math.sqrt((high - low).prod()), 1)
        size = np.minimum((high - low) * growth, whole)
        if size.prod() > _MAX_WINDOW * whole.prod():
            return cls(watched_area)
        corner = np.clip((low + high - size) / 2, 0, whole - size)
        window = Box(*(corner / whole).tolist(), *(size / whole).tolist())

        def inside(polygon: Polygon) -> Polygon:
            return [((x - window.x) / window.width, (y - window.y) / window.height) for x, y in polygon]

        zones = {name: inside(zone) for name, zone in watched_area.zones.items()}
        margin = min(watched_area.margin * whole.max(), margin * growth) / size.max()
        return cls(WatchedArea(zones, [inside(area) for area in watched_area.ignore], margin), window)

    def crop(self, frame: Frame) -> Frame:
        """The window, from the sharpest picture that the frame has. Without a window, the frame as it is."""
        if self.window == WHOLE:
            return frame
        sharpest = frame.sharpest
        part = self._slices(*sharpest.gray.shape)
        return Frame(sharpest.gray[part], frame.time_s, lambda: sharpest.bgr()[part])

    def to_picture(self, box: Box | None) -> Box | None:
        """Converts a box from fractions of the window to fractions of the picture."""
        if box is None or self.window == WHOLE:
            return box
        x, y, width, height = self.window
        return Box(x + box.x * width, y + box.y * height, box.width * width, box.height * height)

    def whole_heat(self, heat: Floats) -> Floats:
        """Converts motion heat from a grid over the window to one over the picture."""
        if self.window == WHOLE:
            return heat
        whole = np.zeros((_HEAT_CELLS, _HEAT_CELLS), np.float32)
        part = whole[self._slices(*whole.shape)]
        part[:] = cv2.resize(heat, part.shape[::-1], interpolation=cv2.INTER_AREA)
        return whole

    def _slices(self, height: int, width: int) -> tuple[slice, slice]:
        def span(start: float, length: float, limit: int) -> slice:
            first = min(round(start * limit), limit - 1)
            return slice(first, first + max(round(length * limit), 1))

        return span(self.window.y, self.window.height, height), span(self.window.x, self.window.width, width)
