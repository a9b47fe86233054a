"""Hands one message to one address. No error quotes the address, which holds a token."""

import re
from typing import Any, Protocol

from fightcam.config.sections.notify import apprise_for
from fightcam.errors import OutputError
from fightcam.outputs.messages import Message

_TIMEOUT_S = 10.0
_BAD_CONTENT = (400, 413, 415, 422)


class Unwanted(OutputError):
    """The receiver will never take this message, though it may take others."""


class Carrier(Protocol):
    name: str
    keeps_order: bool

    def carry(self, message: Message, late: bool) -> None:
        """Raises OutputError."""


class AppriseCarrier:
    keeps_order = False

    def __init__(self, address: str) -> None:
        self.name = scheme_of(address)
        self._address = address

    def carry(self, message: Message, late: bool) -> None:
        from apprise import NotifyFormat, NotifyType
        from apprise.attachment.memory import AttachMemory

        picture = message.jpeg and AttachMemory(message.jpeg, "snapshot.jpg", "image/jpeg")
        kind = NotifyType.SUCCESS if message.payload["event_type"] == "recovered" else NotifyType.WARNING
        title, service = message.title + " (late)" * late, apprise_for(self._address)
        if not (service and service.notify(message.body, title, kind, NotifyFormat.TEXT, attach=picture)):
            raise OutputError("cannot be reached, or refuses the message")


class Webhook:
    name, keeps_order = "the webhook", True

    def __init__(self, address: str) -> None:
        self._address = address

    def carry(self, message: Message, late: bool) -> None:
        request(
            "POST",
            self._address,
            json=message.payload | {"delayed": late or message.payload.get("delayed", False)},
        )


def scheme_of(address: str) -> str:
    return match[0] if (match := re.match(r"\w{1,20}://", address)) else "an address"


def request(method: str, address: str, **content: Any) -> None:
    """A POST is not redirected, as that would turn it into a GET."""
    import requests

    options = {"timeout": _TIMEOUT_S, "stream": True, "allow_redirects": method == "GET", **content}
    try:
        with requests.request(method, address, **options) as reply:
            status = reply.status_code
    except (requests.RequestException, ValueError) as error:
        raise OutputError(f"cannot be reached ({type(error).__name__})") from None
    if not 200 <= status < 300:
        raise (Unwanted if status in _BAD_CONTENT else OutputError)(f"answers with HTTP status {status}")
