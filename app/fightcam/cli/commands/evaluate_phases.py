import json
import math
from functools import cache
from pathlib import Path

import click

from fightcam.cli.phases_options import data_options
from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.scanning import scan
from fightcam.sources.file import read_video
from fightcam.training.phases.evaluation import evaluate
from fightcam.training.phases.examples import load_examples
from fightcam.training.phases.fitting import PhaseRecipe
from fightcam.training.phases.report import report_json, report_lines

_VIDEO_FOLDS = 4


@click.command()
@data_options
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    help=f"Folds by scene.  [default: {_VIDEO_FOLDS} for video; one for each sequence of tracks]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    data: Path,
    sets: tuple[str, ...],
    labels: Path | None,
    window: str,
    paper_features: bool,
    folds: int | None,
    as_json: bool,
) -> None:
    """Train and test the phases model on separate scenes.

    DATA is a CSV file of phases, a folder of CAVIAR XML files, or labelled clips from still cameras.
    """
    examples = load_examples(data, sets, labels)
    folds = folds or (_VIDEO_FOLDS if examples[0].has_pixels else len(examples))
    report = evaluate(examples, PhaseRecipe(window, paper_features), folds, cache(_first_alert_s))
    click.echo(json.dumps(report_json(report)) if as_json else "\n".join(report_lines(report)))


def _first_alert_s(path: Path) -> float:
    model = load_fight_model()
    findings = scan(read_video(path), Detector(model), EpisodeRules(model.threshold))
    return findings.episodes[0].alert_s if findings.episodes else math.inf
