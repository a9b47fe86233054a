"""This computer's own addresses, and the page's."""

import fcntl
import socket
import struct
from contextlib import suppress

from fightcam.config.sections.web import WebConfig

_SIOCGIFADDR = 0x8915


def own_addresses() -> list[str]:
    """This computer's IPv4 addresses on its networks."""
    found = []
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            with suppress(OSError):  # the interface has no address
                reply = fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", name.encode()))
                found.append(socket.inet_ntoa(reply[20:24]))
    return [address for address in found if not address.startswith("127.")]


def page_url(web: WebConfig) -> str | None:
    """The address of the web page, ending in a slash; None if there is no page."""
    if not web.password:
        return None
    if web.url:
        return f"{web.url.rstrip('/')}/"
    host = web.host if web.host not in ("0.0.0.0", "::") else next(iter(own_addresses()), "localhost")
    scheme, port = ("https", web.tls_port) if web.tls and not web.is_local else ("http", web.port)
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}/"
