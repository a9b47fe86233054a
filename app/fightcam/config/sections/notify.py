"""The `notify` section, and the addresses that it takes."""

import json
import logging
import re
import warnings
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, Secret, SecretStr, model_validator

from fightcam.config.fields import Number, Section

if TYPE_CHECKING:
    from apprise import NotifyBase

MessageKind = Literal[
    "fight_start",
    "fight_end",
    "pre_fight",
    "unanswered",
    "acknowledged",
    "fault",
    "recovered",
    "reminder",
    "digest",
    "advice",
]
PLACEHOLDER = re.compile(r"\{(\w+)\}")

_FIELDS = (
    *("id", "event_type", "camera", "time", "score", "zone", "duration_s", "test", "delayed"),
    *("title", "message", "link"),
)

_Template = TypeVar("_Template", SecretStr, Secret[JsonValue])

# The logs of these libraries quote addresses, which hold tokens.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).addHandler(logging.NullHandler())


def apprise_service(address: str) -> "NotifyBase":
    """Raises ValueError if Apprise cannot use it. Only a camera that has an address pays for the import."""
    from apprise import Apprise, AppriseAsset

    asset = AppriseAsset(
        app_id="fightcam", app_desc="fightcam", async_mode=False, image_url_mask="", image_url_logo=""
    )
    if (service := Apprise.instantiate(address, asset)) is None or not service.enabled:
        raise ValueError("is not an address that Apprise knows, or lacks a part; see docs/notifications.md")
    return service


def _web_address(address: SecretStr) -> SecretStr:
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", address.get_secret_value()):
        raise ValueError("must be an address that starts with http:// or https://")
    return address


def _notify_address(address: SecretStr) -> SecretStr:
    apprise_service(address.get_secret_value())
    return address


def _has_fixed_host(address: SecretStr) -> SecretStr:
    try:
        parts = urlsplit(address.get_secret_value())
        is_plain = parts.hostname and parts.port != 0 and not PLACEHOLDER.search(parts.netloc)
    except ValueError:  # its text would quote the address
        is_plain = False
    if not is_plain or "#" in address.get_secret_value():
        raise ValueError("needs a fixed host and port; in a password, write / ? # as %2F %3F %23")
    return address


def _known_placeholders(template: _Template) -> _Template:
    if not set(PLACEHOLDER.findall(json.dumps(template.get_secret_value()))) <= set(_FIELDS):
        raise ValueError(f"has an unknown name in braces; these exist: {', '.join(_FIELDS)}")
    return template


def _fits_a_header(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~][ -~]*", value.get_secret_value()):
        raise ValueError("must be one line of plain ASCII")
    return value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _in_capitals(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


WebAddress = Annotated[SecretStr, AfterValidator(_web_address)]
NotifyAddress = Annotated[SecretStr, AfterValidator(_notify_address)]


class EscalateConfig(Section):
    """Who else is told of a fight that nobody acknowledges."""

    after_s: Number = Field(default=60, ge=1, le=3600, description="Seconds from the alert.")
    urls: tuple[NotifyAddress, ...] = Field(
        default=(),
        max_length=8,
        description="Apprise addresses.",
        examples=[["mailtos://user:password@example.org?to=owner@example.org"]],
    )


warnings.filterwarnings("ignore", 'Field name "json" in "RequestConfig"')  # it hides a deprecated method


class RequestConfig(Section):
    """One HTTP request. In `url` and `json`, a name in braces, such as {camera}, is an event's field."""

    when: Annotated[tuple[MessageKind, ...], BeforeValidator(_as_list)] = Field(
        default=("fight_start",), min_length=1, description="One kind of message, or a list."
    )
    method: Annotated[Literal["GET", "POST", "PUT"], BeforeValidator(_in_capitals)] = Field(
        default="POST", description="The HTTP method."
    )
    url: Annotated[WebAddress, AfterValidator(_has_fixed_host), AfterValidator(_known_placeholders)] = Field(
        description="The address. It may start with user:password@ for basic authentication."
    )
    json: Annotated[Secret[JsonValue], AfterValidator(_known_placeholders)] | None = Field(  # type: ignore[assignment]
        default=None, description="The body.", examples=[{"score": "{score}", "duration": 30}]
    )
    headers: dict[
        Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")],
        Annotated[SecretStr, AfterValidator(_fits_a_header)],
    ] = Field(default={}, description="Further headers.", examples=[{"Authorization": "Bearer TOKEN"}])

    @model_validator(mode="after")
    def _get_has_no_body(self) -> Self:
        if self.method == "GET" and self.json is not None:
            raise ValueError("a GET has no json; use POST, or put the fields into the url")
        return self


class NotifyConfig(Section):
    """Messages to a phone or a mailbox, with no server of your own."""

    urls: tuple[NotifyAddress, ...] = Field(
        default=(),
        max_length=8,
        description="Apprise addresses: ntfy, Telegram, Pushover, e-mail and many more. Each is told of "
        "fights, and of a camera or disk that fails.",
        examples=[["ntfys://ntfy.example/TOPIC"]],
    )
    webhook: WebAddress | None = Field(
        default=None,
        description="It gets each event's JSON, as MQTT carries it, by POST.",
        examples=["https://example.org/hook"],
    )
    send_snapshots: bool = Field(default=False, description="Attach a picture to each message about a fight.")
    weekly_digest: bool = Field(
        default=False,
        description="Once a week: alerts, marks, hours blind or disarmed, and what awaits review.",
    )
    heartbeat: WebAddress | None = Field(
        default=None,
        description="It is fetched once a minute, so that an outside monitor notices a dead device.",
        examples=["https://example.org/ping"],
    )
    requests: tuple[RequestConfig, ...] = Field(
        default=(),
        max_length=16,
        description="HTTP requests of your own shape, for a recorder or an alarm panel.",
        examples=[
            [
                {
                    "when": "fight_start",
                    "method": "POST",
                    "url": "http://nvr.example/{camera}",
                    "json": {"score": "{score}"},
                    "headers": {},
                }
            ]
        ],
    )
    escalate: EscalateConfig = Field(default_factory=EscalateConfig)
