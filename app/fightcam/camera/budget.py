"""What a camera remembers of its budget of false alarms: the owner's choice, and its own moves."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

Advice = Literal["noisy", "timid", "lively"]

_MAX_MOVES = 30
_DAYS_AFTER_UNDO = 7


class Move(BaseModel):
    time: AwareDatetime
    before: float
    after: float = Field(gt=0, le=1)


class OwnThreshold(BaseModel):
    """The threshold that a camera has moved to. It holds only for the scorer and the start that it had."""

    model_config = ConfigDict(frozen=True)

    scorer_id: str
    start: float
    """The file's threshold, or else the model's."""

    moves: tuple[Move, ...] = ()
    resting_days: tuple[int, int] = (0, 0)
    """The range of the store's days in which it does not move."""

    @property
    def value(self) -> float:
        return self.moves[-1].after if self.moves else self.start

    def rests(self, today: int) -> bool:
        return today in range(*self.resting_days)

    def moved(self, move: Move, today: int) -> "OwnThreshold":
        moves = (*self.moves, move)[-_MAX_MOVES:]
        return self.model_copy(update={"moves": moves, "resting_days": (today, today + 1)})

    def undone(self, today: int) -> "OwnThreshold":
        """Without the last move. It then rests for a week, or tomorrow would bring the same move."""
        resting_days = today, today + _DAYS_AFTER_UNDO
        return self.model_copy(update={"moves": self.moves[:-1], "resting_days": resting_days})


class Budget(BaseModel):
    model_config = ConfigDict(frozen=True)

    per_week: float = Field(default=1.0, gt=0)
    """`detection.false_alarms_per_week`, or without that key the owner's last choice."""

    own: OwnThreshold | None = None
    advised: frozenset[Advice] = frozenset()
    """What the owner has been told of, so that it is told only once."""
