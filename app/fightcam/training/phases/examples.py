"""Recordings with a phase for each row, from CAVIAR files, labelled clips or a table of phases."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from fightcam.errors import DataError
from fightcam.frames import Floats, Frame
from fightcam.phases import observer
from fightcam.phases.caviar import is_caviar, read_caviar
from fightcam.phases.intervals import FIGHT, NORMAL, TIME_SLACK_S, AnnotatedTracks, PhaseInterval, Phases
from fightcam.phases.track_table import TrackTable, track_people
from fightcam.progress import with_progress
from fightcam.sources.file import read_video
from fightcam.sources.folders import find_videos
from fightcam.training.cache import Arrays, cached_features
from fightcam.training.dataset import Clip, load_clips
from fightcam.training.phases.table import is_phase_table, read_phase_table

UNKNOWN = -1
AUGMENTATIONS = ("plain", "mirrored", "distant")

_MAIN_TRACKS = 2
_MAIN_TRACK_SHARE = 0.3
_MOVING_SHARE = observer.PIXEL_MEASURES.index("moving_share")


@dataclass(frozen=True, slots=True)
class LabelledTracks:
    track_table: TrackTable
    phases: Phases
    """Each row's true phase. UNKNOWN rows are neither learnt from nor scored."""


@dataclass(frozen=True, slots=True)
class Example:
    clip: Clip
    intervals: Sequence[PhaseInterval]
    versions: list[LabelledTracks] = field(default_factory=list)
    """The footage as it is, then any augmented versions of it, which are only for training."""

    @property
    def plain(self) -> LabelledTracks:
        return self.versions[0]

    @property
    def has_pixels(self) -> bool:
        return self.plain.track_table.measures.shape[1] == len(observer.PIXEL_MEASURES)


def load_examples(source: Path, sets: Collection[str] = (), labels: Path | None = None) -> list[Example]:
    if source.is_dir() and not (source / "clips.csv").exists():
        files = sorted(path for path in source.rglob("[!.]*") if is_caviar(path))
        if files:
            _refuse_options(source, sets, labels)
            return _from_caviar(source, files)
    if is_phase_table(source):
        _refuse_options(source, sets, labels)
        examples = []
        for path, told in read_phase_table(source, source.parent).items():
            clip = Clip(path, _shows_trouble(told.intervals), source.stem, told.scene or str(path))
            examples.append(Example(clip, told.intervals))
        return _with_versions(examples)

    notes = read_phase_table(labels, source if source.is_dir() else source.parent) if labels else {}
    examples = []
    for clip in load_clips(source, sets):
        if note := notes.get(clip.path.resolve()):
            examples.append(Example(replace(clip, is_fight=_shows_trouble(note.intervals)), note.intervals))
        else:
            examples.append(Example(clip, [PhaseInterval(None, FIGHT, 0, math.inf)] if clip.is_fight else []))
    return _with_versions(examples)


def label_rows(track_table: TrackTable, intervals: Sequence[PhaseInterval]) -> Phases:
    """Each row's phase: normal outside all intervals.

    An interval without a track is about the main tracks.
    """
    phases = np.full(len(track_table), NORMAL)
    if intervals and intervals[0].track is not None:
        tracks = AnnotatedTracks(intervals)
        found = map(tracks.at, track_table.tracks.tolist(), track_table.times_s.tolist())
        phases[:] = [interval.phase if interval else NORMAL for interval in found]
        return phases
    times_s = track_table.times_s + TIME_SLACK_S
    for interval in intervals:
        if interval.phase != NORMAL:
            during = (times_s >= interval.start_s) & (times_s < interval.end_s)
            phases[during] = UNKNOWN
            for rows in main_tracks(track_table, during):
                phases[rows][during[rows]] = interval.phase
    return phases


def moving_area(track_table: TrackTable) -> Floats:
    """For each row, the share of the picture that moves within its box."""
    return track_table.measures[:, _MOVING_SHARE] * track_table.boxes[:, 2] * track_table.boxes[:, 3]


def main_tracks(track_table: TrackTable, during: np.ndarray | bool = True) -> list[slice]:
    """The one or two tracks with the most moving pixels, busiest first."""
    moving = moving_area(track_table) * during
    ranked = sorted(track_table.track_rows(), key=lambda rows: -moving[rows].sum())[:_MAIN_TRACKS]
    return [rows for rows in ranked if moving[rows].sum() > _MAIN_TRACK_SHARE * moving[ranked[0]].sum()]


