"""Finds the videos in folders."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from fightcam.sources.file import is_video

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = frozenset(
    ".264 .265 .3gp .asf .avi .dav .flv .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg "  # noqa: SIM905
    ".mts .mxf .ogv .ts .vob .webm .wmv .y4m".split()
)
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".webp")


def find_videos(folder: Path) -> list[Path]:
    """The files at any depth that have a video's ending, in name order."""
    return [path for path in _visible_files(folder) if _is_named_as_video(path)]


def videos_and_others(
    paths: Iterable[Path], without: Iterable[Path | None] = ()
) -> tuple[list[Path], list[Path]]:
    """Replaces each folder with its videos, whatever their endings. Also gives the files that it leaves out.

    A folder without videos stays, so that reading it reports that. `without` are outputs that may lie inside.
    """
    outputs = [output.resolve() for output in without if output]
    videos, others = list[Path](), list[Path]()
    for path in paths:
        below = {one for one in outputs if one.is_dir() and path.resolve() in one.parents}
        inside = [one for one in _visible_files(path) if below.isdisjoint(one.resolve().parents)]
        readable = {one: _is_named_as_video(one) or _turns_out_a_video(one) for one in inside}
        videos += [one for one in inside if readable[one]] or [path]
        others += [one for one in inside if not readable[one]]
    if others:
        log.warning("%s", skipped_in_words(others))
    return videos, others


def expand_folders(paths: Iterable[Path]) -> list[Path]:
    return videos_and_others(paths)[0]


def skipped_in_words(files: Sequence[Path]) -> str:
    endings = Counter(file.suffix.lower() or "without an ending" for file in files).most_common()
    kinds = ", ".join(f"{count} {ending}" for ending, count in endings[:8]) + ", ..." * (len(endings) > 8)
    return f"{len(files)} skipped, as no video could be read from them: {kinds}"


def _visible_files(folder: Path) -> list[Path]:
    """Hidden ones, such as macOS's `._` twins, are left out."""
    return sorted(
        path
        for path in (folder.rglob("*") if folder.is_dir() else ())
        if not path.is_dir() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _is_named_as_video(path: Path) -> bool:
    """A broken link counts, so that reading it reports that. A pipe or a device would never end."""
    return path.suffix.lower() in VIDEO_SUFFIXES and (path.is_file() or not path.exists())


def _turns_out_a_video(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() not in _PICTURE_SUFFIXES and is_video(path)
