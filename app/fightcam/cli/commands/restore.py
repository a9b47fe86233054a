"""`fightcam restore`."""

from pathlib import Path
from typing import BinaryIO

import click

from fightcam.cli.camera_options import act_as_service, config_option
from fightcam.errors import FightcamError
from fightcam.service.restore import Restore

_LISTED = 10


@click.command()
@click.argument("file", type=click.File("rb"))
@config_option
@click.option("--check", is_flag=True, help="Only check the backup.")
@click.option("--force", is_flag=True, help="Replace files that are there. Each is kept, as NAME.old.")
def command(file: BinaryIO, config_path: Path | None, check: bool, force: bool) -> None:
    """Check a backup, and put it back: the settings at --config, and the rest where they say."""
    path = config_path or Path("fightcam.yaml")
    act_as_service(path)
    try:
        restore = Restore(file, path)
    except FightcamError as error:
        raise FightcamError(f"{file.name}: {error}") from None
    entries, made_by = restore.manifest.entries, restore.manifest.fightcam
    click.echo(f"{file.name} is whole: {len(entries)} files, from fightcam {made_by}.")
    if check:
        return
    if (replaced := restore.replaced) and not force:
        listed = "".join(f"\n  {place}" for place in replaced[:_LISTED]) + "\n  ..." * (
            len(replaced) > _LISTED
        )
        raise FightcamError(
            f"nothing was restored, as these would be replaced; allow it with --force:{listed}"
        )
    restore.apply()
    click.echo(f"Restored to {path}. Start fightcam again.")
