"""Runs all cameras, and does what belongs to the device: reloading, control, status and notices."""

import logging
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from fightcam.camera.camera import Camera
from fightcam.camera.reader import CameraHangs
from fightcam.camera.saved_commands import SavedCommands
from fightcam.camera.setup import CameraSetup, Factories
from fightcam.camera.status import Status
from fightcam.clock import Clock
from fightcam.config.schema import Config
from fightcam.errors import FightcamError
from fightcam.events import Event
from fightcam.evidence.audit import AuditLog
from fightcam.evidence.store import EventStore, StoredEvent
from fightcam.health import Health
from fightcam.outputs.answers import Answers
from fightcam.outputs.output import Device
from fightcam.service import control
from fightcam.service.camera_site import stored_summary
from fightcam.service.config_file import ConfigFile, DeviceSetup
from fightcam.service.heartbeat import Heartbeat
from fightcam.service.learner import Learner
from fightcam.service.notices import Notices
from fightcam.service.reembedder import Reembedder
from fightcam.service.status_file import StatusFile
from fightcam.service.systemd import notify
from fightcam.service.verifier import Verifier
from fightcam.worker import Worker, run_reporting_errors

log = logging.getLogger(__name__)

_TICK_S = 0.5
_LOADING_S = 60.0
_APPLYING_S = 2.0
_STOPPING_S = 18.0


