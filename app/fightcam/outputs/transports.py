"""Hands one message to one recipient, and says why that failed. No error quotes an address or a token."""

import re
import time
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlencode

from fightcam.config.sections.notify import apprise_service
from fightcam.errors import OutputError
from fightcam.outputs.messages import Message

if TYPE_CHECKING:
    from apprise import NotifyBase
    from requests import Response

FailureKind = Literal["unreachable", "limited", "failed", "unconfirmed", "refused"]

_CONNECT_S, _ANSWER_S = 10.0, 30.0
_MAX_RETRY_AFTER_S = 3600.0
_PUSHOVER_RETRY_S = 5.0
_BY_STATUS: dict[int, FailureKind] = {
    **dict.fromkeys((400, 413, 415, 422), "refused"),
    429: "limited",
    504: "unconfirmed",
}
_RECIPIENT_LISTS = ("targets", "topics", "devices", "groups")

# Parameters of Apprise addresses, by service. Pushover's "high" passes its quiet hours.
_LOUD = {"ntfy": {"priority": "max"}, "Pushover": {"priority": "high"}, "Gotify": {"priority": "high"}}
_QUIET = {
    "ntfy": {"priority": "low"},
    "Pushover": {"priority": "moderate"},
    "Gotify": {"priority": "moderate"},
    "Telegram": {"silent": "yes"},
}
_LOUDNESS = {
    **dict.fromkeys(("fight_start", "unanswered"), _LOUD),
    **dict.fromkeys(("recovered", "acknowledged", "digest", "advice"), _QUIET),
}
_LINK = {"ntfy": "click", "Pushover": "url"}

_replies: ContextVar["list[Response | Exception]"] = ContextVar("replies")


class Failure(OutputError):
    """A message was not confirmed. The text continues a sentence that names the recipient.

    `unreachable` and `limited` (too many requests) are never the message's fault, `refused` always is, and
    `failed` may be. An `unconfirmed` message may have arrived.
    """

    def __init__(self, text: str, kind: FailureKind, retry_after_s: float = 0.0) -> None:
        super().__init__(text)
        self.kind, self.retry_after_s = kind, retry_after_s


class AppriseAddress:
    """An Apprise address, which may name several recipients, such as two chats."""

    def __init__(self, address: str) -> None:
        service = apprise_service(address)
        self._service_name = str(service.service_name)
        # Apprise would take ntfy's own word for the highest priority as the default one.
        self._address = re.sub(r"(?i)\bpriority=urgent\b", "priority=max", address)
        self.takes_pictures = bool(service.attachment_support)
        recipients = _recipients(service)
        self.recipients: list[str] = list(recipients) if 1 < len(service) <= len(recipients) else [""]
        """A name for each recipient that can be told alone; otherwise one empty name, for all together."""

    def send(self, recipient: str, message: Message, late: bool) -> None:
        """Raises Failure."""
        from apprise import Apprise, NotifyFormat, NotifyType
        from apprise.attachment.memory import AttachMemory

        service = apprise_service(self._address_for(message))
        if recipient:
            _keep_only(service, recipient)
        picture = message.jpeg and AttachMemory(message.jpeg, "snapshot.jpg", "image/jpeg")
        is_good_news = message.kind in ("recovered", "acknowledged")
        kind = NotifyType.SUCCESS if is_good_news else NotifyType.WARNING
        title, started = message.title + " (late)" * late, time.monotonic()
        _record_replies()
        replies: list[Response | Exception] = []
        _replies.set(replies)
        if not Apprise(service, service.asset).notify(
            message.body, title, kind, NotifyFormat.TEXT, attach=picture
        ):
            raise self._failure(replies, time.monotonic() - started >= service.socket_connect_timeout)

    def _address_for(self, message: Message) -> str:
        """The address with the message's priority, link and time limits, unless it has its own."""
        wanted = {"cto": f"{_CONNECT_S:g}", "rto": f"{_ANSWER_S:g}"}
        wanted |= _LOUDNESS.get(message.kind, {}).get(self._service_name, {})
        if message.link and self._service_name in _LINK:
            wanted[_LINK[self._service_name]] = message.link
        if self._service_name == "E-Mail":  # it has one limit for connecting and for each answer
            wanted["cto"] = wanted["rto"]
        new = {key: text for key, text in wanted.items() if not re.search(f"(?i)[?&;]{key}=", self._address)}
        return self._address + ("&" if "?" in self._address else "?") + urlencode(new)

    def _failure(self, replies: "list[Response | Exception]", has_timed_out: bool) -> Failure:
        failures = [failure for reply in replies if (failure := _failure_of(reply))]
        if not failures:  # the service does not speak HTTP, or put its complaint into a successful reply
            if has_timed_out:
                return Failure("does not answer in time", "unconfirmed")
            return Failure("cannot be reached, or refuses the message", "failed")
        failure = failures[-1]
        if len(failures) < len(replies):
            failure.kind = "unconfirmed"  # a part has arrived
        if self._service_name == "Pushover":  # its terms
            if 400 <= getattr(replies[-1], "status_code", 0) < 500:
                failure.kind = "refused"
            else:
                failure.retry_after_s = max(failure.retry_after_s, _PUSHOVER_RETRY_S)
        return failure


