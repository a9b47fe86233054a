"""An event's pictures as they may be shown or handed over today: under the masks drawn since, too."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

import av

from fightcam.config.schema import Config
from fightcam.errors import OutputError, VideoError
from fightcam.evidence.clips import decodes_cleanly
from fightcam.evidence.store import EventStore, StoredEvent
from fightcam.evidence.views import View, view_of
from fightcam.files import sha256_of
from fightcam.frames import Frame, Image, Polygon
from fightcam.sources.decoding import turned
from fightcam.sources.file import read_video, video_duration_s
from fightcam.video.overlay import with_caption
from fightcam.video.pictures import masked_again, masked_picture
from fightcam.video.stream import streamed_mp4


@dataclass(frozen=True)
class EventMedia:
    """One event's snapshot and clip, under today's masks. Failures raise FightcamError or OSError."""

    event: StoredEvent
    config: Config
    """The settings of the whole device."""

    @cached_property
    def view(self) -> View:
        return view_of(
            EventStore.of(self.config).database, self.event.view, self.event.start.camera, self.config
        )

    @property
    def new_masks(self) -> list[Polygon]:
        covered = () if self._turn else self.event.provenance.masks
        return [mask for mask in self.view.masks if mask not in covered]

    @property
    def alerted(self) -> datetime:
        return self.event.start.time.astimezone(self._camera.time_zone)

    @property
    def begins(self) -> datetime:
        """The local time of the clip's first frame."""
        begins = self.event.provenance.begins or self.alerted - timedelta(
            seconds=self.event.clip_alert_s or 0
        )
        return begins.astimezone(self._camera.time_zone)

    @property
    def name(self) -> str:
        return f"{self.event.start.camera}_{self.alerted:%Y-%m-%d_%H-%M-%S}"

    @property
    def clip(self) -> Path:
        """The clip as it is stored."""
        if self.event.clip is None:
            raise OutputError("This event has no clip.")
        return self.event.clip

    def check_clip(self) -> None:
        if recorded := self.event.provenance.clip_sha256:
            whole = sha256_of(self.clip) == recorded
        else:
            whole = decodes_cleanly(self.clip)  # an old clip has no checksum
        if not whole:
            raise VideoError("The clip has been damaged or changed since it was recorded.")

    def snapshot(self) -> bytes:
        if self.event.snapshot is None:
            raise OutputError("This event has no snapshot.")
        jpeg = self.event.snapshot.read_bytes()
        if self.new_masks and not (jpeg := masked_again(jpeg, self.new_masks, self._turn) or b""):
            raise VideoError("The snapshot is damaged.")
        return jpeg

    def frames(self) -> Iterator[Frame]:
        """The clip's frames, turned as the camera is today, but without the masks drawn since."""
        return (turned(frame, self._turn) for frame in read_video(self.clip))

    def pictures(self) -> Iterator[tuple[Image, float]]:
        masks = self.new_masks
        for frame in self.frames():
            yield masked_picture(frame, masks), frame.time_s

    @property
    def plays_as_stored(self) -> bool:
        """Whether a browser can play the stored clip, and it has today's masks."""
        return not self.new_masks and _browsers_play(self.clip)

    def encoded(self, captioned: bool, on_progress: Callable[[float], None]) -> Generator[bytes, None, None]:
        """The clip as H.264, made as it is read; if `captioned`, with the camera and time under each frame.

        `on_progress` gets the share that is done, and may raise to end it.
        """
        length_s = video_duration_s(self.clip) or 1.0

        def pictures() -> Iterator[tuple[Image, float]]:
            for picture, time_s in self.pictures():
                on_progress(min(time_s / length_s, 1.0))
                yield with_caption(picture, self._caption(time_s)) if captioned else picture, time_s

        return streamed_mp4(pictures())

    @property
    def _camera(self) -> Config:
        return self.config.of_event(self.event.start.camera)

    @property
    def _turn(self) -> int:
        """The degrees by which the camera has been turned since. Masks are drawn on today's picture."""
        then = self.event.provenance.rotation
        return 0 if then is None else (self.view.rotation - then) % 360

    def _caption(self, time_s: float) -> str:
        start = self.event.start
        time = self.begins.astimezone(UTC) + timedelta(seconds=time_s)
        doubt = "" if start.clock_synced else " (clock not synchronised)"
        return f"{start.camera}  {time.astimezone(self._camera.time_zone):%Y-%m-%d %H:%M:%S %Z}{doubt}"


def _browsers_play(clip: Path) -> bool:
    try:
        with av.open(f"file:{clip}", format="mp4") as container:
            codec = container.streams.video[0].codec_context
            return codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p")
    except (av.FFmpegError, IndexError) as error:
        raise VideoError("The clip is damaged.") from error
