from collections.abc import Iterator
from pathlib import Path

import click

from fightcam.cli.detecting import camera_option, config_option
from fightcam.cli.fight_options import clips_and_recipe, refuse_recipe
from fightcam.cli.model_output import output_option
from fightcam.config.loader import load_config
from fightcam.config.schema import Config
from fightcam.detection.detector import load_fight_model
from fightcam.detection.model import Model
from fightcam.learning.proposal import cluster, corners_of
from fightcam.training.dataset import Clip
from fightcam.training.export import save_model
from fightcam.training.fight.adaptation import Adapter
from fightcam.training.fight.fitting import Recipe, observe_for
from fightcam.training.fight.ordinary import ENOUGH_NORMAL_S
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
@config_option
@camera_option
def command(
    clips: list[Clip],
    recipe: Recipe,
    output: Path,
    adapting: bool,
    base: Path | None,
    config: Path | None,
    camera: str | None,
) -> None:
    """Train a fight model on DATA: a clips.csv, a folder with fight/ and normal/, or the page's ZIP file.

    For the other methods, see `fightcam train --method phases --help` and `--method shots`.
    """
    if adapting or base:
        refuse_recipe("cannot be changed by adapting a model")
        settings = (load_config(config) if config else Config()).of_camera(camera)
        adapter = Adapter(load_fight_model(base), clips, settings)
        model = adapter.adapt(recipe.augmentations)
        lines = _before_and_after(adapter, model)
    elif config or camera:
        raise click.UsageError("--config and --camera go with --adapt")
    else:
        require_scenes([clip for clip in clips if clip.set not in recipe.verifier_only_sets], 2)
        model = train(observe_for(clips, recipe), recipe)
        lines = _held_out(**model.card.details["at_threshold"])
    save_model(model, output)
    click.echo(
        f"{output}: {len(model.content) / 1000:.0f} kB from {len(clips)} clips, threshold {model.threshold}"
    )
    for line in lines:
        click.echo(line)


def _before_and_after(adapter: Adapter, model: Model) -> Iterator[str]:
    before, after = adapter.outcome(adapter.base), adapter.outcome(model)
    fights = sum(clip.is_fight for clip in adapter.clips)
    yield f"Alarms in your normal clips: {len(before.alarms)} before, {len(after.alarms)} after."
    yield f"Your fights caught, of {fights}: {before.fights} before, {after.fights} after."
    total = before.all_references
    yield f"Reference fights caught, of {total}: {before.references} before, {after.references} after."
    if after.alarms:
        yield "These could not be removed without losing fights. Check that they are none:"
        yield from (f"  {clip.path} at {max(peak.seen_s, 0):.1f} s" for clip, peak in after.alarms)
    if place := cluster([peak.box for _, peak in after.alarms]):
        yield f"They cluster. Try this in detection.ignore: {corners_of(place)}"


def _held_out(normal_minutes: float, false_alarms: int, fights: int, caught: int) -> Iterator[str]:
    alarms = f"{false_alarms} false alarms in {normal_minutes:g} min"
    yield f"With each scene held out: {caught} of {fights} fights caught, {alarms}."
    if 60 * normal_minutes < ENOUGH_NORMAL_S:
        yield (
            f"Under {ENOUGH_NORMAL_S / 60:g} min of normal footage cannot set a threshold, so it was kept "
            "above ordinary life on other cameras. With so few clips, --adapt does better."
        )
