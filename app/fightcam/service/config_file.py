"""The owner's YAML file, its last good version, and the note that explains a bad edit."""

import logging
import math
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fightcam.camera.setup import CameraSetup, model_checksum
from fightcam.clock import Clock
from fightcam.config.cut_off import ConfigRevision, why_cut_off
from fightcam.config.loader import MAX_BYTES, parse_config, read_config_text
from fightcam.config.mistakes import ConfigError, Mistake
from fightcam.config.schema import Config
from fightcam.config.sections.camera import CameraConfig
from fightcam.config.sections.gpio import GpioConfig
from fightcam.detection.verifier.embedder import Embedder
from fightcam.errors import FightcamError
from fightcam.files import write_atomically
from fightcam.health import Health

log = logging.getLogger(__name__)

Assemble = Callable[[Config, CameraSetup | None], CameraSetup]
Fingerprints = dict[Path, object]

_PROVEN_SECTIONS = ("camera", "mqtt", "gpio")
_PROVING_S = 2.0
_RETRY_S = 30.0  # a refused file may only have been waiting for another, such as a model


class DeviceSetup(NamedTuple):
    config: Config
    cameras: dict[str, CameraSetup]

    @property
    def embedders(self) -> list[Embedder]:
        return [setup.embedder for setup in self.cameras.values() if setup.embedder]


def last_good_path(path: Path) -> Path:
    """Where the last good copy of a YAML file lies: beside it, as a broken file names no storage.path."""
    return path.with_name(f".{path.name}.last-good")


def error_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}-error.txt")


def config_in_force(path: Path | None) -> Config:
    """What the camera runs with, or last ran with: the last good version if there is one."""
    if path is None:
        return Config()
    last_good = last_good_path(path)
    return parse_config(read_config_text(last_good if last_good.exists() else path), path, strict=False)


def settings_to_keep(path: Path) -> ConfigRevision:
    """The YAML file, or its last good version if it cannot be used. Raises ConfigError if neither can."""
    try:
        check_file(path)
    except ConfigError as error:
        if last_good_path(path).exists():
            log.warning("%s; its last good version is taken", error)
            return _read(last_good_path(path), path, strict=False)
    return _read(path, path, strict=False)


def check_file(path: Path) -> Config:
    """Reads a YAML file as the camera would, also against its last good version. Raises ConfigError."""
    old = None
    with suppress(FightcamError):
        old = _read(last_good_path(path), path, strict=False)
    new = _read(path, path, in_force=old and Config(web=old.config.web))
    reason = old and why_cut_off(old, new)
    if reason:
        raise ConfigError(path, [Mistake(0, "", reason)])
    return new.config


def lines_in_use(path: Path | None) -> list[GpioConfig]:
    """The GPIO lines that the cameras last ran with, and those that they will take next."""
    lines: dict[object, GpioConfig] = {}
    for version in (last_good_path(path), path) if path else ():
        with suppress(FightcamError):
            cameras = _read(version, version, strict=False).config.all_cameras.values()
            lines |= {(one.gpio.chip, one.gpio.pin): one.gpio for one in cameras if one.gpio.pin is not None}
    return list(lines.values())


