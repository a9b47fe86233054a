from pathlib import Path

import click

from fightcam.cli.fight_options import clips_and_recipe, refuse_recipe
from fightcam.cli.model_output import output_option
from fightcam.detection.detector import load_fight_model
from fightcam.training.dataset import Clip
from fightcam.training.export import save_model
from fightcam.training.fight.adaptation import adapt
from fightcam.training.fight.fitting import Recipe, record_for
from fightcam.training.fight.recordings import record
from fightcam.training.fight.validation import require_scenes, train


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
        refuse_recipe("cannot be changed by adapting a model")
        original = load_fight_model(base)
        model = adapt(original, record(clips, original.card.features, recipe.showings))
    else:
        require_scenes([clip for clip in clips if clip.set not in recipe.verifier_only_sets], 2)
        model = train(record_for(clips, recipe), recipe)
    save_model(model, output)
    click.echo(
        f"{output}: {len(model.content) / 1000:.0f} kB from {len(clips)} clips, threshold {model.threshold}"
    )
