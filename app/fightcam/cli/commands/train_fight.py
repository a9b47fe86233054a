from pathlib import Path

import click
from click.core import ParameterSource

from fightcam.cli.fight_options import clips_and_recipe
from fightcam.cli.model_output import output_option
from fightcam.detection.detector import load_fight_model
from fightcam.training.dataset import Clip
from fightcam.training.export import save_model
from fightcam.training.fight.adaptation import adapt
from fightcam.training.fight.fitting import Recipe
from fightcam.training.fight.recordings import record
from fightcam.training.fight.validation import require_scenes, train

_FROM_THE_BASE = ("features", "deblur", "classifier", "second_stage", "alarms_per_hour", "ordinary")


@click.command()
@clips_and_recipe
@output_option
@click.option(
    "--adapt",
    "adapting",
    is_flag=True,
    help="Fit the shipped model to your site. Normal clips alone will do.",
)
@click.option("--base", type=click.Path(path_type=Path), help="Adapt this model instead of the shipped one.")
def command(clips: list[Clip], recipe: Recipe, output: Path, adapting: bool, base: Path | None) -> None:
    """Train a fight model on DATA: a clips.csv, or a folder with fight/ and normal/.

    For the other methods, see `fightcam train --method phases --help` and `--method shots`.
    """
    if adapting or base:
        for name in _FROM_THE_BASE:
            if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
                raise click.UsageError(f"--{name.replace('_', '-')} cannot be changed by adapting a model")
        original = load_fight_model(base)
        model = adapt(original, record(clips, original.card.features, recipe.showings))
    else:
        require_scenes(clips, 2)
        model = train(record(clips, recipe.features, recipe.showings), recipe)
    save_model(model, output)
    click.echo(
        f"{output}: {len(model.content) / 1000:.0f} kB from {len(clips)} clips, threshold {model.threshold}"
    )
