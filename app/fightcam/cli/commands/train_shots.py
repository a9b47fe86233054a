"""`fightcam train --method shots`."""

from pathlib import Path

import click

from fightcam.cli.model_output import output_option
from fightcam.shots.descriptors import MEMBERS
from fightcam.training.dataset import load_clips
from fightcam.training.export import save_model
from fightcam.training.shots.samples import load_samples
from fightcam.training.shots.train import train_model


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--set", "sets", multiple=True, metavar="NAME", help="Use only this set. May be repeated.")
@click.option(
    "--member",
    "members",
    type=click.Choice(MEMBERS),
    multiple=True,
    help="Let only this member compete for a weight. May be repeated.",
)
@output_option
def command(data: Path, sets: tuple[str, ...], members: tuple[str, ...], output: Path) -> None:
    """Train a model for `fightcam shots`, and show the weight that each member earned.

    DATA is a clips.csv, a folder that holds one, or a folder with videos in fight/ and normal/.
    """
    model = train_model(load_samples(load_clips(data, sets), members or MEMBERS), members or MEMBERS)
    save_model(model, output)
    for member in members or MEMBERS:
        settings = model.card.details["settings"].get(member, {})
        notes = ", ".join(f"{name} {value}" for name, value in settings.items()) or "not computed"
        click.echo(f"{member:<13} {model.card.details['weights'].get(member, 0):.2f}  {notes}")
