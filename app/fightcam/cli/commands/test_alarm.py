"""fightcam test-alarm"""

from pathlib import Path

import click

from fightcam.camera.alerts import NO_OUTPUT, has_output
from fightcam.cli.camera_options import config_option
from fightcam.config.loader import load_config
from fightcam.config.schema import Config
from fightcam.errors import FightcamError
from fightcam.service.test_alarm import raise_test_alarm


@click.command()
@config_option
def command(config_path: Path | None) -> None:
    """Raise a three-second alert, marked as a test, on MQTT and the GPIO line.

    If the camera is running, it raises the alert itself.
    """
    config = load_config(config_path, strict=False) if config_path else Config()
    if not has_output(config):
        raise FightcamError(NO_OUTPUT)
    problems = raise_test_alarm(config)
    if config.mqtt.host:
        sent = f"fight_start and fight_end were confirmed on fightcam/{config.name}/event"
        click.echo(f"MQTT: {problems.get('mqtt', sent)}")
    if config.gpio.pin is not None:
        click.echo(f"GPIO: {problems.get('gpio', f'line {config.gpio.pin} was switched on and off')}")
    if problems:
        raise FightcamError("the test alarm did not reach every output")
