"""The options that `train` and `evaluate` share for the fight detector."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from fightcam.detection.observers import FEATURE_SETS, feature_definition
from fightcam.detection.verifier.embedder import DEFAULT_NETWORK, make_embedder, network_names
from fightcam.errors import DataError
from fightcam.training.dataset import load_clips
from fightcam.training.fight.classifiers import CLASSIFIERS
from fightcam.training.fight.fitting import Recipe

_DEFAULT = Recipe()
_OPTIONS = [
    click.argument("data", type=click.Path(path_type=Path)),
    click.option(
        "--set", "sets", multiple=True, metavar="NAME", help="Use only this set of clips.csv; repeatable."
    ),
    click.option("--exclude-scene", multiple=True, metavar="NAME", help="Leave this scene out; repeatable."),
    click.option("--features", type=click.Choice(FEATURE_SETS), default="tiles", show_default=True),
    click.option(
        "--deblur", is_flag=True, help="With the paper's features: first remove blur from camera motion."
    ),
    click.option("--classifier", type=click.Choice(list(CLASSIFIERS)), default="svm", show_default=True),
    click.option(
        "--augment",
        type=click.IntRange(0, 16),
        default=_DEFAULT.augmentations,
        show_default=True,
        help="Altered versions of each training clip.",
    ),
    click.option("--second-stage/--no-second-stage", default=True, help="Check how suspicious regions look."),
    click.option(
        "--alarms-per-hour",
        type=click.FloatRange(0, 3600, min_open=True),
        default=_DEFAULT.alarms_per_hour,
        show_default=True,
        help="The false-alarm budget of the motion stage alone, which sets the threshold.",
    ),
    click.option(
        "--ordinary",
        multiple=True,
        metavar="SET",
        help="Hold that budget on this set's normal clips; repeatable. By default, on all.",
    ),
    click.option(
        "--verifier/--no-verifier",
        default=True,
        help="Fit a head for the video network. It needs the tiles.",
    ),
    click.option(
        "--network",
        type=click.Choice(network_names()),
        default=DEFAULT_NETWORK,
        show_default=True,
        help="The video network.",
    ),
    click.option(
        "--verifier-alarms-per-hour",
        type=click.FloatRange(0, 3600, min_open=True),
        default=_DEFAULT.verifier_alarms_per_hour,
        show_default=True,
        help="The false-alarm budget with the verifier, on all normal clips.",
    ),
    click.option(
        "--verifier-only",
        multiple=True,
        metavar="SET",
        help="Let this set teach the head alone, and do not test on it; repeatable.",
    ),
    click.option(
        "--weight",
        "weights",
        type=(str, click.FloatRange(0.01, 100)),
        multiple=True,
        metavar="SET FACTOR",
        help="Count this set more or less in fitting; repeatable.",
    ),
]


def refuse_recipe(reason: str, *further: str) -> None:
    """Refuses training options, for a command that starts from an existing model and cannot apply them."""
    names = "features", "deblur", "classifier", "second_stage", "alarms_per_hour", "ordinary"
    for name in (*names, "verifier", "network", "verifier_alarms_per_hour", "verifier_only", *further):
        if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} {reason}")


def clips_and_recipe(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes `clips` and `recipe` in their place."""

    @wraps(function)
    def wrapper(
        data: Path,
        sets: tuple[str, ...],
        exclude_scene: tuple[str, ...],
        features: str,
        deblur: bool,
        classifier: str,
        augment: int,
        second_stage: bool,
        alarms_per_hour: float,
        ordinary: tuple[str, ...],
        verifier: bool,
        network: str,
        verifier_alarms_per_hour: float,
        verifier_only: tuple[str, ...],
        weights: tuple[tuple[str, float], ...],
        **others: Any,
    ) -> None:
        if deblur and features == "tiles":
            raise click.UsageError("--deblur goes with --features paper; tiles always remove camera motion")
        clips = [replace(clip, weight=dict(weights).get(clip.set, 1)) for clip in load_clips(data, sets)]
        if unknown := {*ordinary, *verifier_only, *dict(weights)} - {clip.set for clip in clips}:
            raise DataError(f"{data}: {min(unknown)} is not among the sets in use")
        if unknown := set(exclude_scene) - {clip.scene for clip in clips}:
            raise DataError(f"{data}: no scene named {min(unknown)}")
        recipe = Recipe(
            features=feature_definition(features, deblur),
            classifier=classifier,
            augmentations=augment,
            second_stage=second_stage,
            alarms_per_hour=alarms_per_hour,
            ordinary_sets=ordinary,
            embedder=make_embedder(network) if verifier and features == "tiles" else None,
            verifier_alarms_per_hour=verifier_alarms_per_hour,
            verifier_only_sets=verifier_only,
        )
        function([clip for clip in clips if clip.scene not in exclude_scene], recipe, **others)

    for option in reversed(_OPTIONS):
        wrapper = option(wrapper)
    return wrapper
