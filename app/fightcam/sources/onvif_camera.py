"""Asks an ONVIF camera or recorder for its streams. The service never loads these large libraries."""

import logging
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

import requests
import zeep
from onvif import ONVIFWSDL
from requests.auth import HTTPDigestAuth
from zeep.exceptions import Fault, TransportError
from zeep.wsse.username import UsernameToken

from fightcam.errors import LoginRefused, VideoError
from fightcam.sources.offers import Choice, Offer, choose

_TIMEOUT_S = 8
_OVER_TCP = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}

logging.getLogger("zeep").setLevel(logging.ERROR)


def onvif_views(host: str, username: str | None, password: str | None) -> list[Choice]:
    """The streams to use for each view at `host`, which may have a port. Raises VideoError."""
    try:
        return _Camera(host, username, password).views()
    except requests.RequestException:
        raise VideoError(
            f"{host} does not answer. Turn ONVIF on in the camera, or give its port: HOST:8000"
        ) from None
    except (zeep.exceptions.Error, AttributeError, TypeError, ValueError) as error:
        if _is_refusal(error):
            raise LoginRefused(
                f"{host} refused the login. Some cameras need a separate ONVIF user."
            ) from None
        raise VideoError(
            f"{host} does not answer as an ONVIF camera. Give its stream's address instead."
        ) from None


def _is_refusal(error: Exception) -> bool:
    if isinstance(error, Fault):
        words = " ".join(map(str, (error.message, error.code, *(error.subcodes or ())))).lower()
        return "authoriz" in words or "authentic" in words
    return isinstance(error, TransportError) and error.status_code in (401, 403)


class _Camera:
    def __init__(self, host: str, username: str | None, password: str | None) -> None:
        self._host, self._username, self._password = host, username or "", password or ""
        self._session = requests.Session()
        self._session.trust_env = False  # a proxy for the internet does not know the site's cameras
        if username:
            self._session.auth = HTTPDigestAuth(self._username, self._password)
        self._skew = timedelta()
        self._hashes = True
        self._statuses: list[int] = []
        self._session.hooks["response"].append(lambda reply, **_: self._statuses.append(reply.status_code))

    def views(self) -> list[Choice]:
        device = self._service("devicemgmt", "/onvif/device_service")
        with suppress(zeep.exceptions.Error, AttributeError, TypeError, ValueError):
            now = device.GetSystemDateAndTime().UTCDateTime  # a login counts only at the camera's own time
            parts = (
                now.Date.Year,
                now.Date.Month,
                now.Date.Day,
                now.Time.Hour,
                now.Time.Minute,
                now.Time.Second,
            )
            self._skew = datetime(*parts, tzinfo=UTC) - datetime.now(UTC)
        place = self._call(device, "GetCapabilities", Category="All").Media.XAddr
        media = self._service("media", urlsplit(place).path)
        views: dict[str, list[Offer]] = defaultdict(list)
        for profile in self._call(media, "GetProfiles"):
            if source := profile.VideoSourceConfiguration:
                uri = self._call(media, "GetStreamUri", StreamSetup=_OVER_TCP, ProfileToken=profile.token).Uri
                views[source.SourceToken].append(
                    _offer(self._at_host(uri), profile.VideoEncoderConfiguration)
                )
        if not views:
            raise VideoError(f"{self._host} offers no video.")
        return [choose(offers) for offers in views.values()]

    def _service(self, name: str, path: str) -> Any:
        definition = ONVIFWSDL.get_definition(name)
        transport = zeep.Transport(session=self._session, operation_timeout=_TIMEOUT_S)
        client = zeep.Client(definition["path"], transport=transport, settings=zeep.Settings(strict=False))
        binding = f"{{{definition['namespace']}}}{definition['binding']}"
        return client.create_service(binding, f"http://{self._host}{path}")

    def _call(self, service: Any, operation: str, **arguments: object) -> Any:
        """Calls with the hashed password, and after a refusal with the plain one, as some cameras want."""
        if self._username:
            service._client.wsse = UsernameToken(
                self._username,
                self._password,
                use_digest=self._hashes,
                created=datetime.now(UTC) + self._skew,
                zulu_timestamp=True,
            )
        try:
            return service[operation](**arguments)
        except Fault as error:
            has_tried_enough = not self._hashes or 401 in self._statuses  # by then, HTTP digest as well
            if has_tried_enough or not (self._username and _is_refusal(error)):
                raise
        self._hashes = False
        return self._call(service, operation, **arguments)

    def _at_host(self, address: str) -> str:
        """A stream's address at the host that has answered. Cameras may name 0.0.0.0 instead."""
        stream, host = urlsplit(address.strip()), urlsplit(f"//{self._host}").hostname or ""
        host = f"[{host}]" if ":" in host else host
        return stream._replace(netloc=f"{host}:{stream.port}" if stream.port else host).geturl()


def _offer(address: str, encoder: Any) -> Offer:
    if not (encoder and encoder.Resolution):
        return Offer(address)
    fps = encoder.RateControl.FrameRateLimit if encoder.RateControl else 0
    return Offer(
        address, encoder.Resolution.Width, encoder.Resolution.Height, fps or 0, encoder.Encoding == "JPEG"
    )
