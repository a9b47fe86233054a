"""This computer's own addresses, and those that notifications go to."""

import fcntl
import logging
import socket
import struct
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apprise import Apprise

    from fightcam.config.schema import WebConfig

_SIOCGIFADDR = 0x8915

# Both quote addresses, which hold tokens.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).addHandler(logging.NullHandler())


def own_addresses() -> list[str]:
    """This computer's IPv4 addresses on its networks."""
    found = []
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            with suppress(OSError):  # the interface has no address
                reply = fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", name.encode()))
                found.append(socket.inet_ntoa(reply[20:24]))
    return [address for address in found if not address.startswith("127.")]


def page_url(web: "WebConfig") -> str | None:
    """It ends in a slash. None if there is no page."""
    if not web.password:
        return None
    if web.url:
        return f"{web.url.rstrip('/')}/"
    host = web.host if web.host not in ("0.0.0.0", "::") else next(iter(own_addresses()), "localhost")
    return f"http://{f'[{host}]' if ':' in host else host}:{web.port}/"


def apprise_for(address: str) -> "Apprise | None":
    """None for an address that it cannot use. Only a camera that has such addresses pays for the import."""
    from apprise import Apprise, AppriseAsset

    asset = AppriseAsset(
        app_id="fightcam", app_desc="fightcam", async_mode=False, image_url_mask="", image_url_logo=""
    )
    if (service := Apprise.instantiate(address, asset)) is None or not service.enabled:
        return None
    return Apprise(service, asset)
