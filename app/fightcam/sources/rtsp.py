"""Network cameras."""

import re
import time
from collections.abc import Generator, Iterable
from urllib.parse import quote

import av
from av.container import InputContainer

from fightcam.config.schema import CameraConfig
from fightcam.errors import VideoError
from fightcam.frames import Frame
from fightcam.sources.decoding import to_frame

_OPEN_S = 8.0
_FIRST_FRAME_S = 15.0  # decoding starts at a key frame
_BACKLOG_S = 10.0
_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "500000"}


def public_name(url: str) -> str:
    """Without the path too: some cameras take their password or a token there."""
    match = re.fullmatch(r"(\w+://)(?:[^/?]*@)?([^/?@]*)[^@]*", url)
    return match[1] + match[2] if match else "The RTSP camera"


def _with_login(config: CameraConfig) -> str:
    """People paste passwords that hold / # ? or @ without escaping them."""
    scheme, _, tail = config.source.partition("://")
    login, _, rest = tail.rpartition("@")
    if re.match(r"[^:/]*(:\d+)?/", login):  # a host comes first, so the @ belongs to the path
        login, rest = "", tail
    user, _, password = (quote(part, safe="%") for part in login.partition(":"))
    if config.username:
        user = quote(config.username, safe="")
    if config.password:
        password = quote(config.password.get_secret_value(), safe="")
    return f"{scheme}://{user}:{password}@{rest}" if user or password else f"{scheme}://{rest}"


def rtsp_frames(config: CameraConfig) -> Generator[Frame, None, None]:
    name = public_name(config.source)
    # FFmpeg's errors quote the address, so they are never chained.
    try:
        with av.open(
            _with_login(config),
            options=_OPTIONS,
            timeout=(_OPEN_S, config.timeout_s),
            metadata_errors="replace",
        ) as container:
            yield from _decode(container, name, config.timeout_s)
    except av.ExitError:
        raise VideoError(f"{name} does not answer, or has stalled.") from None
    except av.HTTPUnauthorizedError:
        raise VideoError(f"{name} refused the login. Check camera.username and the password.") from None
    except (av.FFmpegError, OSError) as error:
        raise VideoError(f"{name} cannot be read: {error.strerror}.") from None
    raise VideoError(f"{name} ended the stream.")


def _decode(container: InputContainer, name: str, timeout_s: float) -> Generator[Frame, None, None]:
    if not container.streams.video or container.streams.video[0].codec_context is None:
        raise VideoError(f"{name} sends no video that can be decoded.")
    stream = container.streams.video[0]
    since = last_at = time.monotonic()
    picture_due, busy_s, last_s = since + _FIRST_FRAME_S, 0.0, 0.0
    for packet in container.demux(stream):
        arrived = time.monotonic()
        if arrived > picture_due:  # also after FFmpeg's own timeout, which first flushes out a stale packet
            raise VideoError(f"{name} has stalled.")
        pictures: Iterable[av.VideoFrame] = ()
        try:  # noqa: SIM105
            pictures = stream.decode(packet)
        except av.InvalidDataError:
            pass  # the next key frame mends the picture
        for picture in pictures:
            last_s = last_s + arrived - last_at if picture.time is None else picture.time
            last_at, picture_due = arrived, arrived + timeout_s
            yield to_frame(picture, last_s)
        # Never having to wait for the network means that a backlog is growing. Reconnecting drops it.
        busy_s += time.monotonic() - arrived
        if arrived - since > _BACKLOG_S:
            if busy_s > 0.95 * (arrived - since):
                raise VideoError(f"{name} sends more than this computer can decode. Use its substream.")
            since, busy_s = arrived, 0.0
