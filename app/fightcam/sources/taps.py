"""A live source's side channels: its compressed packets, how long its frames may wait, and its sleep."""

from collections.abc import Callable
from dataclasses import dataclass

from fightcam.frames import Packet
from fightcam.sources.stillness import SkipTest


@dataclass(slots=True)
class PacketTap:
    """Passes a source's packets, each with its age in seconds, to a listener that must not wait."""

    listener: Callable[[Packet, float], None] | None = None


@dataclass(slots=True)
class SleepControl:
    """Lets a source decode only its key frames while nothing moves."""

    is_unchanged: SkipTest | None = None
    """The reader's test of two key frames. While it is None, every frame is wanted."""

    gap_s: float = 0.0
    """Set by the source: how much longer than usual its next frame may take."""


@dataclass(slots=True)
class BatchWindow:
    """A span of the source's time whose frames can wait for the first one after it. None of them is lost.

    Frames that are decoded and analysed in one go find the CPU's caches warm, and cost much less.
    """

    span_s: tuple[float, float] = (0.0, 0.0)
    max_frames: int = 0
    """The most frames that may wait."""

    @property
    def length_s(self) -> float:
        return self.span_s[1] - self.span_s[0]

    def covers(self, time_s: float, waiting: int) -> bool:
        """Whether the frame at this time may wait. `waiting` counts it too."""
        after_s, before_s = self.span_s
        return after_s < time_s < before_s and waiting <= self.max_frames
