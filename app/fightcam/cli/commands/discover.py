"""`fightcam discover`."""

import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import click
import cv2
from pydantic import ValidationError

from fightcam.cli.camera_options import act_as_service, config_option
from fightcam.config.adding import NewCamera, Streams, add_camera
from fightcam.config.sections.camera import NETWORK, CameraConfig
from fightcam.errors import FightcamError
from fightcam.frames import Image
from fightcam.service import control
from fightcam.service.config_file import config_in_force
from fightcam.sources.discovery import LISTEN_S, discover
from fightcam.sources.offers import Choice
from fightcam.sources.probe import first_picture

_SHOWN_COLUMNS = 78


@click.command()
@click.argument("host", required=False)
@click.option("--username", "-u", help="The camera's user. Its password is then asked for.")
@click.option("--password", envvar=CameraConfig.variable, show_envvar=True, help="Instead of being asked.")
@click.option("--view", type=click.IntRange(1), default=1, help="Which of a recorder's cameras.")
@click.option("--picture", type=click.File("xb", lazy=True), help="Save a picture as this new JPEG file.")
@click.option("--add", "name", metavar="NAME", help="Write the camera into the YAML file, under this name.")
@config_option
@click.option(
    "--seconds", type=click.FloatRange(0.1, 60), default=LISTEN_S, help="How long to listen for cameras."
)
@click.option("--json", "as_json", is_flag=True, help="Print the cameras, or HOST's streams, and do no more.")
def command(
    host: str | None,
    username: str | None,
    password: str | None,
    view: int,
    picture: BinaryIO | None,
    name: str | None,
    config_path: Path | None,
    seconds: float,
    as_json: bool,
) -> None:
    """List the ONVIF cameras on the network. With a HOST or a stream's address: try it, and add it."""
    if (name or picture) and (host is None or as_json):
        raise click.UsageError("--add and --picture need a HOST, and do not go with --json")
    if host is None:
        _list(seconds, as_json)
        return
    if name and config_path is None:
        raise click.UsageError("--add needs --config; fightcam init writes a first file")
    if username and password is None:
        password = click.prompt("Password", default="", hide_input=True, show_default=False, err=True)
    views = _views(host, username, password)
    if as_json:
        click.echo(json.dumps([one._asdict() for one in views]))
        return
    if view > len(views):
        raise click.UsageError(f"--view: it has only {len(views)}")
    streams = Streams(**views[view - 1]._asdict(), username=username, password=password)
    jpeg, pixels, words = first_picture(streams.config())
    if sys.stdout.isatty():
        click.echo(_drawn(pixels))
    click.echo(f"View {view} of {len(views)}: {words}")
    if not host.startswith(NETWORK):
        click.echo(f"  source: {streams.source}\n  main_stream: {streams.main_stream or ''}")
    if picture:
        picture.write(jpeg)
    if name and config_path:
        _add(config_path, name, streams)
    else:
        click.echo("To use it, run this again with --add NAME.")


def _list(seconds: float, as_json: bool) -> None:
    cameras = discover(seconds)
    if as_json:
        click.echo(json.dumps([one._asdict() for one in cameras]))
        return
    for camera in cameras:
        click.echo(f"{camera.host:22}{camera.name}")
    if not cameras:
        click.echo("No camera has answered. Turn ONVIF on in each, or give its address as HOST.")
    click.echo("Next: fightcam discover HOST --username USER --add NAME")


def _views(host: str, username: str | None, password: str | None) -> list[Choice]:
    if host.startswith(NETWORK):
        return [Choice(host, None)]
    if not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?", host):
        raise FightcamError("give a host, such as 192.168.1.20 or 192.168.1.20:8000, or a stream's address")
    from fightcam.sources.onvif_camera import onvif_views

    return onvif_views(host, username, password)


def _add(path: Path, name: str, streams: Streams) -> None:
    try:
        new = NewCamera(name=name, **streams.model_dump())
    except ValidationError:
        raise click.UsageError("--add takes 1 to 64 letters (a to z), digits, - or _") from None

    def has_pi_camera() -> bool:
        running = control.ask(config_in_force(path), "status")
        return any(one["frames"] for one in running.values()) if running else bool(find_spec("picamera2"))

    act_as_service(path)
    add_camera(path, new, has_pi_camera)
    click.echo(f"Added {name} to {path}.")


def _drawn(bgr: Image) -> str:
    """A picture for a terminal: each character is two pixels, one above the other."""
    rows = 2 * max(round(_SHOWN_COLUMNS * bgr.shape[0] / bgr.shape[1] / 2), 1)
    small = cv2.resize(bgr, (_SHOWN_COLUMNS, rows), interpolation=cv2.INTER_AREA)[..., ::-1].tolist()
    return "\n".join(
        "".join(
            click.style("\u2580", fg=tuple(top), bg=tuple(below)) for top, below in zip(*pair, strict=True)
        )
        for pair in zip(small[::2], small[1::2], strict=True)
    )
