"""fightcam run"""

import logging
import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import click
import cv2
from pydantic import ValidationError

from fightcam.camera.alerts import NO_OUTPUT, has_output
from fightcam.cli.camera_options import config_option
from fightcam.config.schema import CameraConfig
from fightcam.errors import FightcamError
from fightcam.events import Event
from fightcam.outputs.gpio import open_line
from fightcam.service import control
from fightcam.service.caretaker import looked_after
from fightcam.service.config_file import lines_in_use
from fightcam.service.core import Service
from fightcam.service.memory import limit_heaps
from fightcam.sources.live import open_source
from fightcam.worker import Worker

log = logging.getLogger(__name__)


def _check_source(_context: click.Context, _option: click.Parameter, source: str | None) -> str | None:
    """Checked here, or a mistake in it would be blamed on the file."""
    if source is not None:
        try:
            open_source(CameraConfig(source=source))
        except ValidationError:
            raise click.BadParameter(
                "must be picamera, demo, a device, an rtsp:// address or a file"
            ) from None
    return source


@click.command()
@config_option
@click.option("--source", callback=_check_source, help="Use this instead of the file's camera.source.")
@click.option("--json", "as_json", is_flag=True, help="Print each event as the JSON that MQTT carries.")
@click.option("--release-relay", is_flag=True, help="Only make the GPIO line inactive, as after a crash.")
def command(config_path: Path | None, source: str | None, as_json: bool, release_relay: bool) -> None:
    """Watch a camera and raise events. Each is also printed."""
    if release_relay:
        for gpio in lines_in_use(config_path):
            open_line(gpio).release()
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
    log.info("%s is watching %s", service.config.name, service.status().source)
    if not has_output(service.config):
        log.warning(NO_OUTPUT)
    page = _Page(service)
    page.start()
    try:
        with looked_after(service):
            service.run()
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


def _describe(event: Event) -> str:
    parts = [
        f"{event.time.astimezone():%Y-%m-%d %H:%M:%S}",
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


class _Page(Worker):
    """Starts the web page once a password is set, so that a camera without one never loads it."""

    def __init__(self, service: Service) -> None:
        super().__init__("web", service.health)
        self._service = service
        self._server = ExitStack()
        self._serving = False

    def _tick(self) -> float:
        if not self._serving and self._service.config.web.password:
            from fightcam.web.server import serve

            self._server.enter_context(serve(self._service))
            self._serving = True
        return 1.0

    def _finish(self) -> None:
        self._server.close()
