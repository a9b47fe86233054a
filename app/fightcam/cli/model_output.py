"""The option that names the file which any `train` method writes."""

from pathlib import Path

import click


def _checked(context: click.Context, parameter: click.Parameter, path: Path) -> Path:
    if path.suffix != ".tflite":  # a slip of the hand must not overwrite a video or a table
        raise click.BadParameter("the name must end in .tflite")
    return path


output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    callback=_checked,
    help="The .tflite file to write.",
)