class ConfigFile:
    """Loads and follows the YAML file. With no path the defaults hold. Safe from any thread."""

    def __init__(
        self, path: Path | None, assemble: Assemble, health: Health, clock: Clock, source: str | None = None
    ) -> None:
        """`source` replaces the file's camera.source. Raises FightcamError if no version can be used."""
        self.path = path
        self._make_setup = assemble
        self._health, self._clock = health, clock
        self._source = source
        self._lock = threading.Lock()
        self._tried: Fingerprints = {}
        self._polled: Fingerprints = {}
        self._retry_at = math.inf
        self._setup: DeviceSetup | None = None
        self._in_force: ConfigRevision | None = None
        self._last_good: ConfigRevision | None = None
        self._working_since = math.inf
        self._watched: set[Path] = set()
        if path is None:
            self._setup = self._assemble(Config())
            return
        if path.exists() and not path.is_file():
            raise FightcamError(f"{path}: is not a file")
        with suppress(FightcamError):
            self._in_force = self._last_good = _read(last_good_path(path), path, strict=False)
            self._watched = named_files(self._last_good.config)
        try:
            self.reload()
        except FightcamError as error:
            try:
                self._take(self._last_good or _read(path, path, strict=False))
            except FightcamError:
                raise error from None
            self._refuse(path, error)

    @property
    def setup(self) -> DeviceSetup:
        assert self._setup is not None
        return self._setup

    @property
    def in_force(self) -> ConfigRevision | None:
        return self._in_force

    def reload(self, is_whole: bool = False) -> None:
        """Applies the file, or raises FightcamError. `is_whole` is for a file that fightcam has saved."""
        if (path := self.path) is None:
            return
        with self._lock:
            self._tried, self._retry_at = self._fingerprints(path), math.inf
            try:
                new = _read(path, path, in_force=self._in_force.config if self._in_force else None)
                self._tried = self._watch(new, self._tried)
                if self._in_force and not is_whole and (reason := why_cut_off(self._in_force, new)):
                    raise FightcamError(f"{path}: {reason}")
                self._take(new)
            except FightcamError as error:
                self._retry_at = self._clock.monotonic() + _RETRY_S
                self._renew(path)
                self._refuse(path, error)
                raise
            self._health.report("config", None)
            with _best_effort(path):
                error_path(path).unlink(missing_ok=True)
            self._keep_if_proven(path, {})

    def poll(self) -> None:
        """Reloads an edit once it has stayed the same for two polls, as editors write in steps."""
        if self.path is None:
            return
        before, self._polled = self._polled, self._fingerprints(self.path)
        if before == self._polled and (
            self._polled != self._tried or self._clock.monotonic() >= self._retry_at
        ):
            try:
                self.reload()
            except FightcamError:
                return  # reported in health, and beside the file
            log.info("%s was reloaded", self.path)

    def note_working(self, setup: DeviceSetup, sections: Mapping[str, Collection[str]]) -> None:
        """The version in force becomes the last good one once each section that differs has worked."""
        with self._lock:
            if self.path is not None and setup is self.setup:
                self._working_since = min(self._working_since, self._clock.monotonic())
                if self._clock.monotonic() - self._working_since >= _PROVING_S:
                    self._keep_if_proven(self.path, sections)

    def write_beside(self, name: str, text: str) -> None:
        if self.path is not None:
            with _best_effort(self.path):
                _write_if_changed(self.path.with_name(name), text, 0o644)

    def _take(self, version: ConfigRevision) -> None:
        self._setup, self._in_force = self._assemble(version.config), version
        self._working_since = math.inf

    def _renew(self, path: Path) -> None:
        """Rereads the files that the settings in force name, so a bad edit keeps no old password or model."""
        if self._in_force and self._setup:
            with suppress(FightcamError):
                config = parse_config(self._in_force.text, path, strict=False)
                setups = self._setup.cameras.values()
                new_model = any(model_checksum(one.config.detection) != one.model_sha256 for one in setups)
                if config != self._in_force.config or new_model:
                    self._take(ConfigRevision(self._in_force.text, config))

    def _keep_if_proven(self, path: Path, working: Mapping[str, Collection[str]]) -> None:
        """Saves the version in force as the last good one, if it has worked or is the first."""
        old, new = self._last_good, self._in_force
        if new is None or new is old or (old and not _is_proven(old.config, new.config, working)):
            return
        self._last_good = new
        with _best_effort(path):
            _write_if_changed(last_good_path(path), new.text, 0o600)

    def _assemble(self, config: Config) -> DeviceSetup:
        if self._source is not None:
            if config.cameras:
                raise FightcamError("--source does not go with a file that lists cameras")
            source = CameraConfig(source=self._source).source
            config = config.model_copy(update={"camera": config.camera.model_copy(update={"source": source})})
        old = self._setup.cameras if self._setup else {}
        return DeviceSetup(
            config, {name: self._make_setup(one, old.get(name)) for name, one in config.all_cameras.items()}
        )

    def _fingerprints(self, path: Path) -> Fingerprints:
        return {file: _fingerprint(file) for file in (path, *self._watched)}

    def _watch(self, version: ConfigRevision, seen: Fingerprints) -> Fingerprints:
        """Starts to watch the files that `version` names, and adds their fingerprints to `seen`."""
        self._watched |= named_files(version.config)
        return {file: _fingerprint(file) for file in self._watched} | seen

    def _refuse(self, path: Path, error: FightcamError) -> None:
        outcome = "The camera cannot start." if self._setup is None else "The last good settings are in use."
        if self._setup is not None:
            self._health.report("config", f"{outcome} {'; '.join(str(error).splitlines())}")
        if path.is_file() or self._setup is not None:
            self.write_beside(error_path(path).name, f"{path.name} cannot be used. {outcome}\n\n{error}\n")


def _read(version: Path, path: Path, strict: bool = True, in_force: Config | None = None) -> ConfigRevision:
    text = read_config_text(version)
    return ConfigRevision(text, parse_config(text, path, strict, in_force))


def _is_proven(old: Config, new: Config, working: Mapping[str, Collection[str]]) -> bool:
    """Whether each of the new camera, broker and GPIO sections worked before or works now."""
    return all(
        section in working.get(name, ())
        or any(getattr(camera, section) == getattr(before, section) for before in old.all_cameras.values())
        for name, camera in new.all_cameras.items()
        for section in _PROVEN_SECTIONS
    )


def named_files(config: Config) -> set[Path]:
    """The models and the password files that the settings name."""
    return {
        file
        for one in (config, *config.cameras.values())
        for file in (
            one.detection.model,
            one.camera.password_file,
            one.mqtt.password_file,
            one.web.password_file,
        )
        if file
    }


def _fingerprint(file: Path) -> object:
    """What shows that a file has changed: if it is small, its content, as FAT's times are too coarse."""
    try:
        status = file.stat()
        if file.is_file() and status.st_size <= MAX_BYTES:
            return file.read_bytes()
    except OSError as error:
        return error.errno
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _write_if_changed(path: Path, text: str, mode: int) -> None:
    if not path.is_file() or path.read_bytes() != text.encode():
        write_atomically(path, text.encode(), mode)


@contextmanager
def _best_effort(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.warning("cannot write beside %s: %s", path, error.strerror)
