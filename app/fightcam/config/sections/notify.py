"""The `notify` section, and the addresses that it takes."""

import logging
import re
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field, SecretStr

from fightcam.config.fields import Section

if TYPE_CHECKING:
    from apprise import Apprise

# The logs of these libraries quote addresses, which hold tokens.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).addHandler(logging.NullHandler())


def apprise_for(address: str) -> "Apprise | None":
    """None for an address that it cannot use. Only a camera that has such addresses pays for the import."""
    from apprise import Apprise, AppriseAsset

    asset = AppriseAsset(
        app_id="fightcam", app_desc="fightcam", async_mode=False, image_url_mask="", image_url_logo=""
    )
    if (service := Apprise.instantiate(address, asset)) is None or not service.enabled:
        return None
    return Apprise(service, asset)


def _web_address(address: SecretStr) -> SecretStr:
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", address.get_secret_value()):
        raise ValueError("must be an address that starts with http:// or https://")
    return address


def _notify_address(address: SecretStr) -> SecretStr:
    if apprise_for(address.get_secret_value()) is None:
        raise ValueError("is not an address that Apprise knows, or lacks a part; see docs/notifications.md")
    return address


WebAddress = Annotated[SecretStr, AfterValidator(_web_address)]
NotifyAddress = Annotated[SecretStr, AfterValidator(_notify_address)]


class NotifyConfig(Section):
    """Messages to a phone or a mailbox, with no server of your own."""

    urls: tuple[NotifyAddress, ...] = Field(
        default=(),
        max_length=8,
        description="Apprise addresses: ntfy, Telegram, Pushover, e-mail and many more. Each is told of "
        "fights, and of a camera or disk that fails.",
        examples=[["ntfys://ntfy.example/a-long-secret-topic"]],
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
