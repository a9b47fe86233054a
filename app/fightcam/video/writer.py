"""Writes pictures, usually with the overlay on them, to an MP4 that a browser can play."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

import av

from fightcam.errors import VideoError
from fightcam.files import partial_video
from fightcam.frames import Image
from fightcam.overwriting import SIGNATURE
from fightcam.video.h264 import Encoder
from fightcam.video.sound import Sound


class VideoWriter:
    """Writes H.264 at the frames' own times. `path` is replaced only if the `with` block ends well."""

    def __init__(
        self,
        path: Path | str,
        *,
        preset: str = "veryfast",
        tags: Mapping[str, str] | None = None,
        sound_from: Path | None = None,
    ) -> None:
        self._path = Path(path)
        self._preset, self._sound_from = preset, sound_from
        self._tags = {"comment": SIGNATURE, **(tags or {})}

    def __enter__(self) -> Self:
        self._target = self._path.resolve()
        if self._target.exists() and not self._target.is_file():
            raise VideoError(f"{self._path}: cannot write the video: it is not a file")
        with self._as_video_error(), ExitStack() as cleanup:
            self._partial = cleanup.enter_context(partial_video(self._target.parent))
            self._container = av.open(str(self._partial), "w", "mp4", options={"movflags": "+faststart"})
            self._container.metadata.update(self._tags)
            self._sound = Sound(self._sound_from, self._container) if self._sound_from else None
            self._cleanup = cleanup.pop_all()
        self._encoder = Encoder(self._container, {"preset": self._preset})
        return self

    def write(self, bgr: Image, time_s: float) -> None:
        with self._as_video_error():
            self._encoder.write(bgr, time_s)
            if self._sound:
                self._sound.write_until(time_s)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._finish()
        finally:
            with suppress(av.FFmpegError, OSError):  # the first error is the one to report
                self._container.close()
            self._cleanup.close()

    def _finish(self) -> None:
        if self._encoder.is_empty:
            raise VideoError(f"{self._path}: there are no frames to write")
        with self._as_video_error():
            if self._sound:
                self._sound.finish()
            self._container.close()
            with self._partial.open("rb") as file:
                os.fsync(file.fileno())
            self._partial.replace(self._target)

    @contextmanager
    def _as_video_error(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            raise VideoError(f"{self._path}: cannot write the video: {error.strerror}") from error
