"""Cuts and shrinks frames to what the detector analyses, for checks that must see the same."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fightcam.detection.zones import WatchedArea
from fightcam.detection.zoom import Zoom
from fightcam.frames import Frame, Image
from fightcam.motion.sampler import analysis_shape, resized


class AnalysedView:
    """For upright frames of the size of `frame`. Each of its pixels is `cell` analysed pixels a side."""

    def __init__(self, watched_area: WatchedArea, frame: Frame, cell: int = 1) -> None:
        self.frame_shape = frame.gray.shape
        self.zoom = Zoom.onto_zones(watched_area, frame.sharpest.gray.shape)
        rows, columns = analysis_shape(*self.zoom.crop(frame).gray.shape)
        self.shape = rows // cell, columns // cell
        self._hidden = self.zoom.watched_area.hidden(self.shape)

    def picture(self, frame: Frame) -> Image:
        return resized(self.zoom.crop(frame).gray, self.shape)

    def changed(self, before: Image, picture: Image, levels: int) -> NDArray[np.bool_]:
        """The watched pixels in which two pictures differ by more than so many gray levels."""
        changed = cv2.absdiff(picture, before) > levels
        return changed if self._hidden is None else changed & ~self._hidden