class Service:
    """The whole running device. `run` is its main loop; all other public members are safe from any thread."""

    def __init__(
        self,
        config_path: Path | None,
        *,
        source: str | None = None,
        on_event: Callable[[Event], object] = lambda event: None,
        factories: Factories | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.health, self.clock = Health(), clock or Clock()
        factories = factories or Factories()
        self._verifier = Verifier(self.health, self.clock, factories.network)
        self.config_file = ConfigFile(
            config_path, partial(factories.assemble, self._verifier.client), self.health, self.clock, source
        )
        self._setup = self.config_file.setup
        self._device = Device(self.config, self.health, self.clock)
        self._saved = SavedCommands(self.config, self.health, self._device.journal.save_file)
        self._console, self._on_event = Worker("console", self.health, self.clock), on_event
        self._notices, self._heartbeat = Notices(self._device), self._device.shared(Heartbeat)
        self.answers = self._device.shared(Answers)
        self._status_file = StatusFile(self.config_file.write_beside, self.clock)
        self.cameras = {name: self._new_camera(setup) for name, setup in self._setup.cameras.items()}
        self.learner = Learner(self._device, lambda: self.cameras)
        self.reembedder = Reembedder(self._device, lambda: self.cameras, self.learner.refresh)
        self.audit = AuditLog(self._device.journal, self.clock)
        self.save_file = self._device.journal.save_file
        self.fingerprint: str | None = None
        """That of the page's certificate, while it is served over TLS."""

        self._label_logs()
        self._changing = threading.Lock()
        """Guards changes to the cameras, which the page's thread makes too."""

        self._running = False
        self._stopping = threading.Event()
        self._control, self._control_identity = ExitStack(), ("", Path())
        self._fed_at = -math.inf
        self._summary = ""
        self.hangs = False
        """After `run`: a camera or the verifier could not be closed, so an ordinary exit might hang too."""

    @property
    def config(self) -> Config:
        return self._setup.config

    @property
    def config_path(self) -> Path | None:
        return self.config_file.path

    @property
    def store(self) -> EventStore:
        return EventStore.of(self.config)

    def camera(self, name: str | None = None) -> Camera:
        """The camera of this name; by default, the first."""
        cameras = self.cameras
        if (camera := cameras.get(name or next(iter(cameras)))) is None:
            raise FightcamError(f"There is no such camera. There are: {', '.join(cameras)}.")
        return camera

    def acknowledge(self, event_id: str) -> None:
        """Acknowledges one alert, and waits a moment for the store to show it."""
        self.answers.acknowledge(event_id)
        self._device.journal.flush(_APPLYING_S)

    def delete(self, event: StoredEvent, only_pictures: bool) -> None:
        """Deletes an event or only its pictures, also from the messages that wait."""
        self.store.delete(event, only_pictures)
        self._device.journal.pictures.delete([event.id])
        self.answers.dismiss(event.id)
        self._device.journal.flush(_APPLYING_S)

    def reload(self) -> None:
        """Applies a file that fightcam has just saved. After a FightcamError the old settings stay."""
        self.config_file.reload(is_whole=True)
        self._apply_file()

    def stop(self) -> None:
        self._stopping.set()

    def run(self, tasks: Sequence[Callable[[], object]] = ()) -> None:
        """Runs until `stop`, or until every camera has ended, as files do. `tasks` run twice a second."""
        self._device.start()
        self._console.start()
        self._notices.start()
        self._start_verifier()
        self.learner.start()
        self.learner.refresh()  # or a marked false alarm could alert again in the first seconds
        self.reembedder.start()
        with self._changing:
            self._running = True
            for camera in self.cameras.values():
                camera.start()
        notify("READY=1")
        try:
            while not (self._stopping.is_set() or all(one.has_ended for one in self.cameras.values())):
                self._feed_watchdog()
                run_reporting_errors("supervisor", self.health, partial(self._tick, tasks), clears=True)
                self.clock.wait(self._stopping, _TICK_S)
        finally:
            notify("STOPPING=1")
            self._close()
        if error := next((one.error for one in self.cameras.values() if one.error), None):
            raise error

    def _tick(self, tasks: Sequence[Callable[[], object]]) -> None:
        self.config_file.poll()
        self._apply_file()
        for part in (self._device, self._console, self._verifier, self.learner):
            part.report_health()
        with self._changing:
            setup, statuses = self._setup, [self._report(camera) for camera in self.cameras.values()]
        self._notices.update(statuses)
        self._heartbeat.beat()
        if (summary := _summary(statuses)) != self._summary:
            self._summary = summary
            notify(f"STATUS={summary}")
        if (identity := (setup.config.name, setup.config.storage.path)) != self._control_identity:
            self._control_identity = identity
            self._control.close()
            self._control.enter_context(control.listen(setup.config, self._answer))
        self._status_file.update(setup.config, statuses, self.fingerprint)
        self.config_file.note_working(setup, {status.name: status.working_sections for status in statuses})
        for task in tasks:
            task()

    def _report(self, camera: Camera) -> Status:
        if camera.has_ended and len(self.cameras) > 1:
            camera.health.report("camera", str(camera.error or f"{camera.setup.source.name} has ended."))
        return camera.report()

    def _feed_watchdog(self) -> None:
        """Feeds systemd's watchdog while any camera's loop goes on, so that a stalled device is restarted."""
        if (stepped_at := max(camera.stepped_at for camera in self.cameras.values())) > self._fed_at:
            self._fed_at = stepped_at
            notify("WATCHDOG=1")

    def _new_camera(self, setup: CameraSetup) -> Camera:
        def tell(event: Event) -> None:
            self._console.submit(partial(self._on_event, event), event)

        return Camera(setup, self._device, self._saved, tell)

    def _label_logs(self) -> None:
        for name, camera in self.cameras.items():
            camera.health.log_prefix = f"{name}: " if self._device.config.cameras else ""

    def _start_verifier(self) -> None:
        """Loads the verifier before the first frame, as that holds the GIL.

        Only files wait for a download.
        """
        for name, setup in self._setup.cameras.items():
            if setup.unverified:
                log.info("%s runs without the verifier: %s", name, setup.unverified)
        self._verifier.configure(self._setup.embedders)
        self._verifier.start()
        finite = all(setup.source.finite for setup in self._setup.cameras.values())
        give_up_at = math.inf if finite else self.clock.monotonic() + _LOADING_S
        while not self._verifier.is_settled(finite) and self.clock.monotonic() < give_up_at:
            if self.clock.wait(self._stopping, 0.1):
                return

    def _apply_file(self) -> None:
        """Applies new settings. A removed camera is stopped first, as another may take its source."""
        with self._changing:
            new = self.config_file.setup
            if new is self._setup or not self._running:
                return
            gone = {name: one for name, one in self.cameras.items() if name not in new.cameras}
            self._stop_cameras(list(gone.values()), removed=True)
            for name in gone:
                log.info("%s was removed", name)
            self._saved.configure(new.config)
            self._device.configure(new.config)
            self._verifier.configure(new.embedders)
            self._take_cameras(new)
            self._setup = new

    def _take_cameras(self, new: DeviceSetup) -> None:
        cameras, applying = {}, []
        for name, setup in new.cameras.items():
            old = self.cameras.get(name)
            if old is None or (old.has_ended and old.setup.source is not setup.source):
                cameras[name] = self._new_camera(setup)
                cameras[name].start()
            else:
                cameras[name] = old
                applying += [] if old.has_ended else [old.apply_setup(setup)]
        self.cameras = cameras
        self._label_logs()
        wait(applying, _APPLYING_S)

    def _stop_cameras(self, cameras: Sequence[Camera], removed: bool = False) -> None:
        for camera in cameras:
            camera.stop(removed)
        give_up_at = self.clock.monotonic() + _STOPPING_S
        for camera in cameras:
            camera.join(give_up_at - self.clock.monotonic())
        self.hangs |= any(camera.hangs for camera in cameras)

    def _close(self) -> None:
        with self._changing:
            self._running = False
            self._stop_cameras(list(self.cameras.values()))
        for camera in self.cameras.values():
            if isinstance(camera.error, CameraHangs):  # each restart would end before the minute is over
                self._notices.tell_at_once(camera.config.name, str(camera.error))
        self._control.close()
        self.reembedder.close(_APPLYING_S)
        self.learner.close()
        self._device.close()
        self._console.close()
        self.hangs |= not self._verifier.close()

    def _answer(self, request: str) -> dict[str, Any]:
        verb, *names = request.split() or [""]
        if verb == "calibrate":
            name, per_week = names
            return {"cameras": {name: stored_summary(self.camera(name), self.store, float(per_week))}}
        if verb not in ("status", "test-alarm"):
            raise FightcamError("unknown request")
        for name in names if verb == "test-alarm" else ():
            self.camera(name).test_alarm()
        return {
            "cameras": {name: control.status_fields(camera.status()) for name, camera in self.cameras.items()}
        }


def _summary(statuses: Sequence[Status]) -> str:
    if len(statuses) == 1:
        return statuses[0].summary
    return " ".join(f"{one.name}: {one.summary}" for one in statuses if one.problems) or "All is well."
