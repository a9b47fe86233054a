from pathlib import Path

import click

from fightcam.cli.phases_options import data_options
from fightcam.training.export import save_model
from fightcam.training.phases.examples import load_examples
from fightcam.training.phases.fitting import Settings, fit
from fightcam.training.phases.report import tree_lines


@click.command()
@data_options
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The .tflite file to write.",
)
def command(
    data: Path, sets: tuple[str, ...], labels: Path | None, window: str, paper_features: bool, output: Path
) -> None:
    """Train a model of the phases around a fight, and show the tree that was found.

    DATA is a CSV file of phases, a folder of CAVIAR XML files, or labelled clips from still cameras.
    """
    if output.suffix != ".tflite":
        raise click.BadParameter("the name must end in .tflite", param_hint="--output")
    model = fit(load_examples(data, sets, labels), Settings(window, paper_features)).model
    save_model(model, output)
    click.echo("\n".join(tree_lines(model.card)))
