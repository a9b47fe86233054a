"""Carries a file's sound over into a new MP4."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer

_RATE = 48_000
_GAP_S = 0.2
_JOIN_S = 1.0


class Sound:
    """Re-encodes sound to AAC, as recorders use kinds that an MP4 cannot hold. Damaged sound just ends."""

    def __init__(self, source: Path, container: OutputContainer) -> None:
        self._container, self._samples = container, 0
        self._frames: Iterator[av.AudioFrame] = iter(())
        self._stream: av.AudioStream | None = None
        with suppress(av.FFmpegError, OSError), av.open(f"file:{source}", metadata_errors="replace") as probe:
            if probe.streams.audio and probe.streams.audio[0].codec_context and probe.streams.video:
                self._stream = container.add_stream("aac", _RATE, layout="stereo")
                self._frames = self._read(source)

    def write_until(self, time_s: float) -> None:
        while self._stream and self._samples < time_s * _RATE and (frame := next(self._frames, None)):
            frame.pts, frame.time_base = self._samples, Fraction(1, _RATE)
            self._samples += frame.samples
            self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        if self._stream:
            self._container.mux(self._stream.encode(None))

    def _read(self, source: Path) -> Iterator[av.AudioFrame]:
        """The sound from the first picture on, with silence in any gap."""
        with (
            suppress(av.FFmpegError, OSError, ValueError),
            av.open(f"file:{source}", metadata_errors="replace") as file,
        ):
            video, resampler = file.streams.video[0], av.AudioResampler("fltp", "stereo", _RATE)
            origin_s, given_s = float((video.start_time or 0) * (video.time_base or 0)), 0.0
            for frame in file.decode(audio=0):
                time_s = given_s if frame.time is None else frame.time - origin_s
                if given_s and time_s < given_s - _JOIN_S:  # a second recording follows
                    origin_s, time_s = origin_s + time_s - given_s, given_s
                if time_s < given_s - _GAP_S:
                    continue
                while time_s - given_s > _GAP_S:
                    silence = av.AudioFrame.from_ndarray(
                        np.zeros((2, _RATE // 10), np.float32), "fltp", "stereo"
                    )
                    silence.sample_rate, given_s = _RATE, given_s + 0.1
                    yield silence
                frame.pts = None
                for converted in resampler.resample(frame):
                    given_s += converted.samples / _RATE
                    yield converted
