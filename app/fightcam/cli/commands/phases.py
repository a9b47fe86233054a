import csv
import json
import logging
import sys
from pathlib import Path

import click

from fightcam.cli.detecting import verifier_option
from fightcam.config.sections.detection import VerifierChoice
from fightcam.errors import DataError, ModelError
from fightcam.overwriting import refuse_overwriting
from fightcam.phases.anchoring import anchored, find_anchors
from fightcam.phases.caviar import is_caviar, read_caviar
from fightcam.phases.drawing import write_annotated, write_timeline
from fightcam.phases.intervals import PHASES, AnnotatedTracks, PhaseInterval, find_intervals
from fightcam.phases.model import load_phase_model
from fightcam.phases.track_table import track_people
from fightcam.search.scanner import Scanner
from fightcam.search.settings import ScanSettings
from fightcam.sources.file import read_video
from fightcam.training.phases.table import COLUMNS, read_phase_table

log = logging.getLogger(__name__)

_FILE = click.Path(dir_okay=False, path_type=Path)
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@click.command()
@click.argument("file", type=_FILE)
@click.option("--tracks", type=_FILE, help="CAVIAR XML, or a CSV file with boxes, in place of the tracker.")
@click.option("--model", "model_path", type=_FILE, help="A model from `train --method phases`.")
@click.option(
    "--anchor/--no-anchor",
    default=None,
    help="Let the fight detector say when and where there is a fight.  [default: with the shipped model]",
)
@verifier_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each interval of a track.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a CSV file of phases, to correct and train on.")
@click.option("--annotate", type=_FILE, help="Write an MP4 file that shows each track and its phase.")
@click.option("--plot", type=_FILE, help="Write a timeline (.png, .svg or .pdf). Needs the train extra.")
def command(
    file: Path,
    tracks: Path | None,
    model_path: Path | None,
    anchor: bool | None,
    verifier: VerifierChoice | None,
    as_json: bool,
    as_csv: bool,
    annotate: Path | None,
    plot: Path | None,
) -> None:
    """Label each person's track: normal, pre_fight, fight or post_fight.

    FILE is a video from a still camera, or a CAVIAR XML file of tracks.
    """
    is_video = not is_caviar(file)
    if as_json and as_csv:
        raise click.UsageError("choose either --json or --csv")
    if not is_video and (tracks or annotate):
        raise click.UsageError("--tracks and --annotate need a video as FILE")
    _check_target("--annotate", annotate, (".mp4",), file)
    _check_target("--plot", plot, _PLOT_SUFFIXES, file)
    model = load_phase_model(model_path, is_video)
    if model.needs_pixels != is_video:
        wanted = "video" if model.needs_pixels else "tracks without video"
        raise ModelError(f"{model.model.name}: was trained on {wanted}, which {file} is not")

    if is_video:
        track_table = track_people(read_video(file), _given_tracks(tracks, file) if tracks else None)
    else:
        track_table = read_caviar(file).track_table()
    probabilities = model.probabilities(track_table)
    if is_video and (model_path is None if anchor is None else anchor):
        scanner = Scanner(ScanSettings.load(None, None, None, verifier))
        anchors = find_anchors(read_video(file), scanner.detector, scanner.settings.rules)
        track_table, probabilities = anchored(track_table, probabilities, anchors)
    phases = model.smoothed(track_table, probabilities)
    intervals = find_intervals(track_table, phases)
    _print(intervals, file, as_json, as_csv)
    if plot:
        write_timeline(intervals, track_table.duration_s, file.name, plot)
    if annotate:
        write_annotated(file, track_table, phases, annotate)


def _check_target(option: str, target: Path | None, suffixes: tuple[str, ...], source: Path) -> None:
    if target is None:
        return
    if target.suffix.lower() not in suffixes:
        raise click.BadParameter(f"the name must end in {' or '.join(suffixes)}", param_hint=option)
    if not target.parent.is_dir():
        raise click.BadParameter(f"no folder named {target.parent}", param_hint=option)
    if target.exists() and target.samefile(source):
        raise click.BadParameter("this would overwrite FILE", param_hint=option)
    refuse_overwriting(target)


def _given_tracks(tracks: Path, video: Path) -> AnnotatedTracks:
    if is_caviar(tracks):
        return AnnotatedTracks(read_caviar(tracks).intervals)
    annotation = read_phase_table(tracks, tracks.parent).get(video.resolve())
    if annotation is None or annotation.intervals[0].box is None:
        raise DataError(f"{tracks}: has no rows with track, x, y, width and height for {video}")
    return AnnotatedTracks(annotation.intervals)


def _print(intervals: list[PhaseInterval], file: Path, as_json: bool, as_csv: bool) -> None:
    rows = [
        (interval.track, PHASES[interval.phase], interval.start_s, interval.end_s) for interval in intervals
    ]
    if not rows:
        log.info("%s: nobody moves", file)
    if as_json:
        for row in rows:
            click.echo(json.dumps(dict(zip(COLUMNS[1:], row, strict=True))))
    elif as_csv:
        # A spreadsheet would run a name that starts with = as a formula.
        name = str(file) if str(file)[0].isalnum() or file.is_absolute() else f"./{file}"
        csv.writer(sys.stdout, lineterminator="\n").writerows([COLUMNS, *((name, *row) for row in rows)])
    elif rows:
        click.echo("track  phase       start_s    end_s")
        for track, phase, start_s, end_s in rows:
            click.echo(f"{track:5}  {phase:10} {start_s:8.1f} {end_s:8.1f}")
