"""Spends the analysed pixels on the zones, by cutting a large picture down to the part that holds them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from fightcam.detection.zones import Site
from fightcam.frames import WHOLE, Box, Floats, Frame, Polygon
from fightcam.motion.sampler import ANALYSED_PIXELS

_MARGIN_TO_ZONES = 0.25  # of the longer side of all zones together
_LARGEST_WINDOW = 1 / 3  # of the picture's area: a larger one gains little detail, and cuts near people off
_HEAT_CELLS = 160


@dataclass(frozen=True, slots=True)
class Zoom:
    site: Site
    """In fractions of the window."""

    window: Box = WHOLE

    @classmethod
    def onto_zones(cls, site: Site, shape: tuple[int, int]) -> "Zoom":
        """The window has a margin around the zones, and is never smaller than the analysed picture."""
        if not site.zones:
            return cls(site)
        whole = np.array(shape[::-1])
        corners = np.concatenate([np.array(zone) for zone in site.zones.values()]) * whole
        centre, size = (corners.min(axis=0) + corners.max(axis=0)) / 2, np.ptp(corners, axis=0)
        least_side = math.sqrt(ANALYSED_PIXELS)
        margin = min(site.margin * whole.max(), _MARGIN_TO_ZONES * max(*size, least_side))
        low, high = (np.clip(centre + sign * (size / 2 + margin), 0, whole) for sign in (-1, 1))
        growth = max(least_side / math.sqrt((high - low).prod()), 1)
        size = np.minimum((high - low) * growth, whole)
        if size.prod() > _LARGEST_WINDOW * whole.prod():
            return cls(site)
        corner = np.clip((low + high - size) / 2, 0, whole - size)
        window = Box(*(corner / whole).tolist(), *(size / whole).tolist())

        def inside(polygon: Polygon) -> Polygon:
            return [((x - window.x) / window.width, (y - window.y) / window.height) for x, y in polygon]

        zones = {name: inside(zone) for name, zone in site.zones.items()}
        margin = min(site.margin * whole.max(), margin * growth) / size.max()
        return cls(Site(zones, [inside(area) for area in site.ignore], margin), window)

    def cut(self, frame: Frame) -> Frame:
        """The window, from the sharpest picture that the frame has. Without a window, the frame as it is."""
        if self.window == WHOLE:
            return frame
        sharpest = frame.sharpest
        part = self._slices(*sharpest.gray.shape)
        return Frame(sharpest.gray[part], frame.time_s, lambda: sharpest.bgr()[part])

    def outside(self, box: Box | None) -> Box | None:
        """From fractions of the window to fractions of the picture."""
        if box is None or self.window == WHOLE:
            return box
        x, y, width, height = self.window
        return Box(x + box.x * width, y + box.y * height, box.width * width, box.height * height)

    def whole_heat(self, heat: Floats) -> Floats:
        """From a grid over the window to one over the picture."""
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
