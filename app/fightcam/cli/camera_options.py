"""Options shared by the commands that work on a camera's configuration."""

import os
from pathlib import Path

import click

INSTALLED_CONFIG = Path("/etc/fightcam/fightcam.yaml")


def _or_installed(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    # A folder that this user may not enter counts too: "permission denied" is better than silent defaults.
    folder = INSTALLED_CONFIG.parent
    is_installed = folder.exists() and (not os.access(folder, os.X_OK) or INSTALLED_CONFIG.exists())
    return path or (INSTALLED_CONFIG if is_installed else None)


config_option = click.option(
    "--config",
    "-c",
    "config_path",
    type=click.Path(path_type=Path, readable=False),
    callback=_or_installed,
    help=f"The YAML file. By default {INSTALLED_CONFIG} if it exists, or else every key's default.",
)
