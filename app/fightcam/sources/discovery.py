"""Finds ONVIF cameras on this computer's networks, by WS-Discovery.

The ONVIF library's own search asks only on the default route, and loses cameras that call themselves 0.0.0.0.
"""

import socket
import time
import uuid
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

from fightcam.config.addresses import own_addresses
from fightcam.errors import FightcamError

LISTEN_S = 5.0

_GROUP = ("239.255.255.250", 3702)
_ROUNDS = 2  # a datagram may be lost
_MAX_FOUND = 256
_PROBE = """<?xml version="1.0" encoding="UTF-8"?>
<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"
 xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"
 xmlns:d="http://schemas.xmlsoap.org/ws/2005/04/discovery"
 xmlns:dn="http://www.onvif.org/ver10/network/wsdl" xmlns:tds="http://www.onvif.org/ver10/device/wsdl">
<s:Header><a:Action>http://schemas.xmlsoap.org/ws/2005/04/discovery/Probe</a:Action>
<a:MessageID>urn:uuid:{id}</a:MessageID><a:To>urn:schemas-xmlsoap-org:ws:2005:04:discovery</a:To></s:Header>
<s:Body><d:Probe><d:Types>{kind}</d:Types></d:Probe></s:Body></s:Envelope>"""
_KINDS = ("dn:NetworkVideoTransmitter", "tds:Device")  # older cameras answer only to the first


class FoundCamera(NamedTuple):
    host: str
    """Its address, with the port of its ONVIF service if that is not 80."""

    name: str
    """What it calls itself and its model. It may be empty."""


def discover(listen_s: float = LISTEN_S) -> list[FoundCamera]:
    """The cameras that answer in this time. Raises FightcamError if there is no network to ask."""
    found: dict[str, FoundCamera] = {}
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as channel:
        for _ in range(_ROUNDS):
            if not sum(_ask(channel, address) for address in own_addresses()):
                raise FightcamError("This computer is on no network where cameras can be sought.")
            until = time.monotonic() + listen_s / _ROUNDS
            while (left_s := until - time.monotonic()) > 0 and len(found) < _MAX_FOUND:
                channel.settimeout(left_s)
                with suppress(OSError, ValueError, ElementTree.ParseError):  # anything may answer
                    answer, (sender, _port) = channel.recvfrom(65_535)
                    found |= {one.host: one for one in _cameras_in(answer, sender)}
    return sorted(found.values(), key=lambda one: socket.inet_aton(one.host.partition(":")[0]))


def _ask(channel: socket.socket, own_address: str) -> bool:
    with suppress(OSError):  # this network has no multicast
        channel.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(own_address))
        for kind in _KINDS:
            channel.sendto(_PROBE.format(id=uuid.uuid4(), kind=kind).encode(), _GROUP)
        return True
    return False


def _cameras_in(answer: bytes, sender: str) -> list[FoundCamera]:
    """The sender is believed, and not the host that it names: that is where a password will go."""
    cameras = []
    for match in ElementTree.fromstring(answer).iterfind(".//{*}ProbeMatch"):
        scopes = [urlsplit(one) for one in (match.findtext("{*}Scopes") or "").split()]
        places = [one for one in (match.findtext("{*}XAddrs") or "").split() if one.startswith("http://")]
        if places and any(scope.scheme == "onvif" for scope in scopes):
            named = dict(scope.path.strip("/").partition("/")[::2] for scope in scopes)
            words = " ".join(
                dict.fromkeys(unquote(named[key]) for key in ("name", "hardware") if key in named)
            )
            port = urlsplit(places[0]).port or 80
            host = sender if port == 80 else f"{sender}:{port}"
            cameras.append(FoundCamera(host, "".join(filter(str.isprintable, words))[:80]))
    return cameras
