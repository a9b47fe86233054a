import json
import logging
from dataclasses import asdict
from pathlib import Path
from statistics import stdev

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fightcam.cli.fight_options import clips_and_recipe
from fightcam.training.dataset import Clip
from fightcam.training.fight.figures import alarm_figures, by_set, clip_figures, tables
from fightcam.training.fight.fitting import Recipe
from fightcam.training.fight.recordings import record
from fightcam.training.fight.report import write_report
from fightcam.training.fight.validation import HeldOut, cross_validate, require_scenes

log = logging.getLogger(__name__)


@click.command()
@clips_and_recipe
@click.option("--folds", type=click.IntRange(3, 100), default=5, show_default=True)
@click.option(
    "--repeats", type=click.IntRange(1, 100), default=1, help="With --clips-only: deal the folds this often."
)
@click.option("--clips-only", is_flag=True, help="Classify whole clips, as papers do, and count no alarms.")
@click.option(
    "--report",
    type=click.Path(file_okay=False, path_type=Path),
    default="reports/fight",
    show_default=True,
    help="The folder for the HTML report, plots and scores.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, keyed by set.")
def command(
    clips: list[Clip],
    recipe: Recipe,
    folds: int,
    repeats: int,
    clips_only: bool,
    report: Path,
    as_json: bool,
) -> None:
    """Cross-validate the fight detector by scene on DATA: a clips.csv, or a folder with fight/ and normal/.

    For the other methods, see `fightcam evaluate --method phases --help` and `--method shots`.
    """
    alarms = not clips_only
    if alarms and repeats > 1:
        raise click.UsageError(
            "--repeats goes with --clips-only: the same footage again would narrow the intervals"
        )
    require_scenes(clips, 3)
    recordings = record(clips, recipe.features, recipe.showings)
    runs = [cross_validate(recordings, recipe, folds, seed, alarms) for seed in range(repeats)]
    results = [result for run in runs for result in run]
    found = tables(results, recipe.ordinary_sets, alarms)

    if as_json:
        click.echo(
            json.dumps(
                {
                    name: _as_json(group, alarms)
                    for name, group in by_set(results, recipe.ordinary_sets).items()
                }
            )
        )
    else:
        console = Console(width=None if Console().is_terminal else 120)
        for table in found:
            shown = Table(*table.columns, title=table.title, title_justify="left")
            for row in table.rows:
                shown.add_row(*map(Text, row))
            console.print(shown)
        if repeats > 1:
            spread = stdev(100 * clip_figures(run).accuracy.rate for run in runs)
            click.echo(f"Counts add up {repeats} runs. Accuracy's standard deviation: {spread:.1f} points.")
    log.info("report: %s", write_report(report, results, found, alarms))


def _as_json(results: list[HeldOut], alarms: bool) -> dict[str, object]:
    figures = asdict(clip_figures(results))
    if alarms:
        found = alarm_figures(results)
        figures |= asdict(found)
        if (rate := found.false_alarms).seconds:
            figures["false_alarms"] |= {"per_hour": rate.per_hour, "interval": rate.interval}
    return figures
