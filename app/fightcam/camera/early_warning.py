"""Runs the pre-fight watcher beside the detector. It loses frames rather than delay a fight alert."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from fightcam.clock import Clock
from fightcam.config.schema import Config
from fightcam.frames import Frame
from fightcam.health import Health
from fightcam.worker import Worker

if TYPE_CHECKING:
    from fightcam.phases.live import PreFightWarning, PreFightWatcher

_MAX_WAITING_FRAMES = 3


def make_watcher(config: Config) -> "PreFightWatcher":
    from fightcam.phases.live import PreFightWatcher

    return PreFightWatcher(zones=config.detection.zones, ignore=config.detection.ignore)


class EarlyWarning(Worker):
    def __init__(
        self, health: Health, clock: Clock, on_warning: Callable[["PreFightWarning"], object]
    ) -> None:
        super().__init__("phases", health, clock)
        self._on_warning = on_warning
        self._settings: object = None
        self._watcher: PreFightWatcher | None = None

    def configure(self, config: Config) -> None:
        settings = config.phases.enabled and (config.detection.zones, config.detection.ignore)
        if settings != self._settings:
            self._settings = settings
            self.submit(lambda: self._rebuild(config))

    def add_frame(self, frame: Frame) -> None:
        if self._watcher is not None:
            self.submit_if_room(lambda: self._push(frame), _MAX_WAITING_FRAMES)

    def _rebuild(self, config: Config) -> None:
        self._watcher = None
        if config.phases.enabled:
            self._watcher = make_watcher(config)
        self._fault(None)

    def _push(self, frame: Frame) -> None:
        if self._watcher is not None and (warning := self._watcher.push(frame)):
            self._on_warning(warning)
