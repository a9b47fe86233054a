"""`fightcam backup`."""

import os
from contextlib import suppress
from pathlib import Path

import click

from fightcam.cli.camera_options import config_option
from fightcam.errors import FightcamError
from fightcam.evidence.disks import MEGABYTE
from fightcam.service.backup import backup_chunks
from fightcam.service.config_file import settings_to_keep


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@config_option
@click.option("--clips", is_flag=True, help="Add the snapshots and clips.")
@click.option("--force", is_flag=True, help="Replace FILE.")
def command(file: Path, config_path: Path | None, clips: bool, force: bool) -> None:
    """Write the settings, events, marks, lessons and own models to FILE. The camera may be running.

    The file holds your passwords.
    """
    if config_path is None:
        raise click.UsageError("name the YAML file with --config")
    if file.exists() and not (force and file.is_file()):
        raise FightcamError(f"{file} exists; choose another name, or replace it with --force")
    settings, partial = settings_to_keep(config_path), file.with_name(f".{file.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as target:
            target.writelines(backup_chunks(config_path, settings, clips))
            target.flush()
            os.fsync(target.fileno())
            with suppress(KeyError, OSError):  # so that whoever ran sudo can copy it off the camera
                os.fchown(target.fileno(), int(os.environ["SUDO_UID"]), -1)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    click.echo(
        f"Wrote {file}, {file.stat().st_size / MEGABYTE:.1f} MB. It holds your passwords: keep it safe."
    )
