"""fightcam test-alarm"""

from pathlib import Path

import click

from fightcam.cli.camera_options import config_option
from fightcam.clock import Clock
from fightcam.config.loader import load_config
from fightcam.config.schema import Config
from fightcam.errors import FightcamError
from fightcam.outputs.registry import NO_OUTPUT, outputs_set
from fightcam.service.test_alarm import outcome_in_words, raise_test_alarm


@click.command()
@config_option
@click.option("--camera", "name", help="Only this one of several cameras.")
def command(config_path: Path | None, name: str | None) -> None:
    """Raise a three-second alert, marked as a test, on every output of each camera.

    If the camera is running, it raises the alert itself.
    """
    config = load_config(config_path, strict=False) if config_path else Config()
    cameras = [config.of_camera(name)] if name else list(config.all_cameras.values())
    if not any(map(outputs_set, cameras)):
        raise FightcamError(NO_OUTPUT)
    failures = raise_test_alarm(config, [camera.name for camera in cameras], Clock())
    for camera in cameras:
        prefix = f"{camera.name}: " if config.cameras else ""
        for title, outcome, _ in outcome_in_words(camera, failures[camera.name]):
            click.echo(f"{prefix}{title}: {outcome}")
        if not outputs_set(camera):
            click.echo(prefix + NO_OUTPUT)
    if any(failures.values()):
        raise FightcamError("the test alarm did not reach every output")
