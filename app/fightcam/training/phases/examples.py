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
from fightcam.phases.recording import TrackTable, record
from fightcam.phases.stretches import FIGHT, NORMAL, TIME_SLACK_S, AnnotatedTracks, Phases, Stretch
from fightcam.progress import with_progress
from fightcam.sources.file import find_videos, read_video
from fightcam.training.cache import Arrays, cached_features
from fightcam.training.dataset import Clip, load_clips
from fightcam.training.phases.table import is_phase_table, read_phase_table

UNKNOWN = -1
VIEWS = ("plain", "mirrored", "distant")

_PRINCIPALS = 2
_PRINCIPAL_SHARE = 0.3
_MOVING_SHARE = observer.PIXEL_MEASURES.index("moving_share")


@dataclass(frozen=True, slots=True)
class Take:
    recording: TrackTable
    phases: Phases
    """For each row. UNKNOWN rows are neither learnt from nor scored."""


@dataclass(frozen=True, slots=True)
class Example:
    clip: Clip
    stretches: Sequence[Stretch]
    takes: list[Take] = field(default_factory=list)
    """The footage as it is, then any altered views of it, which are only for training."""

    @property
    def plain(self) -> Take:
        return self.takes[0]

    @property
    def has_pixels(self) -> bool:
        return self.plain.recording.measures.shape[1] == len(observer.PIXEL_MEASURES)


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
            clip = Clip(path, _shows_trouble(told.stretches), source.stem, told.scene or str(path))
            examples.append(Example(clip, told.stretches))
        return _with_takes(examples)

    notes = read_phase_table(labels, source if source.is_dir() else source.parent) if labels else {}
    examples = []
    for clip in load_clips(source, sets):
        if note := notes.get(clip.path.resolve()):
            examples.append(Example(replace(clip, is_fight=_shows_trouble(note.stretches)), note.stretches))
        else:
            examples.append(Example(clip, [Stretch(None, FIGHT, 0, math.inf)] if clip.is_fight else []))
    return _with_takes(examples)


def label_rows(recording: TrackTable, stretches: Sequence[Stretch]) -> Phases:
    """Rows outside every stretch are normal. A stretch that names no track is about the principals."""
    phases = np.full(len(recording), NORMAL)
    if stretches and stretches[0].track is not None:
        tracks = AnnotatedTracks(stretches)
        found = map(tracks.at, recording.tracks.tolist(), recording.times_s.tolist())
        phases[:] = [stretch.phase if stretch else NORMAL for stretch in found]
        return phases
    times_s = recording.times_s + TIME_SLACK_S
    for stretch in stretches:
        if stretch.phase != NORMAL:
            during = (times_s >= stretch.start_s) & (times_s < stretch.end_s)
            phases[during] = UNKNOWN
            for rows in principals(recording, during):
                phases[rows][during[rows]] = stretch.phase
    return phases


def moving_area(recording: TrackTable) -> Floats:
    """For each row, the share of the picture that moves within its box."""
    return recording.measures[:, _MOVING_SHARE] * recording.boxes[:, 2] * recording.boxes[:, 3]


def principals(recording: TrackTable, during: np.ndarray | bool = True) -> list[slice]:
    """The one or two tracks with the most moving pixels, busiest first."""
    moving = moving_area(recording) * during
    ranked = sorted(recording.track_rows(), key=lambda rows: -moving[rows].sum())[:_PRINCIPALS]
    return [rows for rows in ranked if moving[rows].sum() > _PRINCIPAL_SHARE * moving[ranked[0]].sum()]


def _shows_trouble(stretches: Sequence[Stretch]) -> bool:
    return any(stretch.phase != NORMAL for stretch in stretches)


def _refuse_options(source: Path, sets: Collection[str], labels: Path | None) -> None:
    if sets or labels:
        raise DataError(f"{source}: holds its own phases, so --set and --labels do not apply")


def _from_caviar(source: Path, files: list[Path]) -> list[Example]:
    """With a video of the same name beside every file, the pixels are used too."""
    videos = {path.with_suffix(""): path for path in find_videos(source)}
    stems = [path.with_name(path.name[: path.name.lower().rindex(".xml")]) for path in files]
    lacking = [path for path, stem in zip(files, stems, strict=True) if stem not in videos]
    if 0 < len(lacking) < len(files):
        raise DataError(f"{lacking[0]}: has no video of the same name, though other files have one")
    examples = []
    for path, stem in with_progress(zip(files, stems, strict=True), "Tracks", len(files)):
        caviar = read_caviar(path)
        stretches = caviar.stretches
        recording = (
            caviar.recording() if lacking else record(read_video(videos[stem]), AnnotatedTracks(stretches))
        )
        clip = Clip(videos.get(stem, path), _shows_trouble(stretches), source.resolve().name, caviar.name)
        examples.append(Example(clip, stretches, [Take(recording, label_rows(recording, stretches))]))
    return examples


def _with_takes(examples: list[Example]) -> list[Example]:
    """A set that holds fights gets altered views of both classes, unless its labels name tracks."""
    fight_sets = {example.clip.set for example in examples if example.clip.is_fight}
    named = {example.clip.set for example in examples if any(s.track is not None for s in example.stretches)}
    tracked = []
    for example in examples:
        if example.stretches and example.stretches[0].box:
            _add_take(example, record(read_video(example.clip.path), AnnotatedTracks(example.stretches)))
        else:
            tracked.append(example)
    for view in VIEWS:
        chosen = [example for example in tracked if view == "plain" or example.clip.set in fight_sets - named]
        definition = {"phases": observer.VERSION, "view": view}
        paths = [example.clip.path for example in chosen]
        stored = cached_features(paths, partial(_extract, view), definition, f"Tracking ({view})")
        for example, arrays in zip(chosen, stored, strict=True):
            duration_s = float(arrays.pop("duration_s"))
            _add_take(example, TrackTable(**arrays, duration_s=duration_s))
    return examples


def _add_take(example: Example, recording: TrackTable) -> None:
    seen = set(recording.tracks.tolist())
    for stretch in example.stretches:
        if stretch.phase != NORMAL and stretch.start_s > recording.duration_s + observer.STEP_S:
            raise DataError(
                f"{example.clip.path}: a phase starts at {stretch.start_s:g} s, after the video's end"
            )
        if stretch.track is not None and stretch.box is None and stretch.track not in seen:
            raise DataError(f"{example.clip.path}: has no track {stretch.track}; see `fightcam phases`")
    example.takes.append(Take(recording, label_rows(recording, example.stretches)))


def _extract(view: str, path: Path) -> Arrays:
    recording = record(_frames(view, path))
    return {column.name: np.asarray(getattr(recording, column.name)) for column in fields(recording)}


def _frames(view: str, path: Path) -> Iterator[Frame]:
    """Each view starts a frame later than the last, so that it also samples other moments."""
    for frame in islice(read_video(path), VIEWS.index(view), None):
        gray = frame.gray
        if view == "mirrored":
            gray = gray[:, ::-1]
        elif view == "distant":
            rows, columns = (side // 2 for side in gray.shape)
            framed = cv2.copyMakeBorder(gray, rows, rows, columns, columns, cv2.BORDER_CONSTANT, value=100)
            gray = np.asarray(framed, np.uint8)
        yield Frame(gray, frame.time_s)
