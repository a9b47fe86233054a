"""What `train --method phases` and `evaluate --method phases` both take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fightcam.phases.model import WINDOWS

_OPTIONS = (
    click.argument("data", type=click.Path(exists=True, path_type=Path)),
    click.option("--set", "sets", multiple=True, help="Use only this set of clips.csv. May be repeated."),
    click.option(
        "--labels",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A CSV file of phases for some of the clips, which it names relative to DATA.",
    ),
    click.option(
        "--window",
        type=click.Choice(list(WINDOWS)),
        default="backward",
        show_default=True,
        help="Classify the last 1.5 s (as the camera must), 0.9 s either side, or whole sequences.",
    ),
    click.option(
        "--paper-features", is_flag=True, help="Use only the histogram, distance moved and response."
    ),
)


def data_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function
