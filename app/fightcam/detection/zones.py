"""The part of the picture that is watched: named zones and ignored areas."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Box, Polygon

_FINE_GRID = (240, 320)
_ALL_BUT_SLIVERS = 0.98


def polygon_mask(polygons: Iterable[Polygon], shape: tuple[int, int]) -> NDArray[np.bool_]:
    mask = np.zeros(shape, np.uint8)
    for polygon in polygons:  # one at a time, or their overlaps would cancel
        cv2.fillPoly(mask, [np.round(np.array(polygon) * shape[::-1]).astype(np.int32)], (1,))
    return mask.astype(np.bool_)


@dataclass(frozen=True, slots=True)
class WatchedArea:
    zones: Mapping[str, Polygon] = field(default_factory=dict)
    ignore: Sequence[Polygon] = ()
    margin: float = 0.1
    """Motion counts this far beyond the zones, so that a fight on an edge is seen whole. It is a share of the
    picture's longer side."""

    def watched(self, shape: tuple[int, int]) -> NDArray[np.bool_] | None:
        """The pixels at which a fight may be centred; None for all."""
        if not (self.zones or self.ignore):
            return None
        inside = polygon_mask(self.zones.values(), shape) if self.zones else np.True_
        return inside & ~polygon_mask(self.ignore, shape)

    def hidden(self, shape: tuple[int, int]) -> NDArray[np.bool_] | None:
        """The pixels that are blanked before any motion is measured; None for none."""
        if not (self.zones or self.ignore):
            return None
        hidden = polygon_mask(self.ignore, shape)
        if self.zones:
            outside = ~polygon_mask(self.zones.values(), shape)
            hidden |= cv2.distanceTransform(outside.astype(np.uint8), cv2.DIST_L2, 3) > self.margin * max(
                shape
            )
        return hidden

    def watches(self, box: Box | None) -> bool:
        """Whether a fight in this box would count."""
        if box is None:
            return True
        centre = (box.x + box.width / 2, box.y + box.height / 2)

        def inside(polygons: Iterable[Polygon]) -> bool:
            return any(
                cv2.pointPolygonTest(np.array(one, np.float32), centre, False) >= 0 for one in polygons
            )

        return (not self.zones or inside(self.zones.values())) and not inside(self.ignore)

    def ignores_everything(self) -> bool:
        """Whether no more than slivers are left, as when the whole picture is outlined by hand."""
        return not self.zones and polygon_mask(self.ignore, _FINE_GRID).mean() > _ALL_BUT_SLIVERS

    def blind_zones(self) -> list[str]:
        ignored = polygon_mask(self.ignore, _FINE_GRID)
        return (
            [name for name, zone in self.zones.items() if ignored[polygon_mask([zone], _FINE_GRID)].all()]
            if self.ignore
            else []
        )

    def zone_at(self, x: float, y: float) -> str | None:
        """The smallest zone that holds the point, or else the nearest."""

        def fit(name: str) -> tuple[float, float]:
            corners = np.array(self.zones[name], np.float32)
            return min(cv2.pointPolygonTest(corners, (x, y), measureDist=True), 0), -cv2.contourArea(corners)

        return max(self.zones, key=fit, default=None)
