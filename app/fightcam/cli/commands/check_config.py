"""`fightcam check-config`."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import click

from fightcam.config.schema import Config
from fightcam.config.sections.camera import NETWORK
from fightcam.config.sections.web import WEAK
from fightcam.errors import FightcamError
from fightcam.outputs import gpio
from fightcam.outputs.registry import outputs_set
from fightcam.service.config_file import check_file


@click.command("check-config")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print every setting as it is read, secrets hidden.")
def command(file: Path, as_json: bool) -> None:
    """Name the key and line of each mistake in a YAML file. The exit status is 0 if there is none."""
    config = check_file(file)
    for name, camera in config.all_cameras.items():
        if gpio.BOOT_CONFIG.exists() and (hazard := gpio.power_on_hazard(camera.gpio)):
            raise FightcamError(f"{file}: gpio.pin: {hazard.detail} {hazard.remedy}")
        for warning in _warnings(camera):
            click.echo(f"warning: {f'{name}: ' if config.cameras else ''}{warning}", err=True)
    for key in config.web.weak_passwords:
        click.echo(f"warning: web.{key} {WEAK}", err=True)
    if not as_json:
        click.echo(f"{file} is valid.")
        return
    settings = config.model_dump(mode="json")
    for one in (settings, *settings["cameras"].values()):
        for key in ("source", "main_stream"):
            if (one["camera"][key] or "").startswith(NETWORK):
                one["camera"][key] = "**********"  # Cameras take passwords in any part of the address.
    click.echo(json.dumps(settings, indent=2))


def _warnings(config: Config) -> Iterator[str]:
    """What may be wrong. These are not mistakes, as the file may be checked on another computer."""
    files = {"detection.model": config.detection.model, "mqtt.ca_file": config.mqtt.ca_file}
    if Path(config.camera.source).is_absolute():
        files["camera.source"] = Path(config.camera.source)
    for key, path in files.items():
        if path is not None and not os.access(path, os.R_OK):
            yield f"{key} names a file that cannot be read on this computer"
    if hazard := gpio.power_on_hazard(config.gpio):
        yield f"gpio.pin: {hazard.detail} {hazard.remedy}"
    can_acknowledge = config.web.password or (config.mqtt.host and config.mqtt.commands)
    if config.notify.escalate.urls and not can_acknowledge:
        yield "nobody can acknowledge, so all fights escalate; set web.password or mqtt.allow_acknowledge"
    if not outputs_set(config):
        yield "no alert output is set, so a fight would alert nobody; set notify.urls, mqtt.host or gpio.pin"
