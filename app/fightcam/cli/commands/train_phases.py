from pathlib import Path

import click

from fightcam.cli.model_output import output_option
from fightcam.cli.phases_options import data_options
from fightcam.training.export import save_model
from fightcam.training.phases.examples import load_examples
from fightcam.training.phases.fitting import PhaseRecipe, fit
from fightcam.training.phases.report import tree_lines


@click.command()
@data_options
@output_option
def command(
    data: Path, sets: tuple[str, ...], labels: Path | None, window: str, paper_features: bool, output: Path
) -> None:
    """Train a model of the phases around a fight, and show the tree that was found.

    DATA is a CSV file of phases, a folder of CAVIAR XML files, or labelled clips from still cameras.
    """
    model = fit(load_examples(data, sets, labels), PhaseRecipe(window, paper_features)).model
    save_model(model, output)
    click.echo("\n".join(tree_lines(model.card)))