def _shows_trouble(intervals: Sequence[PhaseInterval]) -> bool:
    return any(interval.phase != NORMAL for interval in intervals)


def _refuse_options(source: Path, sets: Collection[str], labels: Path | None) -> None:
    if sets or labels:
        raise DataError(f"{source}: holds its own phases, so --set and --labels do not apply")


def _from_caviar(source: Path, files: list[Path]) -> list[Example]:
    """Examples from CAVIAR files. With a video of the same name beside each, pixels are used too."""
    videos = {path.with_suffix(""): path for path in find_videos(source)}
    stems = [path.with_name(path.name[: path.name.lower().rindex(".xml")]) for path in files]
    lacking = [path for path, stem in zip(files, stems, strict=True) if stem not in videos]
    if 0 < len(lacking) < len(files):
        raise DataError(f"{lacking[0]}: has no video of the same name, though other files have one")
    examples = []
    for path, stem in with_progress(zip(files, stems, strict=True), "Tracks", len(files)):
        caviar = read_caviar(path)
        intervals = caviar.intervals
        track_table = (
            caviar.track_table()
            if lacking
            else track_people(read_video(videos[stem]), AnnotatedTracks(intervals))
        )
        clip = Clip(videos.get(stem, path), _shows_trouble(intervals), source.resolve().name, caviar.name)
        examples.append(
            Example(clip, intervals, [LabelledTracks(track_table, label_rows(track_table, intervals))])
        )
    return examples


def _with_versions(examples: list[Example]) -> list[Example]:
    """Tracks each clip. Sets with fights get augmented versions too, unless their labels name tracks."""
    fight_sets = {example.clip.set for example in examples if example.clip.is_fight}
    named = {example.clip.set for example in examples if any(s.track is not None for s in example.intervals)}
    tracked = []
    for example in examples:
        if example.intervals and example.intervals[0].box:
            _add_version(
                example, track_people(read_video(example.clip.path), AnnotatedTracks(example.intervals))
            )
        else:
            tracked.append(example)
    for augmentation in AUGMENTATIONS:
        chosen = [
            example
            for example in tracked
            if augmentation == "plain" or example.clip.set in fight_sets - named
        ]
        definition = {"phases": observer.VERSION, "view": augmentation}
        paths = [example.clip.path for example in chosen]
        stored = cached_features(
            paths, partial(_extract, augmentation), definition, f"Tracking ({augmentation})"
        )
        for example, arrays in zip(chosen, stored, strict=True):
            duration_s = float(arrays.pop("duration_s"))
            _add_version(example, TrackTable(**arrays, duration_s=duration_s))
    return examples


def _add_version(example: Example, track_table: TrackTable) -> None:
    seen = set(track_table.tracks.tolist())
    for interval in example.intervals:
        if interval.phase != NORMAL and interval.start_s > track_table.duration_s + observer.STEP_S:
            raise DataError(
                f"{example.clip.path}: a phase starts at {interval.start_s:g} s, after the video's end"
            )
        if interval.track is not None and interval.box is None and interval.track not in seen:
            raise DataError(f"{example.clip.path}: has no track {interval.track}; see `fightcam phases`")
    example.versions.append(LabelledTracks(track_table, label_rows(track_table, example.intervals)))


def _extract(augmentation: str, path: Path) -> Arrays:
    track_table = track_people(_frames(augmentation, path))
    return {column.name: np.asarray(getattr(track_table, column.name)) for column in fields(track_table)}


def _frames(augmentation: str, path: Path) -> Iterator[Frame]:
    """A clip's augmented frames. Each version starts a frame later, so it samples other moments too."""
    for frame in islice(read_video(path), AUGMENTATIONS.index(augmentation), None):
        gray = frame.gray
        if augmentation == "mirrored":
            gray = gray[:, ::-1]
        elif augmentation == "distant":
            rows, columns = (side // 2 for side in gray.shape)
            framed = cv2.copyMakeBorder(gray, rows, rows, columns, columns, cv2.BORDER_CONSTANT, value=100)
            gray = np.asarray(framed, np.uint8)
        yield Frame(gray, frame.time_s)
