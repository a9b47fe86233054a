"""An event's pictures as they may be shown or handed over today: under the masks drawn since, too."""

import hashlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av

from fightcam.config.schema import Config
from fightcam.errors import OutputError, VideoError
from fightcam.evidence.store import EventStore, StoredEvent
from fightcam.files import sha256_of
from fightcam.frames import Frame, Image, Polygon
from fightcam.sources.decoding import turned
from fightcam.sources.file import read_video
from fightcam.video.overlay import with_caption
from fightcam.video.pictures import masked_again, masked_picture
from fightcam.video.writer import VideoWriter

_KEPT_COPIES = 3
_encoding = threading.Lock()  # one at a time, as the detector needs the other cores


@dataclass(frozen=True, slots=True)
class EventMedia:
    """One event's snapshot and clip, under today's masks. Failures raise FightcamError or OSError."""

    event: StoredEvent
    config: Config
    """The settings of the whole device."""

    @property
    def new_masks(self) -> list[Polygon]:
        covered = () if self._turn else self.event.provenance.masks
        return [mask for mask in self._camera.privacy.masks if mask not in covered]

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
            whole = _decodes_cleanly(self.clip)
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

    def playable(self) -> Path:
        """The clip, or a copy of it, that a browser can play and that has today's masks."""
        return self._made(captioned=False) if self.new_masks or not _browsers_play(self.clip) else self.clip

    def captioned(self) -> Path:
        """A copy of the clip with the camera and the time under each frame."""
        return self._made(captioned=True)

    @property
    def _camera(self) -> Config:
        return self.config.of_event(self.event.start.camera)

    @property
    def _turn(self) -> int:
        """The degrees by which the camera has been turned since. Masks are drawn on today's picture."""
        then = self.event.provenance.rotation
        return 0 if then is None else (self._camera.camera.rotation - then) % 360

    def _made(self, captioned: bool) -> Path:
        folder, status = EventStore.of(self.config).copies, self.clip.stat()
        recipe = (self.new_masks, self._turn, captioned and self.begins, status.st_mtime_ns, status.st_size)
        path = folder / f"{self.event.id}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}.mp4"
        if path.exists():
            return path
        with _encoding:
            if not path.exists():
                folder.mkdir(0o750, exist_ok=True)
                for old in sorted(folder.iterdir(), key=lambda one: -one.stat().st_mtime)[_KEPT_COPIES - 1 :]:
                    old.unlink()
                with VideoWriter(path, preset="ultrafast") as writer:
                    for picture, time_s in self.pictures():
                        writer.write(
                            with_caption(picture, self._caption(time_s)) if captioned else picture, time_s
                        )
                if not self.clip.exists():  # deleted meanwhile
                    path.unlink(missing_ok=True)
        return path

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


def _decodes_cleanly(clip: Path) -> bool:
    """Whether every frame decodes, which stands in for the checksum that an old clip lacks."""
    try:
        with av.open(f"file:{clip}", format="mp4") as container:
            stream = container.streams.video[0]
            stream.codec_context.options = {"err_detect": "explode"}
            return sum(not picture.is_corrupt for picture in container.decode(stream)) == stream.frames
    except (av.FFmpegError, IndexError):
        return False
