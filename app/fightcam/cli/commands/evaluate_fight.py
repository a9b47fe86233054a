import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import numpy as np
import rich.table
from rich.console import Console
from rich.text import Text

from fightcam.cli.fight_options import clips_and_recipe, refuse_recipe
from fightcam.detection.detector import load_fight_model
from fightcam.training.dataset import Clip
from fightcam.training.fight.clip_features import observe_clips
from fightcam.training.fight.conditions import by_condition, headroom
from fightcam.training.fight.figures import Table, alarm_figures, by_set, clip_figures, clip_table, tables
from fightcam.training.fight.fitting import Recipe, observe_for
from fightcam.training.fight.fold_models import FoldModels
from fightcam.training.fight.report import check_folder, write_report, write_roc
from fightcam.training.fight.validation import (
    FOLDS,
    SCENES_TO_TEST,
    HeldOutResult,
    cross_validate,
    require_scenes,
    try_model,
)
from fightcam.training.fight.whole_clips import held_out_margins
from fightcam.training.metrics import classification

log = logging.getLogger(__name__)

_PAPER_REPEATS = 5


@click.command()
@clips_and_recipe
@click.option("--folds", type=click.IntRange(3, 100), default=FOLDS, show_default=True)
@click.option(
    "--paper-protocol",
    is_flag=True,
    help="Classify whole clips, in 5 runs, as Deniz et al. do; count no alarms.",
)
@click.option(
    "--report",
    type=click.Path(file_okay=False, path_type=Path),
    default="reports/fight",
    show_default=True,
    help="The folder for the HTML report, plots and scores.",
)
@click.option(
    "--model",
    "model_path",
    metavar="FILE|shipped",
    type=click.Path(path_type=Path),
    help="Test this model as it is, and train nothing. Give it scenes that it has not seen.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, keyed by set.")
def command(
    clips: list[Clip],
    recipe: Recipe,
    folds: int,
    paper_protocol: bool,
    report: Path,
    model_path: Path | None,
    as_json: bool,
) -> None:
    """Cross-validate the fight detector by scene on DATA: a clips.csv, or a folder with fight/ and normal/.

    For the other methods, see `fightcam evaluate --method phases --help` and `--method shots`.
    """
    check_folder(report)
    if model_path:
        refuse_recipe("does not go with --model, which trains nothing", "folds", "paper_protocol", "augment")
        model = load_fight_model(None if model_path == Path("shipped") else model_path)
        results = try_model(observe_clips(clips, model.card.features, 0), model)
    else:
        tested = [clip for clip in clips if clip.set not in recipe.verifier_only_sets]
        require_scenes(tested, SCENES_TO_TEST)
        if paper_protocol:
            _whole_clips(tested, recipe, folds, report, as_json)
            return
        results = cross_validate(FoldModels(observe_for(clips, recipe), recipe, folds))
    conditions = by_condition(results)
    found = tables(results, recipe.ordinary_sets, conditions)
    if as_json:
        sets = {name: _as_json(group) for name, group in by_set(results, recipe.ordinary_sets).items()}
        for camera, group in conditions.items():
            for name, part in by_set(group, recipe.ordinary_sets).items():
                sets[name].setdefault("cameras", {})[camera] = _alarms_as_json(part)
        click.echo(json.dumps(sets))
    else:
        _show(found)
    log.info("report: %s", write_report(report, results, found, model_path))


def _whole_clips(clips: Sequence[Clip], recipe: Recipe, folds: int, report: Path, as_json: bool) -> None:
    margins = held_out_margins(observe_clips(clips, recipe.features, 0), recipe, folds, _PAPER_REPEATS)
    name, truth = " + ".join(sorted({clip.set for clip in clips})), [clip.is_fight for clip in clips]
    figures = classification(truth * _PAPER_REPEATS, margins.ravel(), 0)
    spread = float(np.std(((margins >= 0) == truth).mean(axis=1), ddof=1))
    if as_json:
        click.echo(
            json.dumps({name: asdict(figures) | {"runs": _PAPER_REPEATS, "accuracy_deviation": spread}})
        )
    else:
        _show([clip_table({name: figures})])
        click.echo(
            f"Counts add up {_PAPER_REPEATS} runs. Accuracy's standard deviation: {100 * spread:.1f} points."
        )
    log.info("plot: %s", write_roc(report, {name: (truth * _PAPER_REPEATS, margins.ravel().tolist())}))


def _show(found: Sequence[Table]) -> None:
    console = Console(width=None if Console().is_terminal else 120)
    for table in found:
        shown = rich.table.Table(*table.columns, title=table.title, title_justify="left")
        for row in table.rows:
            shown.add_row(*map(Text, row))
        console.print(shown)


def _as_json(results: list[HeldOutResult]) -> dict[str, Any]:
    return asdict(clip_figures(results)) | _alarms_as_json(results)


def _alarms_as_json(results: list[HeldOutResult]) -> dict[str, Any]:
    alarms = alarm_figures(results)
    figures = asdict(alarms) | {"headroom": asdict(headroom(results))}
    if (rate := alarms.false_alarms).seconds:
        figures["false_alarms"] |= {"per_hour": rate.per_hour, "interval": rate.interval}
    return figures
