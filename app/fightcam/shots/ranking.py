"""From the frames of a video to its scored shots, and from those to the stretches that are violent."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2

from fightcam.frames import Frame
from fightcam.shots.segments import Segment, segments

_BRIDGED_GAP_S = 1.0
_THUMBNAIL_QUALITY = 60


class Span(NamedTuple):
    start_s: float
    end_s: float


@dataclass(slots=True)
class Shot:
    number: int
    """From 1, in time order."""

    start_s: float
    end_s: float
    score: float = -1.0
    """The score of the shot's highest segment."""

    violent_spans: list[Span] = field(default_factory=list)
    """Its segments at or above the threshold. In a short shot that is all of it or nothing."""

    thumbnail: bytes = b""
    """A JPEG of a key frame of its highest segment, if asked for."""

    @property
    def violent(self) -> bool:
        return bool(self.violent_spans)


def find_shots(
    frames: Iterable[Frame], score: Callable[[Segment], float], threshold: float, *, thumbnails: bool = False
) -> list[Shot]:
    """A video's scored shots, in time order, without gaps. Only a few seconds of pictures are held."""
    shots: list[Shot] = []
    for segment in segments(frames):
        if segment.starts_shot:
            shots.append(Shot(len(shots) + 1, segment.start_s, segment.end_s))
        shot, value = shots[-1], round(score(segment), 4)
        shot.end_s = segment.end_s
        if value >= threshold:
            _extend(shot.violent_spans, Span(segment.start_s, segment.end_s))
        if value > shot.score:
            shot.score = value
            if thumbnails:
                key = segment.key_frames[len(segment.key_frames) // 2]
                shot.thumbnail = cv2.imencode(".jpg", key, [cv2.IMWRITE_JPEG_QUALITY, _THUMBNAIL_QUALITY])[
                    1
                ].tobytes()
    return shots


def ranked(shots: Iterable[Shot]) -> list[Shot]:
    return sorted(shots, key=lambda shot: (-shot.score, shot.number))


def violent_parts(shots: Iterable[Shot]) -> list[Span]:
    """The violent spans, joined across cuts and across gaps too short to watch, such as a flash."""
    parts: list[Span] = []
    for shot in shots:
        for span in shot.violent_spans:
            _extend(parts, span)
    return parts


def other_parts(shots: Sequence[Shot]) -> list[Span]:
    """What the violent parts leave of the video."""
    edges = [shots[0].start_s, *(edge for part in violent_parts(shots) for edge in part), shots[-1].end_s]
    return [Span(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end > start]


def _extend(spans: list[Span], span: Span) -> None:
    if spans and span.start_s - spans[-1].end_s < _BRIDGED_GAP_S:
        span = Span(spans.pop().start_s, span.end_s)
    spans.append(span)
