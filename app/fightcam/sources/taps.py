"""What passes between a live source and its camera, beside the frames."""

from collections.abc import Callable
from dataclasses import dataclass

from fightcam.frames import Packet


@dataclass(slots=True)
class Tap:
    """The listener gets each packet and its age in seconds. It must not wait."""

    listener: Callable[[Packet, float], None] | None = None


@dataclass(slots=True)
class Rest:
    """A span of the source's time whose frames can wait for the first one after it. None of them is lost.

    Frames that are decoded and analysed in one go find the CPU's caches warm, and cost much less.
    """

    span_s: tuple[float, float] = (0.0, 0.0)
    most_frames: int = 0
    """No more than this may wait."""

    @property
    def length_s(self) -> float:
        return self.span_s[1] - self.span_s[0]

    def covers(self, time_s: float, waiting: int) -> bool:
        """`waiting` counts the frame at this time too."""
        after_s, before_s = self.span_s
        return after_s < time_s < before_s and waiting <= self.most_frames
