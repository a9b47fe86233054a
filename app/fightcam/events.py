"""What the camera tells the world."""

import secrets
import threading
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from fightcam.frames import Box, Frame

EventType = Literal["fight_start", "fight_end", "pre_fight"]
EndReason = Literal["over", "disarmed", "camera_fault", "stopped", "interrupted"]

ScoreCurve = list[tuple[float, float]]
"""Pairs of seconds after the alert (negative before it) and score."""

ID_PATTERN = r"\d{8}-\d{6}-[0-9a-f]{8}"
STORING_S = 2.0
"""How long a disk that hangs may hold up what waits for an event to be stored."""


def new_event_id(time: datetime) -> str:
    """An id of the time, for people, and a random part, which keeps ids apart when the clock is wrong."""
    return f"{time:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


class Event(BaseModel):
    """The JSON on the `event` topic. A fight's start and end share their `id`."""

    model_config = ConfigDict(frozen=True)

    id: str
    event_type: EventType
    camera: str
    time: datetime
    score: float
    box: Box | None = None
    zone: str | None = None
    threshold: float | None = None
    duration_s: float | None = None
    """The fight's length, on `fight_end`; None if a crash interrupted it."""

    reason: EndReason | None = None
    test: bool = False
    simulated: bool = False
    delayed: bool = False
    clock_synced: bool = True

    def __str__(self) -> str:
        return f"{self.event_type} {self.id}"

    def interrupted(self) -> "Event":
        """The `fight_end` for this `fight_start`, made up after a crash or a power cut."""
        return self.model_copy(update={"event_type": "fight_end", "reason": "interrupted"})


@dataclass(frozen=True, slots=True)
class Alert:
    """An event on its way to the outputs, with what some of them need beside it."""

    event: Event
    raised_at: float
    """When the event was made, on the monotonic clock."""

    frame: Frame | None = None
    """The picture that raised the event, not yet masked."""

    start_s: float = 0.0
    alert_s: float = 0.0
    """When the fight began and when it was raised, on the frames' clock."""

    trace: ScoreCurve | None = None
    is_stored: threading.Event = field(default_factory=threading.Event)
    """Set once the event would outlast a crash, or never will."""

    def wait_until_stored(self, now: float) -> None:
        """Waits for `is_stored`, but no longer than `STORING_S` from the event. `now` is monotonic."""
        self.is_stored.wait(max(self.raised_at + STORING_S - now, 0))
