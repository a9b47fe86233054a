"""fightcam run"""

import logging
import os
import signal
import sys
from pathlib import Path

import click
import cv2
from pydantic import ValidationError

from fightcam.cli.camera_options import config_option
from fightcam.config.sections.camera import CameraConfig
from fightcam.config.sections.gpio import GpioConfig
from fightcam.errors import FightcamError
from fightcam.events import Event
from fightcam.outputs.gpio import open_line
from fightcam.outputs.registry import NO_OUTPUT, outputs_set
from fightcam.service import control
from fightcam.service.config_file import lines_in_use
from fightcam.service.memory import HeapTrimmer, limit_heaps
from fightcam.service.supervisor import Service
from fightcam.sources.live import open_source
from fightcam.web.server import PageServer

log = logging.getLogger(__name__)


def _check_source(_context: click.Context, _option: click.Parameter, source: str | None) -> str | None:
    """Validates `--source` by itself, or a mistake in it would be blamed on the YAML file."""
    if source is not None:
        try:
            open_source(CameraConfig(source=source))
        except ValidationError:
            raise click.BadParameter(
                "must be picamera, demo, a device, a stream's address or a file"
            ) from None
    return source


@click.command()
@config_option
@click.option("--source", callback=_check_source, help="Use this instead of the file's camera.source.")
@click.option("--json", "as_json", is_flag=True, help="Print each event as the JSON that MQTT carries.")
@click.option("--release-relay", is_flag=True, help="Only make the GPIO line inactive, as after a crash.")
def command(config_path: Path | None, source: str | None, as_json: bool, release_relay: bool) -> None:
    """Watch the cameras and raise events. Each is also printed."""
    if release_relay:
        _release(lines_in_use(config_path))
        return

    limit_heaps()
    cv2.setNumThreads(1)  # the pictures are small, and each stage has a thread already
    describe = Event.model_dump_json if as_json else _describe
    hold = click.get_current_context().with_resource
    if config_path is not None:
        hold(control.claim(str(config_path.resolve()), str(config_path)))
    service = Service(config_path, source=source, on_event=lambda event: click.echo(describe(event)))
    hold(control.claim(control.identity(service.config), "the same name and storage.path"))
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: service.stop())
    for name, camera in service.cameras.items():
        log.info("%s is watching %s", name, camera.setup.source.name)
        if not outputs_set(camera.config):
            log.warning("%s%s", camera.health.log_prefix, NO_OUTPUT)
    page = PageServer(service)
    try:
        service.run([page.update, HeapTrimmer().update])
    except FightcamError as error:
        if not service.hangs:
            raise
        click.echo(f"error: {error}", err=True)
        os._exit(1)  # picamera2 closes the camera again at exit, and would hang again
    finally:
        page.close()
    if service.hangs:
        sys.stdout.flush()
        os._exit(0)


def _release(lines: list[GpioConfig]) -> None:
    """Makes each GPIO line inactive. One that fails does not stop the others."""
    failures = []
    for gpio in lines:
        try:
            open_line(gpio).release()
        except FightcamError as error:
            failures.append(str(error))
    if failures:
        raise FightcamError(" ".join(failures))


def _describe(event: Event) -> str:
    parts = [
        f"{event.time.astimezone():%Y-%m-%d %H:%M:%S}",
        event.camera,
        f"{event.event_type:11}",
        f"score {event.score:.2f}",
    ]
    if event.duration_s is not None:
        parts.append(f"lasted {event.duration_s:.1f} s")
    if event.zone is not None:
        parts.append(f"in {event.zone!r}")
    if event.reason not in (None, "over"):
        parts.append(f"({event.reason})")
    parts += [f"({mark})" for mark in ("test", "simulated") if getattr(event, mark)]
    return "  ".join(parts)
