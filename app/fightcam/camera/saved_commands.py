"""commands.json: what commands have changed, for each camera."""

import logging
import threading
from collections.abc import Callable
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from fightcam.camera.budget import Budget
from fightcam.config.renaming import source_id, successors
from fightcam.config.schema import Config
from fightcam.health import Health

log = logging.getLogger(__name__)

COMMANDS_FILE = "commands.json"
COMMANDS_VERSION = 2

Channel = Literal["mqtt", "web"]


class Arming(BaseModel):
    armed: bool
    channel: Channel
    schedule: str
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None


class Threshold(BaseModel):
    value: float = Field(gt=0, le=1)
    replaces: float


class Snooze(BaseModel):
    since: AwareDatetime
    until: AwareDatetime


class Overrides(BaseModel):
    arming: Arming | None = None
    threshold: Threshold | None = None
    snooze: Snooze | None = None
    budget: Budget = Budget()


class _Versioned(BaseModel):
    version: int = COMMANDS_VERSION


class _Version1(Overrides):
    camera: str


class _File(_Versioned):
    cameras: dict[str, Overrides]
    sources: dict[str, str] = {}
    """Each camera's `source_id`, by which it is known under a new name."""


class SavedCommands:
    """Each camera's overrides, written to commands.json when they change. Safe from any thread."""

    def __init__(self, config: Config, health: Health, save: Callable[[str, bytes], None]) -> None:
        self._lock = threading.Lock()
        self._save: Callable[[str, bytes], None] | None = save
        self._file = self._load(config, health)
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Forgets removed cameras. A renamed one keeps its overrides."""
        with self._lock:
            old = self._file
            renamed = {
                camera.name: old.cameras[name]
                for name, camera in successors(old.sources, config).items()
                if name in old.cameras and camera.name not in old.sources
            }
            kept = {name: one for name, one in old.cameras.items() if name in config.all_cameras}
            sources = {name: source_id(camera) for name, camera in config.all_cameras.items()}
            self._keep(_File(cameras=kept | renamed, sources=sources))

    def get(self, camera: str) -> Overrides:
        return self._file.cameras.get(camera, Overrides())

    def put(self, camera: str, state: Overrides) -> None:
        with self._lock:
            cameras = {
                name: one
                for name, one in (self._file.cameras | {camera: state}).items()
                if one != Overrides()
            }
            self._keep(self._file.model_copy(update={"cameras": cameras}))

    def _keep(self, new: _File) -> None:
        old, self._file = self._file, new
        if self._save and new != old and (new.cameras or old.cameras):
            self._save(COMMANDS_FILE, new.model_dump_json().encode())

    def _load(self, config: Config, health: Health) -> _File:
        path = config.storage.path / COMMANDS_FILE
        try:
            content = path.read_bytes()
            version = _Versioned.model_validate_json(content).version
            if version == 1:
                old = _Version1.model_validate_json(content)
                return _File(cameras={old.camera: Overrides(arming=old.arming, threshold=old.threshold)})
            if version == COMMANDS_VERSION:
                return _File.model_validate_json(content)
            health.report("commands", f"{path} is from a newer fightcam, so it is not used.")
            self._save = None
        except OSError:  # usually there is none; the journal reports a disk that has failed
            pass
        except ValidationError:
            log.warning("%s is damaged, so earlier commands are forgotten", path)
        return _File(cameras={})
