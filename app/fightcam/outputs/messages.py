"""What a notification says, and how it is kept while it waits."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from fightcam.config.addresses import page_url
from fightcam.config.schema import Config
from fightcam.events import Event

MESSAGE_VERSION = 1

NoticeKind = Literal["fault", "recovered", "reminder", "digest"]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    version: int = MESSAGE_VERSION
    camera: str
    title: str
    body: str
    """Plain text."""

    payload: dict[str, Any]
    """For the webhook."""

    jpeg: bytes | None = None


class Notice(NamedTuple):
    """News of a camera, or of the device, that is not a fight."""

    kind: NoticeKind
    camera: str
    title: str
    detail: str


def about_event(event: Event, config: Config, jpeg: bytes | None = None) -> Message:
    what = "Test alarm" if event.test else "Simulated fight" if event.simulated else "Possible fight"
    where = event.camera if event.zone is None else f"{event.camera}, {event.zone}"
    when = _local(event.time, config) + ("" if event.clock_synced else " (the clock may be wrong)")
    page = page_url(config.web)
    lines = (f"{what} at {where}", when, page and f"{page}#event/{event.id}")
    body, payload = "\n".join(filter(None, lines)), event.model_dump(mode="json")
    return Message(
        camera=event.camera, title=f"{what}: {event.camera}", body=body, payload=payload, jpeg=jpeg
    )


def about_notice(notice: Notice, time: datetime, config: Config) -> Message:
    body = "\n".join(filter(None, (notice.detail, _local(time, config), page_url(config.web))))
    payload = {
        "event_type": notice.kind,
        "camera": notice.camera,
        "time": time.isoformat(timespec="seconds"),
        "message": f"{notice.title}. {notice.detail}",
    }
    return Message(camera=notice.camera, title=notice.title, body=body, payload=payload)


def _local(time: datetime, config: Config) -> str:
    return f"{time.astimezone(config.time_zone):%a %d %b, %H:%M:%S %Z}"
