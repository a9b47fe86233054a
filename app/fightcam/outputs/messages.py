"""What a notification says, and its file while it waits."""

import json
from datetime import datetime
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from fightcam.config.addresses import page_url
from fightcam.config.schema import Config
from fightcam.config.sections.notify import MessageKind
from fightcam.events import Event

STORAGE = " storage"
"""What a notice about the storage is about. No camera has such a name."""

NoticeKind = Literal["fault", "recovered", "reminder", "digest", "advice"]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, val_json_bytes="base64")

    version: Literal[2] = 2
    kind: MessageKind
    subject: str
    """A fight's id, or the state that the message reports, such as "health of door"."""

    camera: str
    title: str
    body: str
    """Plain text."""

    payload: dict[str, Any]
    """The webhook's JSON."""

    link: str | None = None
    has_picture: bool = False
    jpeg: bytes | None = Field(default=None, exclude=True)
    """The picture, only while it is being sent. Version 1 stored it here."""

    request: str = ""
    """A hash of the entry of `notify.requests` that sends it, if one does."""

    due: AwareDatetime | None = None
    delay_s: float = 0.0
    """When an escalation is to be sent, and how long that is after its fight."""

    number: int = 0
    """Its place in the recipient's queue."""

    copies: int = 0
    """How often it may have arrived without being confirmed."""

    @property
    def is_urgent(self) -> bool:
        return self.kind in ("fight_start", "fight_end", "unanswered")

    @property
    def is_state(self) -> bool:
        """Whether only the newest message of its subject matters."""
        return not self.is_urgent and self.kind != "acknowledged"


class Notice(NamedTuple):
    """News that is not a fight."""

    kind: NoticeKind
    about: str
    """A camera's name, or `STORAGE`."""

    title: str
    detail: str


def about_event(event: Event, config: Config) -> Message:
    what = "Test alarm" if event.test else "Simulated fight" if event.simulated else "Possible fight"
    where = event.camera if event.zone is None else f"{event.camera}, {event.zone}"
    when = _local(event.time, config) + ("" if event.clock_synced else " (the clock may be wrong)")
    link = (page := page_url(config.web)) and f"{page}#event/{event.id}"
    return Message(
        kind=event.event_type,
        subject=_state(event.event_type, event.camera) if event.event_type == "pre_fight" else event.id,
        camera=event.camera,
        title=f"{what}: {event.camera}",
        body="\n".join(filter(None, (f"{what} at {where}", when, link))),
        payload=event.model_dump(mode="json"),
        link=link,
    )


def follow_up(fight: Message, kind: Literal["unanswered", "acknowledged"]) -> Message:
    """The message that says whether somebody has answered a fight's alert."""
    title = f"{kind.capitalize()}: {fight.title[0].lower()}{fight.title[1:]}"
    payload = fight.payload | {"event_type": kind}
    return fight.model_copy(update={"kind": kind, "title": title, "payload": payload})


def about_notice(notice: Notice, camera: str, time: datetime, config: Config) -> Message:
    link = page_url(config.web)
    if link and notice.kind == "advice":
        link += f"?camera={camera}#learn"
    payload = {
        "event_type": notice.kind,
        "camera": camera,
        "time": time.isoformat(timespec="seconds"),
        "message": f"{notice.title}. {notice.detail}",
    } | ({"link": link} if notice.kind == "advice" else {})
    return Message(
        kind=notice.kind,
        subject=_state(notice.kind, notice.about),
        camera=camera,
        title=notice.title,
        body="\n".join(filter(None, (notice.detail, _local(time, config), link))),
        payload=payload,
        link=link,
    )


def read_message(file: str, content: bytes) -> Message:
    """Reads a file of this or an earlier version. Raises ValueError if it is damaged, or newer."""
    try:
        fields = json.loads(content)
        if fields["version"] == 1:
            content = json.dumps(fields | _added_by_version_2(file, fields)).encode()
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError("not a message") from error
    return Message.model_validate_json(content)


def _added_by_version_2(file: str, old: dict[str, Any]) -> dict[str, Any]:
    kind = old["payload"]["event_type"]
    about = STORAGE if old["title"].startswith("The storage of ") else old["camera"]
    subject = old["payload"]["id"] if kind in ("fight_start", "fight_end") else _state(kind, about)
    number = int(PurePath(file).stem.partition("-")[2])
    return {
        "version": 2,
        "kind": kind,
        "subject": subject,
        "number": number,
        "has_picture": bool(old["jpeg"]),
    }


def _state(kind: str, about: str) -> str:
    return f"{'health' if kind in ('fault', 'recovered') else kind} of {about}"


def _local(time: datetime, config: Config) -> str:
    return f"{time.astimezone(config.time_zone):%a %d %b, %H:%M:%S %Z}"
