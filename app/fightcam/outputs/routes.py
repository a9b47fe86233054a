"""Which kinds of message go to which recipient, by a camera's `notify` section."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from pydantic import JsonValue

from fightcam.config.sections.notify import PLACEHOLDER, MessageKind, NotifyConfig, RequestConfig
from fightcam.outputs.messages import Message
from fightcam.outputs.transports import AppriseAddress, request

_NOTICES: tuple[MessageKind, ...] = ("fault", "recovered", "reminder", "digest", "advice")
_WEBHOOK = "the webhook"


class Route(NamedTuple):
    recipient: str
    """The key of a queue. It gives nothing of the address away, and starts with the key of the address."""

    name: str
    """For health and the log."""

    kinds: tuple[MessageKind, ...]
    send: Callable[[Message, bool], None]
    """Takes a message and whether it is late. Raises Failure."""

    request: str = ""
    """See `Message.request`. Requests to one host share a recipient, so that they stay in order."""

    reaches_people: bool = False
    takes_pictures: bool = False


def routes_of(notify: NotifyConfig) -> Iterator[Route]:
    for address in notify.urls:
        yield from _to_people(address.get_secret_value(), ("fight_start", "acknowledged", *_NOTICES))
    for address in notify.escalate.urls:
        yield from _to_people(address.get_secret_value(), ("unanswered",))
    if notify.webhook:
        url = notify.webhook.get_secret_value()
        kinds: tuple[MessageKind, ...] = ("fight_start", "fight_end", "pre_fight", *_NOTICES)
        yield Route(_key(f"True{url}"), _WEBHOOK, kinds, partial(_post_to_webhook, url))
    for one in notify.requests:
        shape = (one.method, one.url.get_secret_value(), one.json and one.json.get_secret_value())
        headers = {name: value.get_secret_value() for name, value in one.headers.items()}
        send = partial(_send_request, one, headers)
        yield Route(_key(_host(one)), _request_name(one), one.when, send, _key(repr((shape, headers))))


def names_of(notify: NotifyConfig) -> list[str]:
    """Where messages go, in words that hold no secret."""
    return [
        *(_scheme(address.get_secret_value()) for address in (*notify.urls, *notify.escalate.urls)),
        *([_WEBHOOK] if notify.webhook else []),
        *dict.fromkeys(map(_request_name, notify.requests)),
    ]


def _to_people(address: str, kinds: tuple[MessageKind, ...]) -> Iterator[Route]:
    service = AppriseAddress(address)
    for one in service.recipients:
        key = _key(f"False{address}") + (f".{_key(address + one)}" if one else "")
        name = f"a recipient at {_scheme(address)}" if one else _scheme(address)
        yield Route(key, name, kinds, partial(service.send, one), "", True, service.takes_pictures)


def _key(text: str) -> str:
    """A hash that names files, so what is hashed is part of their format."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _scheme(address: str) -> str:
    return match[0] if (match := re.match(r"\w{1,20}://", address)) else "an address"


def _host(config: RequestConfig) -> str:
    return urlsplit(config.url.get_secret_value()).netloc.rpartition("@")[2]


def _request_name(config: RequestConfig) -> str:
    return f"the request to {_host(config)}"


def _payload(message: Message, late: bool) -> dict[str, Any]:
    return message.payload | {"delayed": late or message.payload.get("delayed", False)}


def _post_to_webhook(url: str, message: Message, late: bool) -> None:
    request("POST", url, json=_payload(message, late))


def _send_request(config: RequestConfig, headers: dict[str, str], message: Message, late: bool) -> None:
    fields = _payload(message, late) | {"title": message.title, "link": message.link}
    url = PLACEHOLDER.sub(lambda name: quote(_text(fields.get(name[1])), ""), config.url.get_secret_value())
    body = config.json and _filled(config.json.get_secret_value(), fields)
    request(config.method, url, headers=headers, json=body)


def _filled(template: JsonValue, fields: dict[str, Any]) -> JsonValue:
    """JSON with its placeholders filled in. One that stands alone keeps the type of its field."""
    if isinstance(template, dict):
        return {key: _filled(value, fields) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, fields) for value in template]
    if not isinstance(template, str):
        return template
    if alone := PLACEHOLDER.fullmatch(template):
        return fields.get(alone[1])
    return PLACEHOLDER.sub(lambda name: _text(fields.get(name[1])), template)


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