def request(method: str, address: str, redirect: bool = False, **content: Any) -> None:
    """Makes an HTTP request. Raises Failure unless the status is 2xx."""
    import requests

    try:
        with requests.request(
            method, address, timeout=(_CONNECT_S, _ANSWER_S), stream=True, allow_redirects=redirect, **content
        ) as reply:
            failure = _failure_of(reply)
    except (requests.RequestException, ValueError) as error:
        failure = _failure_of(error)
    if failure:
        raise failure


def _failure_of(reply: "Response | Exception") -> Failure | None:
    from requests import ReadTimeout
    from urllib3.exceptions import InvalidHeader, ProtocolError
    from urllib3.util import Retry

    if isinstance(reply, ReadTimeout):
        return Failure("does not answer in time", "unconfirmed")
    if isinstance(reply, Exception):
        if any(isinstance(cause, ProtocolError) for cause in reply.args):
            return Failure("hangs up without an answer", "unconfirmed")
        return Failure(f"cannot be reached ({type(reply).__name__})", "unreachable")
    if 200 <= (status := reply.status_code) < 300:
        return None
    wait_s = 0.0
    with suppress(InvalidHeader):
        wait_s = min(Retry().parse_retry_after(reply.headers.get("Retry-After", "0")), _MAX_RETRY_AFTER_S)
    return Failure(f"answers with HTTP status {status}", _BY_STATUS.get(status, "failed"), wait_s)


@cache
def _record_replies() -> None:
    """Has `requests` add each reply or error to `_replies`, as Apprise says only that a message failed."""
    from requests.adapters import HTTPAdapter

    send = HTTPAdapter.send

    def recording(*arguments: Any, **options: Any) -> "Response":
        try:
            reply = send(*arguments, **options)
        except Exception as error:
            _replies.get([]).append(error)
            raise
        if not reply.is_redirect:
            _replies.get([]).append(reply)
        return reply

    HTTPAdapter.send = recording  # type: ignore[method-assign]


def _recipients(service: "NotifyBase") -> dict[str, tuple[str, object]]:
    """Each recipient of a service, by a name: the attribute that lists it, and its entry there."""
    lists = {
        name: value for name in _RECIPIENT_LISTS if isinstance(value := getattr(service, name, None), list)
    }
    return {f"{name} {entry}": (name, entry) for name, entries in lists.items() for entry in entries}


def _keep_only(service: "NotifyBase", recipient: str) -> None:
    recipients = _recipients(service)
    for name, _ in recipients.values():
        setattr(service, name, [])
    name, entry = recipients[recipient]
    setattr(service, name, [entry])
