import json
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path

import click

from fightcam.cli.phases_options import data_options
from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.episodes import EpisodeRules
from fightcam.frames import with_lead_in
from fightcam.phases.anchoring import find_anchors
from fightcam.sources.file import read_video
from fightcam.training.dataset import Clip
from fightcam.training.fight.embeddings import cached_client
from fightcam.training.phases.evaluation import Detected, evaluate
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
@click.option(
    "--detectors",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A report of `fightcam evaluate`, whose held-out models anchor fights in place of the shipped one.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    data: Path,
    sets: tuple[str, ...],
    labels: Path | None,
    window: str,
    paper_features: bool,
    folds: int | None,
    detectors: Path | None,
    as_json: bool,
) -> None:
    """Train and test the phases model on separate scenes.

    DATA is a CSV file of phases, a folder of CAVIAR XML files, or labelled clips from still cameras.
    """
    examples = load_examples(data, sets, labels)
    folds = folds or (_VIDEO_FOLDS if examples[0].has_pixels else len(examples))
    report = evaluate(examples, PhaseRecipe(window, paper_features), folds, _detector(detectors))
    click.echo(json.dumps(report_json(report)) if as_json else "\n".join(report_lines(report)))


def _detector(folder: Path | None) -> Callable[[Clip], Detected]:
    shipped = load_fight_model()
    folds = map(load_fight_model, sorted(folder.glob("fold-*.tflite")) if folder else ())
    models = {scene: model for model in folds for scene in model.card.details["held_out"]}

    @cache
    def detect(clip: Clip) -> Detected:
        model = models.get(clip.scene, shipped)
        detector = Detector(model, client=cached_client())
        anchors = find_anchors(with_lead_in(read_video(clip.path)), detector, EpisodeRules(model.threshold))
        look_s = detector.embedder.modelled_look_s if detector.embedder else 0.0
        return Detected(anchors, anchors[0].end_s + look_s if anchors else math.inf)

    return detect
