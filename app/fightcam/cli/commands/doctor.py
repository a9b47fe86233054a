"""`fightcam doctor`."""

import textwrap
from pathlib import Path

import click

from fightcam.cli.camera_options import act_as_service, config_option
from fightcam.errors import FightcamError
from fightcam.service.doctor import examine

_COLOURS = {"ok": "green", "off": None, "warn": "yellow", "FAIL": "red"}


@click.command()
@config_option
def command(config_path: Path | None) -> None:
    """Check each camera and its view, model and outputs, then the computer, and say how to mend each.

    It raises no alert. The exit status is 0 unless a check fails.
    """
    act_as_service(config_path)
    failed = []
    for name, (verdict, detail, remedy) in examine(config_path):
        text = textwrap.indent(f"{detail}\nTo mend: {remedy}" if remedy else detail, " " * 14).lstrip()
        click.echo(f"{click.style(f'{verdict:5}', fg=_COLOURS[verdict])}{name:8} {text}")
        if verdict == "FAIL":
            failed.append(name)
    if failed:
        raise FightcamError(f"these checks failed: {', '.join(failed)}")
