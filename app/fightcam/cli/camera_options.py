"""Options shared by the commands that work on a camera's configuration."""

import os
import pwd
from contextlib import suppress
from pathlib import Path

import click

INSTALLED_CONFIG = Path("/etc/fightcam/fightcam.yaml")
_SERVICE_USER = "_fightcam"


def _or_installed(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    # A folder that this user may not enter counts too: "permission denied" is better than silent defaults.
    folder = INSTALLED_CONFIG.parent
    is_installed = folder.exists() and (not os.access(folder, os.X_OK) or INSTALLED_CONFIG.exists())
    return path or (INSTALLED_CONFIG if is_installed else None)


def act_as_service(config_path: Path | None) -> None:
    """Drops root's rights for the service's, if this is the installed YAML file.

    Root would pass every check of permissions, and would make files that the service cannot use.
    """
    if os.geteuid() == 0 and config_path is not None and config_path.resolve() == INSTALLED_CONFIG:
        with suppress(KeyError):  # not installed as a service
            user = pwd.getpwnam(_SERVICE_USER)
            os.initgroups(user.pw_name, user.pw_gid)
            os.setgid(user.pw_gid)
            os.setuid(user.pw_uid)
            os.environ["HOME"] = user.pw_dir


config_option = click.option(
    "--config",
    "-c",
    "config_path",
    type=click.Path(path_type=Path, readable=False),
    callback=_or_installed,
    help=f"The YAML file. By default {INSTALLED_CONFIG} if it exists, or else every key's default.",
)
