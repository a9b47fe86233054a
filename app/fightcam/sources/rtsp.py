"""Network cameras."""

import re
import socket
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException, parse_headers
from urllib.parse import quote, urlsplit

import av
from av.container import InputContainer

from fightcam.config.sections.camera import CameraConfig
from fightcam.errors import LoginRefused, VideoError
from fightcam.frames import Frame, Packet
from fightcam.sources.batches import in_batches
from fightcam.sources.decoding import SIZE_LIMIT, check_headers, decode, to_frame
from fightcam.sources.stream_clock import StreamClock
from fightcam.sources.taps import BatchWindow, PacketTap

_OPEN_S = 8.0
_FIRST_FRAME_S = 15.0  # decoding starts at a key frame
_BACKLOG_S = 10.0
_MAX_PAUSE_S = 0.05
_OPTIONS = SIZE_LIMIT | {
    "rtsp_transport": "tcp+udp",
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
    "analyzeduration": "500000",
    "fpsprobesize": "0",  # guessing the rate from wrong timestamps can take as long as the timeout
}


Packets = Generator[Packet, None, None]


def public_name(url: str) -> str:
    """A stream's scheme and host, for messages. Some cameras take a password or token in the path."""
    match = re.fullmatch(r"(\w+://)(?:[^/?]*@)?([^/?@]*)[^@]*", url)
    return match[1] + match[2] if match else "The RTSP camera"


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
    return f"{scheme}://{user}:{password}@{rest}" if user or password else f"{scheme}://{rest}"


def rtsp_frames(
    config: CameraConfig, tap: PacketTap, batch_window: BatchWindow
) -> Generator[Frame, None, None]:
    with _open(config, config.source) as (container, stream):
        yield from _decode(container, stream, config, tap, batch_window)


def rtsp_packets(config: CameraConfig, address: str) -> Packets:
    """A stream's packets, without decoding them."""
    name, clock = public_name(address), StreamClock()
    with _open(config, address) as (container, stream):
        packer, due_at = _Packer(stream, config.rotation), time.monotonic() + _FIRST_FRAME_S
        for packet in container.demux(stream):
            if (arrived := time.monotonic()) > due_at:
                raise VideoError(f"{name} has stalled.")
            check_headers(stream, packet, name)
            if packet.size and (packed := packer.pack(packet, clock.push(_stamp_s(packet), arrived))):
                due_at = arrived + config.timeout_s
                yield packed


@contextmanager
def _open(config: CameraConfig, address: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Opens a stream. It always ends in a VideoError, as a live stream should not end."""
    name, url = public_name(address), _with_login(config, address)
    timeout = (_OPEN_S, config.timeout_s)
    # FFmpeg's errors quote the address, so they are never chained.
    try:
        with av.open(url, options=_OPTIONS, timeout=timeout, metadata_errors="replace") as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise VideoError(f"{name} sends no video that can be decoded.")
            yield container, container.streams.video[0]
    except av.ExitError:
        raise VideoError(f"{name} does not answer, or has stalled.") from None
    except av.HTTPUnauthorizedError:
        raise LoginRefused(f"{name} {_why_refused(url)}") from None
    except (av.FFmpegError, OSError) as error:
        raise VideoError(f"{name} cannot be read: {error.strerror}.") from None
    raise VideoError(f"{name} ended the stream.")


class _Packer:
    """Converts packets from the first key frame on, and gives each key frame the stream's headers."""

    def __init__(self, stream: av.VideoStream, rotation: int) -> None:
        self._codec, self._rotation = stream.codec_context.name, rotation
        self._headers = stream.codec_context.extradata or b""
        self._begun = False

    def pack(self, packet: av.Packet, time_s: float) -> Packet | None:
        is_key = packet.is_keyframe
        self._begun |= is_key
        data = self._headers + bytes(packet) if is_key else bytes(packet)
        return Packet(data, time_s, is_key, self._codec, self._rotation) if self._begun else None


def _stamp_s(packet: av.Packet) -> float | None:
    base = packet.time_base
    return None if packet.pts is None or base is None else packet.pts * base.numerator / base.denominator


def _why_refused(url: str) -> str:
    """Why a login failed.

    It asks without one, which is no attempt. FFmpeg answers the last digest offered.
    """
    with suppress(OSError, ValueError, HTTPException):
        address = urlsplit(url)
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


def _decode(
    container: InputContainer,
    stream: av.VideoStream,
    config: CameraConfig,
    tap: PacketTap,
    batch_window: BatchWindow,
) -> Generator[Frame, None, None]:
    name, timeout_s, packer = public_name(config.source), config.timeout_s, _Packer(stream, config.rotation)
    stream.codec_context.thread_count = 1  # for a small stream, waking threads costs more than it saves
    since = next_at = time.monotonic()
    picture_due, busy_s, clock = since + _FIRST_FRAME_S, 0.0, StreamClock()
    for batch in in_batches(container.demux(stream), batch_window, clock):
        arrived, frames = batch[-1].read_at, []
        if arrived > picture_due:  # also after FFmpeg's own timeout, which first flushes out a stale packet
            raise VideoError(f"{name} has stalled.")
        for count, (packet, read_at, unread_s) in enumerate(batch, 1):
            frames += [
                to_frame(one, clock.push(one.time, read_at, unread_s), stream.codec_context)
                for one in decode(stream, packet, name) or ()
            ]
            if (listener := tap.listener) and packet.size and (packed := packer.pack(packet, clock.time_s)):
                listener(packed, (len(batch) - count) * clock.step_s)
        if frames:
            # A burst is spread out at twice its real speed, or most of it would be dropped as stale.
            if (pause_s := next_at - time.monotonic()) > 0:
                time.sleep(pause_s)
                busy_s -= pause_s
            next_at = time.monotonic() + min(clock.step_s / 2, _MAX_PAUSE_S)
            picture_due = time.monotonic() + timeout_s
            yield from frames
        # Never having to wait for the network means that a backlog is growing. Reconnecting drops it.
        busy_s += time.monotonic() - arrived
        if arrived - since > _BACKLOG_S:
            if busy_s > 0.95 * (arrived - since):
                raise VideoError(f"{name} sends more than this computer can decode. Use its substream.")
            since, busy_s = arrived, 0.0
