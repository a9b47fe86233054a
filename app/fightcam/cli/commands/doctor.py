"""`fightcam doctor`."""

import os
import pwd
import textwrap
from contextlib import suppress
from pathlib import Path

import click

from fightcam.cli.camera_options import INSTALLED_CONFIG, config_option
from fightcam.errors import FightcamError
from fightcam.service.doctor import examine

_SERVICE_USER = "_fightcam"
_COLOURS = {"ok": "green", "off": None, "warn": "yellow", "FAIL": "red"}


@click.command()
@config_option
def command(config_path: Path | None) -> None:
    """Check camera, model, verifier, speed, outputs, storage and clock, and say how to mend each.

    It raises no alert. The exit status is 0 unless a check fails.
    """
    if os.geteuid() == 0 and config_path is not None and config_path.resolve() == INSTALLED_CONFIG:
        _become_service_user()
    failed = []
    for name, (verdict, detail, remedy) in examine(config_path):
        text = textwrap.indent(f"{detail}\nTo mend: {remedy}" if remedy else detail, " " * 14).lstrip()
        click.echo(f"{click.style(f'{verdict:5}', fg=_COLOURS[verdict])}{name:8} {text}")
        if verdict == "FAIL":
            failed.append(name)
    if failed:
        raise FightcamError(f"these checks failed: {', '.join(failed)}")


def _become_service_user() -> None:
    """Drops root's rights.

    Root would pass every check of permissions, and would make folders that the service cannot use.
    """
    with suppress(KeyError):  # not installed as a service
        user = pwd.getpwnam(_SERVICE_USER)
        os.initgroups(user.pw_name, user.pw_gid)
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
        os.environ["HOME"] = user.pw_dir
