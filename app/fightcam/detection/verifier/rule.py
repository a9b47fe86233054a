"""How often to look, and how the margins of successive looks add up. A model's card holds its rule."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

MOST_LOOKS = 32


class Average(NamedTuple):
    """A weighted mean of the latest margins, newest first, plus an offset."""

    weights: tuple[float, ...]
    offset: float


class EvidenceRule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    every_s: float = Field(gt=0, le=60)
    """The time between looks while motion is suspicious."""

    averages: tuple[Average, ...]
    """The highest one for which there are enough looks is the evidence."""

    plain_margin: float | None = None
    """A look with less evidence is plainly normal. What came before it no longer counts."""

    pause_s: float = Field(default=0, ge=0, le=60)
    """After a plainly normal look the next waits this long, unless the motion stage's margin leaps."""

    def evidence(self, margins: Sequence[float]) -> float:
        """`margins` are those of an unbroken run of looks, newest first."""
        return max(
            offset + sum(weight * margin for weight, margin in zip(weights, margins, strict=False))
            for weights, offset in self.averages
            if len(weights) <= len(margins)
        )

    def is_plain(self, margin: float) -> bool:
        return self.plain_margin is not None and margin < self.plain_margin
