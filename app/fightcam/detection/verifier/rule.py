"""How often to look, and how the margins of successive looks add up. A model's card holds its rule."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

MAX_LOOKS = 32


class Average(NamedTuple):
    """A weighted mean of the latest margins, newest first, plus an offset."""

    weights: tuple[float, ...]
    offset: float


class EvidenceRule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    every_s: float = Field(gt=0, le=60)
    """The time between looks while motion is suspicious."""

    averages: tuple[Average, ...]
    """The evidence is the highest of these averages for which there are enough looks."""

    plain_margin: float | None = None
    """A look with a lower margin is clearly normal. The looks before it then no longer count."""

    pause_s: float = Field(default=0, ge=0, le=60)
    """The wait after a clearly normal look, unless the motion margin jumps."""

    def evidence(self, margins: Sequence[float]) -> float:
        """The combined margin of an unbroken run of looks, whose `margins` are newest first."""
        return max(
            offset + sum(weight * margin for weight, margin in zip(weights, margins, strict=False))
            for weights, offset in self.averages
            if len(weights) <= len(margins)
        )

    def is_clearly_normal(self, margin: float) -> bool:
        return self.plain_margin is not None and margin < self.plain_margin
