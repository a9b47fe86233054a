"""What is known of an event's snapshot and clip from the moment when they were recorded."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel


class Provenance(BaseModel):
    """Facts of a recording. Events stored in format 1 have none of them."""

    begins: datetime | None = None
    """The time of the clip's first frame."""

    masks: tuple[tuple[tuple[float, float], ...], ...] = ()
    """The privacy masks that cover every frame."""

    rotation: int | None = None
    snapshot_sha256: str | None = None
    clip_sha256: str | None = None
    own_packets: bool = False
    rescued: bool = False
    """The recording was cut off, as by a power cut."""

    found: bool = False
    """The files were found on the disk, and the rest of the event is not known."""

    cut: str | None = None
    """Why else the clip lacks a part of its fight."""

    removed: Literal["expired", "deleted"] | None = None

    @property
    def why_cut(self) -> str | None:
        return self.cut or ("the recording was interrupted" if self.rescued else None)
