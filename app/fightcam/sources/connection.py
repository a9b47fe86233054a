"""Opens a network camera's stream, and says in words what is wrong if that fails."""

import errno
import re
import socket
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPException, parse_headers
from urllib.parse import quote, urlsplit

import av
from av.container import InputContainer

from fightcam.config.sections.camera import RTSP, CameraConfig
from fightcam.errors import LoginRefused, VideoError
from fightcam.sources.decoding import SIZE_LIMIT
from fightcam.sources.trust import Trust, verifiable_name

WRONG_CODEC = (
    "sends no video that can be decoded. Set it to H.264, unencrypted, with a key frame every few seconds."
)

_OPEN_S = 8.0
_TLS_PORTS = {"rtsps": 322, "https": 443}
_OPTIONS = SIZE_LIMIT | {
    "analyzeduration": "500000",
    "fpsprobesize": "0",  # guessing the rate from wrong timestamps can take as long as the timeout
}
_RTSP_OPTIONS = {"rtsp_transport": "tcp+udp", "rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
_WRONG_PATH = "answers, but has no stream at that path. Check the end of the address."


def public_name(url: str) -> str:
    """A stream's scheme and host, for messages. Some cameras take a password or token in the path."""
    match = re.fullmatch(r"(\w+://)(?:[^/?]*@)?([^/?@]*)[^@]*", url)
    return match[1] + match[2] if match else "The network camera"


@contextmanager
def open_stream(
    config: CameraConfig, address: str, trust: Trust
) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Opens RTSP, or JPEGs over HTTP. It always ends in a VideoError, as a live stream should not end."""
    name, url, is_rtsp = public_name(address), _with_login(config, address), address.startswith(RTSP)
    options, is_open = _OPTIONS | (_RTSP_OPTIONS if is_rtsp else {}), False
    # FFmpeg's errors quote the address, so they are never chained.
    try:
        with ExitStack() as stack:
            options |= stack.enter_context(_tls_options(url, trust))
            container = av.open(
                url,
                format=None if is_rtsp else "mpjpeg",
                options=options,
                timeout=(_OPEN_S, config.timeout_s),
                metadata_errors="replace",
            )
            stack.enter_context(container)
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise VideoError(f"{name} {WRONG_CODEC}")
            is_open = True
            yield container, container.streams.video[0]
    except av.ExitError:
        raise VideoError(f"{name} does not answer, or has stalled.") from None
    except av.HTTPUnauthorizedError:
        raise LoginRefused(f"{name} {_why_refused(url)}") from None
    except (av.FFmpegError, OSError) as error:
        cause = None if is_open else _why_not_opened(error, is_rtsp)
        raise VideoError(f"{name} {cause or f'cannot be read: {error.strerror or error}.'}") from None
    raise VideoError(f"{name} ended the stream.")


def _with_login(config: CameraConfig, address: str) -> str:
    """The address with its login escaped, as people paste passwords that hold / # ? or @."""
    scheme, _, tail = address.partition("://")
    login, _, rest = tail.rpartition("@")
    if re.match(r"[^:/]*(:\d+)?/", login):  # a host comes first, so the @ belongs to the path
        login, rest = "", tail
    user, _, password = (quote(part, safe="%") for part in login.partition(":"))
    if config.username:
        user = quote(config.username, safe="")
    if config.password:
        password = quote(config.password.get_secret_value(), safe="")
    if scheme == "rtsps":  # UniFi's addresses ask for a second encryption, whose keys FFmpeg does not read
        rest = rest.removesuffix("?enableSrtp")
    return f"{scheme}://{user}:{password}@{rest}" if user or password else f"{scheme}://{rest}"


@contextmanager
def _tls_options(url: str, trust: Trust) -> Iterator[dict[str, str]]:
    """Checks the camera's certificate, and gives the options that hold FFmpeg's own connection to it."""
    if (scheme := url.partition(":")[0]) not in _TLS_PORTS:
        yield {}
        return
    try:
        address = urlsplit(url)
        der = trust.certificate(address.hostname or "", address.port or _TLS_PORTS[scheme])
    except VideoError as error:
        raise VideoError(f"{public_name(url)} {error}") from None
    except ValueError:
        raise VideoError(f"{public_name(url)} is not a valid address.") from None
    with tempfile.NamedTemporaryFile("w") as file:
        print(ssl.DER_cert_to_PEM_cert(der), file=file, flush=True)
        name = verifiable_name(der)
        yield {"tls_verify": "1", "ca_file": file.name, "verifyhost": name} if name else {"tls_verify": "0"}


def _why_not_opened(error: av.FFmpegError | OSError, is_rtsp: bool) -> str | None:
    if isinstance(error, av.HTTPNotFoundError | av.HTTPBadRequestError):
        return _WRONG_PATH
    if isinstance(error, av.HTTPForbiddenError):
        return "answers, but forbids that stream. Check the end of the address, and this user's rights."
    if isinstance(error, av.HTTPError):
        return (
            "answers, but does not give that stream. Check the end of the address, and that it is turned on."
        )
    if isinstance(error, ssl.SSLError):
        return "does not speak TLS on that port, or only an outdated kind."
    if isinstance(error, av.InvalidDataError | av.EOFError) or (error.errno == errno.EIO and not is_rtsp):
        wanted = "an RTSP video stream" if is_rtsp else "a stream of JPEGs, but perhaps a page or one picture"
        return f"answers, but that is not {wanted}. Check the port and the end of the address."
    if error.errno == errno.ECONNREFUSED:
        return "refuses the connection. Check the port, and that streaming is turned on in the camera."
    if error.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH) or isinstance(error, TimeoutError):
        return "cannot be reached. Check its power, its cable and its address."
    return None


def _why_refused(url: str) -> str:
    """Why a login failed.

    It asks without one, which is no attempt. FFmpeg answers the last digest offered.
    """
    with suppress(OSError, ValueError, HTTPException):
        if (address := urlsplit(url)).scheme != "rtsp":
            raise ValueError("only plain RTSP is asked")
        public = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
        with socket.create_connection((address.hostname, address.port or 554), _OPEN_S) as connection:
            connection.sendall(f"DESCRIBE {public} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
            with connection.makefile("rb") as reply:
                reply.readline(1024)
                offers = parse_headers(reply).get_all("WWW-Authenticate", [])
        digests = [offer for offer in offers if offer.lower().startswith("digest")]
        if digests and (wanted := re.search(r'(?i)algorithm="?(SHA-[\d-]{3,7})', digests[-1])):
            return f"asks for a {wanted[1]} digest login, which fightcam lacks. Set its RTSP digest to MD5."
    return "refused the login. Check camera.username and the password."
