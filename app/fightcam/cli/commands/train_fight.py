from collections.abc import Sequence
from pathlib import Path

import click

from fightcam.cli.detecting import camera_option, config_option
from fightcam.cli.fight_options import clips_and_recipe, refuse_recipe
from fightcam.cli.model_output import output_option
from fightcam.config.loader import load_config
from fightcam.config.schema import Config
from fightcam.detection.detector import load_fight_model
from fightcam.detection.model import Model
from fightcam.learning.clusters import cluster, corners_of
from fightcam.training.dataset import Clip
from fightcam.training.export import save_model
from fightcam.training.fight.adaptation import adapted, play
from fightcam.training.fight.figures import alarm_figures
from fightcam.training.fight.fitting import Recipe, observe_for
from fightcam.training.fight.fold_models import FoldModels
from fightcam.training.fight.ordinary import ENOUGH_NORMAL_S
from fightcam.training.fight.validation import (
    FOLDS,
    SCENES_TO_TEST,
    SCENES_TO_TRAIN,
    cross_validate,
    require_scenes,
    scene_counts,
    train,
)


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
        model, lines = _adapt(load_fight_model(base), clips, settings)
    elif config or camera:
        raise click.UsageError("--config and --camera go with --adapt")
    else:
        model, lines = _train(clips, recipe)
    save_model(model, output)
    click.echo(
        f"{output}: {len(model.content) / 1000:.0f} kB from {len(clips)} clips, threshold {model.threshold}"
    )
    for line in lines:
        click.echo(line)


def _adapt(base: Model, clips: Sequence[Clip], settings: Config) -> tuple[Model, list[str]]:
    """The adapted model, and what playing the clips to it again has shown."""
    untaught = play(base, clips, settings)
    model = adapted(base, untaught, len(clips))
    site = play(model, clips, settings)
    before, after, fights = untaught.counts(), site.counts(), sum(clip.is_fight for clip in clips)
    total = site.references.total
    lines = [
        f"Alarms in your normal clips: {before.false_alarms} before, {after.false_alarms} after.",
        f"Your fights caught, of {fights}: {before.fights} before, {after.fights} after.",
        f"Reference fights caught, of {total}: {before.references} before, {after.references} after.",
    ]
    if left := [peak for peak in site.alarms if peak.label == "false_alarm"]:
        lines.append("These could not be removed without losing fights. Check that they are none:")
        lines += [f"  {peak.name} at {max(peak.time_s, 0):.1f} s" for peak in left]
    if place := cluster([peak.box for peak in left]):
        lines.append(f"They cluster. Try this in detection.ignore: {corners_of(place)}")
    return model, lines


def _train(clips: Sequence[Clip], recipe: Recipe) -> tuple[Model, list[str]]:
    """A new model, and the figures that `evaluate` gives for the same clips."""
    tested = [clip for clip in clips if clip.set not in recipe.verifier_only_sets]
    require_scenes(tested, SCENES_TO_TRAIN)
    models = FoldModels(observe_for(clips, recipe), recipe, FOLDS)
    model = train(models)
    if min(scene_counts(tested).values()) < SCENES_TO_TEST:
        lines = [f"It is not tested: that takes each label in {SCENES_TO_TEST} scenes."]
    else:
        figures = alarm_figures(cross_validate(models))
        caught, alarms = figures.caught, figures.false_alarms
        lines = [
            f"With each scene held out: {caught.count} of {caught.total} fights caught, "
            f"{alarms.count} false alarms in {alarms.seconds / 60:.1f} min."
        ]
    if 60 * model.card.details["normal_minutes"] < ENOUGH_NORMAL_S:
        lines.append(
            f"Under {ENOUGH_NORMAL_S / 60:g} min of normal footage cannot set a threshold, so it was kept "
            "above ordinary life on other cameras. With so few clips, --adapt does better."
        )
    return model, lines
