"""`fightcam evaluate --method shots`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fightcam.training.dataset import load_clips
from fightcam.training.shots.evaluate import SPLITS, Result, evaluate
from fightcam.training.shots.samples import load_samples

_TITLES = {"scenes": "trained on its other scenes", "sets": "trained on the other sets"}
_WIDTH = 110


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--set", "sets", multiple=True, metavar="NAME", help="Use only this set. May be repeated.")
@click.option("--split", type=click.Choice(SPLITS), help="Hold out scenes or whole sets.  [default: both]")
@click.option("--folds", type=click.IntRange(2), default=5, show_default=True, help="Folds by scene.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each result.")
def command(data: Path, sets: tuple[str, ...], split: str | None, folds: int, as_json: bool) -> None:
    """Measure each descriptor, the paper's fusion and the fusion of all on held-out clips.

    DATA is a clips.csv, a folder that holds one, or a folder with videos in fight/ and normal/.
    """
    for results in evaluate(load_samples(load_clips(data, sets)), [split] if split else SPLITS, folds):
        if as_json:
            click.echo("\n".join(json.dumps(asdict(result)) for result in results))
        else:
            Console(width=_WIDTH).print(_table(results), "")


def _table(results: Sequence[Result]) -> Table:
    title = Text(f"{results[0].set}, {_TITLES[results[0].split]}")
    table = Table(
        "Method", title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False, padding=0
    )
    for heading in ("AUC", "AP", "F", "Cost", "Tuned cost", "Accuracy", "Misses", "False alarms"):
        table.add_column(f" {heading}", justify="right")
    for result in results:
        figures = (result.auc, result.average_precision, result.f_measure, result.cost, result.tuned_cost)
        table.add_row(
            result.method,
            *(" -" if figure is None else f" {figure:.2f}" for figure in figures),
            *(f" {share}" for share in (result.accuracy, result.misses, result.false_alarms)),
        )
    return table
