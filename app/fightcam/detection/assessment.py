"""The detector's output for one analysed frame: a score, and where it comes from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Box, Frame

ANALYSIS_HZ = 10.0
"""The detector analyses about this many frames a second, whatever the source delivers."""

MIN_USABLE_HZ = 6.4
"""The lowest usable rate of analysis. Below it a blow fits between two frames."""


class AnsweredLook(NamedTuple):
    """The frames that the verifier saw in one look. They lie in the past, as a look takes time."""

    from_s: float
    to_s: float
    frames: Sequence[Frame] = ()
    """Every other one, up to the last: enough to show the look, in half the memory."""

    row: NDArray[np.void] | None = None
    """The look's embedding and cues, for learning: an array of one row, as `Head.evidence` takes it."""

    @property
    def frame(self) -> Frame | None:
        return self.frames[-1] if self.frames else None


@dataclass(frozen=True, slots=True)
class Assessment:
    time_s: float
    score: float
    """From 0 to 1, for the window that ends at `time_s`. It is 0 while not `ready`."""

    box: Box | None = None
    """The highest-scoring region, if anything moves."""

    zone: str | None = None
    """The zone that holds `box`, if zones are set."""

    ready: bool = True
    """False until the window has filled: after a start, a cut or a gap in the frames."""

    look: AnsweredLook | None = None
    """The look that `score`, `box` and `zone` come from; None if they are the motion stage's."""

    in_footage: bool = True
    """False for a moment without a frame, as after the last one while a look is still under way."""


class AnalysisCounter:
    """Says which frames count towards the rate of analysis.

    A still scene's pictures are often skipped as repeats, and nothing is missed then.
    """

    def __init__(self) -> None:
        self._is_still = False
        self._counted_s = 0.0

    def counts(self, time_s: float, assessment: Assessment | None) -> bool:
        if assessment:
            self._is_still = assessment.box is None
        elif not (self._is_still and time_s - self._counted_s >= 0.9 / ANALYSIS_HZ):
            return False
        self._counted_s = time_s
        return True
