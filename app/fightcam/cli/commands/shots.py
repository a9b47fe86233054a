"""`fightcam shots`: rank the shots of an edited video."""

import logging
import math
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import click
from rich.console import Console

from fightcam.errors import VideoError
from fightcam.files import write_atomically
from fightcam.frames import Frame
from fightcam.overwriting import refuse_overwriting
from fightcam.progress import with_progress
from fightcam.shots import listing
from fightcam.shots.contact_sheet import contact_sheet
from fightcam.shots.edit_list import edit_list
from fightcam.shots.ranking import find_shots, other_parts, violent_parts
from fightcam.shots.scorer import load_scorer
from fightcam.sources.file import read_video, video_duration_s
from fightcam.sources.folders import expand_folders

log = logging.getLogger(__name__)

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each shot.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Print only the N highest shots.")
@click.option("--in-order", is_flag=True, help="Print in time order, not highest first.")
@click.option("--html", type=_FILE, help="Write a contact sheet with a timeline (.html).")
@click.option("--skip-list", type=_FILE, help="Write an mpv edit list without the violent parts (.edl).")
@click.option("--jump-list", type=_FILE, help="Write an mpv edit list of the violent parts alone (.edl).")
@click.option("--threshold", type=float, help="Above 0, up to 1. Lower finds more.  [default: the model's]")
@click.option("--model", type=_FILE, help="A model from `fightcam train --method shots`.")
def command(
    paths: tuple[Path, ...],
    as_json: bool,
    as_csv: bool,
    top: int | None,
    in_order: bool,
    html: Path | None,
    skip_list: Path | None,
    jump_list: Path | None,
    threshold: float | None,
    model: Path | None,
) -> None:
    """Cut videos, or folders of them, into shots and rank them, most violent first."""
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    if threshold is not None and not 0 < threshold <= 1:
        raise click.BadParameter("must be above 0 and at most 1", param_hint="--threshold")
    files = expand_folders(paths)
    several = files != [paths[0]]
    if several and (skip_list or jump_list):
        raise click.UsageError("an edit list is of one video")
    _check_output("--html", html, (".html", ".htm"), [*files])
    _check_output("--skip-list", skip_list, (".edl",), [*files, html])
    _check_output("--jump-list", jump_list, (".edl",), [*files, html, skip_list])
    scorer = load_scorer(model)
    threshold = threshold or scorer.model.threshold

    faults: list[str] = []
    films = {}
    for file in files:
        if shots := find_shots(_frames(file, faults), scorer.score, threshold, thumbnails=html is not None):
            films[click.format_filename(file if several else file.name)] = shots
    if not films:
        raise VideoError("\n".join(faults))

    if html:
        write_atomically(html, contact_sheet(films, threshold).encode())
    for path, parts_of in ((skip_list, other_parts), (jump_list, violent_parts)):
        if path:
            write_atomically(path, edit_list(files[0], parts := parts_of(shots), path))
            if not parts:
                log.warning("%s: has nothing to play", path)

    rows = listing.rows(films, with_files=several)[:top]
    if in_order:
        rows.sort(key=lambda row: (row.get("file"), row["shot"]))
    if as_json or as_csv:
        click.echo(listing.as_json_lines(rows) if as_json else listing.as_csv(rows), nl=False)
    else:
        Console().print(listing.as_table(rows))
    flags = [shot.violent for shots in films.values() for shot in shots]
    log.info("violent shots: %d of %d", sum(flags), len(flags))
    if faults:
        raise VideoError("\n".join(f"{fault}; the results end there" for fault in faults))


def _check_output(
    option: str, path: Path | None, suffixes: tuple[str, ...], taken: list[Path | None]
) -> None:
    """Refuses an output path that cannot be used, before the long work begins."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise click.BadParameter(f"the name must end in {suffixes[0]}", param_hint=option)
    if not path.resolve().parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}", param_hint=option)
    if any(other and other.resolve() == path.resolve() for other in taken):
        raise click.BadParameter(f"{path} is already named for another purpose", param_hint=option)
    refuse_overwriting(path)


def _frames(file: Path, faults: list[str]) -> Iterator[Frame]:
    """A video's frames. A fault ends them and goes into `faults`, so a cut-off film still gets results."""
    try:
        duration_s = video_duration_s(file)
        seconds = groupby(read_video(file), lambda frame: int(frame.time_s))
        for _, frames in with_progress(seconds, "Shots", math.ceil(duration_s) if duration_s else None):
            yield from frames
    except VideoError as error:
        faults.append(str(error))
