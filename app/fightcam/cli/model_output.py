"""The option that names the file which any `train` method writes."""

from pathlib import Path

import click

from fightcam.overwriting import refuse_overwriting


def _checked(context: click.Context, parameter: click.Parameter, path: Path) -> Path:
    if path.suffix != ".tflite":
        raise click.BadParameter("the name must end in .tflite")
    refuse_overwriting(path)
    return path


output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    callback=_checked,
    help="The .tflite file to write.",
)
