"""The options of the commands that run the detector on files."""

from pathlib import Path
from typing import get_args

import click

from fightcam.config.sections.detection import VerifierChoice

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="Take the model, rotation, zones, masks and rules from this YAML file.",
)
camera_option = click.option("--camera", help="Which of the file's cameras, if it lists several.")
model_option = click.option(
    "--model", type=click.Path(path_type=Path), help="A model made by fightcam train."
)
verifier_option = click.option(
    "--verifier",
    type=click.Choice(get_args(VerifierChoice)),
    help="off leaves the decision to motion; the others use the video network. By default, as the file says.",
)
fps_option = click.option(
    "--fps",
    type=click.FloatRange(1, 240),
    help="The frame rate of files that state none, such as some raw .h264.  [default: 25, with a warning]",
)
