"""Marks the frames that begin a shot, in one pass and with under a second of video in hand."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scenedetect import AdaptiveDetector, FrameTimecode

from fightcam.frames import Frame, Image
from fightcam.motion.sampler import resized

_MAX_PIXELS = 640 * 512
_THUMBNAIL_SHAPE = (48, 64)
_COLOUR_EVERY_S = 0.23

_CUTS = ((15.0, 2.5, slice(None)), (4.0, 4.0, slice(10, -10)))
"""The mean change of luma in gray levels, its ratio to the neighbours', and the thumbnail's rows that count:
for plain cuts, and for faint ones, which a subtitle must not mimic."""

_NEIGHBOURS = 3  # each side; enough that the two cuts of a one-frame shot do not hide each other
_ROUNDING = 0.01
_REPEAT_CHANGE = 2.0
_MAX_REPEAT_S = 0.25
_BLANK_RANGE, _NO_LONGER_BLANK_RANGE = 12, 18  # two levels, so that noise cannot flip between them


@dataclass(slots=True)
class SmallFrame:
    """A small copy of a frame."""

    time_s: float
    gray: Image
    bgr: Image | None
    """The colour picture. It costs time, so only a few frames a second have one, and each shot's first."""

    blank: bool
    """Whether it is one flat tone, such as the black in the middle of a fade."""

    starts_shot: bool


def mark_cuts(frames: Iterable[Frame]) -> Iterator[SmallFrame]:
    """Marks where shots start: at a hard cut, and where the picture turns blank or comes back."""
    cuts = _HardCuts(blank=False)
    waiting: deque[SmallFrame] = deque()
    previous: SmallFrame | None = None
    coloured_s = -np.inf
    for frame in frames:
        gray = _shrunk(frame.gray)
        thumbnail = resized(gray, _THUMBNAIL_SHAPE)
        blank = bool(
            np.ptp(thumbnail) <= (_NO_LONGER_BLANK_RANGE if previous and previous.blank else _BLANK_RANGE)
        )
        starts = previous is None or blank != previous.blank or gray.shape != previous.gray.shape
        if starts:  # so that this change cannot hide a smaller cut just after it
            cuts.finish()
            cuts = _HardCuts(blank)
        previous = SmallFrame(frame.time_s, gray, None, blank, starts)
        if cuts.push(previous, thumbnail) or starts or frame.time_s - coloured_s >= _COLOUR_EVERY_S:
            previous.bgr, coloured_s = _shrunk(frame.bgr()), frame.time_s
        waiting.append(previous)
        while waiting[0] is not cuts.undecided[0]:
            yield waiting.popleft()
    cuts.finish()
    yield from waiting


def _shrunk(picture: Image) -> Image:
    """Shrinks a picture by halves, which is several times faster than by any other factor."""
    while picture.shape[0] * picture.shape[1] > _MAX_PIXELS:
        rows, columns = picture.shape[0] // 2, picture.shape[1] // 2
        even = picture[: 2 * rows, : 2 * columns]
        picture = np.asarray(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)
    return np.ascontiguousarray(picture)


class _Rule:
    def __init__(self, min_change: float, ratio: float, rows: slice) -> None:
        self._min_change, self._ratio, self.rows = min_change, ratio, rows
        self.detector = AdaptiveDetector(ratio, 0, _NEIGHBOURS, min_change, luma_only=True)
        self.changes: deque[float] = deque(maxlen=_NEIGHBOURS)

    def may_be_cut(self, change: np.ndarray) -> bool:
        """Whether this change could be a cut, whatever the frames after it do."""
        least = max(self._min_change, self._ratio * sum(self.changes) / (2 * _NEIGHBOURS))
        return bool(change[self.rows].mean() >= least - _ROUNDING)


class _HardCuts:
    """PySceneDetect's adaptive detector, which weighs a frame's change against its neighbours'.

    Repeated frames are kept from it: between them, any movement would look like a cut. It is also led in
    and out with copies of the end frames, since it decides nothing about a frame that lacks neighbours.
    """

    def __init__(self, blank: bool) -> None:
        self.undecided: deque[SmallFrame] = deque(maxlen=_NEIGHBOURS)
        self._rules = [_Rule(*numbers) for numbers in _CUTS[: 1 if blank else None]]
        self._thumbnail: Image = np.empty(0, np.uint8)
        self._count = 0

    def push(self, small_frame: SmallFrame, thumbnail: Image) -> bool:
        """Takes a frame, and may mark an earlier one as a cut. Returns whether this one may yet be a cut."""
        if not self.undecided:
            self._thumbnail = thumbnail
            for _ in range(_NEIGHBOURS):
                self._feed(small_frame)
            return False
        change = cv2.absdiff(thumbnail, self._thumbnail)
        may_be_cut = any(rule.may_be_cut(change) for rule in self._rules)
        if change.mean() >= _REPEAT_CHANGE or small_frame.time_s - self.undecided[-1].time_s >= _MAX_REPEAT_S:
            self._thumbnail = thumbnail
            for rule in self._rules:
                rule.changes.append(float(change[rule.rows].mean()))
            self._feed(small_frame)
        return may_be_cut

    def finish(self) -> None:
        for _ in range(len(self.undecided)):
            self._feed(self.undecided[-1])

    def _feed(self, small_frame: SmallFrame) -> None:
        picture = cv2.cvtColor(self._thumbnail, cv2.COLOR_GRAY2BGR)
        time = FrameTimecode(self._count, fps=25.0)
        found = [rule.detector.process_frame(time, picture[rule.rows]) for rule in self._rules]
        if any(found):
            self.undecided[0].starts_shot = True
        self._count += 1
        self.undecided.append(small_frame)
