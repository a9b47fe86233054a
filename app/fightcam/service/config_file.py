"""The owner's YAML file, its last good version, and the note that explains a bad edit."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fightcam.config.loader import load_config, parse_config, read_config_text
from fightcam.config.schema import CameraConfig, Config, GpioConfig
from fightcam.errors import FightcamError
from fightcam.files import write_atomically
from fightcam.health import Health
from fightcam.service.setup import Setup

log = logging.getLogger(__name__)

Assemble = Callable[[Config, Setup | None], Setup]


def last_good_path(path: Path) -> Path:
    """Beside the file: a broken file cannot say where storage.path is."""
    return path.with_name(f".{path.name}.last-good")


def error_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}-error.txt")


def config_in_force(path: Path | None) -> Config:
    """What the camera runs with, or last ran with: the last good version if there is one."""
    if path is None:
        return Config()
    last_good = last_good_path(path)
    return parse_config(read_config_text(last_good if last_good.exists() else path), path)


def lines_in_use(path: Path | None) -> list[GpioConfig]:
    """The GPIO line that the camera last ran with, and the one that it will take next."""
    lines = {}
    for version in (last_good_path(path), path) if path else ():
        with suppress(FightcamError):
            gpio = parse_config(read_config_text(version), version).gpio
            if gpio.pin is not None:
                lines[gpio.chip, gpio.pin] = gpio
    return list(lines.values())


class ConfigFile:
    """Safe from any thread. With no path, the defaults hold and nothing is written."""

    def __init__(
        self, path: Path | None, assemble: Assemble, health: Health, source: str | None = None
    ) -> None:
        """`source` replaces the file's camera.source. Raises FightcamError if no version can be used."""
        self.path = path
        self._make_setup = assemble
        self._health = health
        self._source = source
        self._lock = threading.Lock()
        self._tried: str | None = None
        self._glimpsed: str | None = None
        self._setup: Setup | None = None
        if path is None or (path.exists() and not path.is_file()):  # a pipe can be read only once
            self.path, self._setup = None, self._assemble(load_config(path) if path else Config())
            return
        try:
            self.reload()
        except FightcamError as error:
            try:
                self._setup = self._assemble(parse_config(read_config_text(last_good_path(path)), path))
            except FightcamError:
                raise error from None
            self._refuse(path, error)

    @property
    def setup(self) -> Setup:
        assert self._setup is not None
        return self._setup

    def reload(self) -> None:
        """After a FightcamError the old setup stays."""
        if (path := self.path) is None:
            return
        with self._lock:
            try:
                self._tried = self._glimpse(path)
                text = read_config_text(path)
                self._refuse_if_wiped(path, text)
                self._setup = self._assemble(parse_config(text, path))
            except FightcamError as error:
                self._refuse(path, error)
                raise
            self._health.report("config", None)
            with _best_effort(path):
                error_path(path).unlink(missing_ok=True)
                _write_if_changed(last_good_path(path), text, 0o600)

    def poll(self) -> None:
        """Reloads an edit once it has stayed the same for two polls, as editors write in steps."""
        if self.path is None:
            return
        before, self._glimpsed = self._glimpsed, self._glimpse(self.path)
        if before == self._glimpsed != self._tried:
            try:
                self.reload()
            except FightcamError:
                return  # reported in health, and beside the file
            log.info("%s was reloaded", self.path)

    def write_beside(self, name: str, text: str) -> None:
        if self.path is not None:
            with _best_effort(self.path):
                _write_if_changed(self.path.with_name(name), text, 0o644)

    def _assemble(self, config: Config) -> Setup:
        if self._source is not None:
            source = CameraConfig(source=self._source).source
            config = config.model_copy(update={"camera": config.camera.model_copy(update={"source": source})})
        return self._make_setup(config, self._setup)

    @staticmethod
    def _glimpse(path: Path) -> str:
        """The content, as FAT's modification times are too coarse to show every edit."""
        try:
            return read_config_text(path)
        except FightcamError as error:
            return str(error)

    @staticmethod
    def _refuse_if_wiped(path: Path, text: str) -> None:
        """A card pulled too early leaves an empty file, which would silently turn every alert off."""
        last_good = last_good_path(path)
        if not text.strip() and last_good.is_file() and last_good.stat().st_size > 2:
            raise FightcamError(f"{path}: is empty; to go back to the defaults, write the line version: 1")

    def _refuse(self, path: Path, error: FightcamError) -> None:
        outcome = "The camera cannot start." if self._setup is None else "The last good settings are in use."
        if self._setup is not None:
            self._health.report("config", f"{outcome} {'; '.join(str(error).splitlines())}")
        if path.is_file() or self._setup is not None:
            self.write_beside(error_path(path).name, f"{path.name} cannot be used. {outcome}\n\n{error}\n")


def _write_if_changed(path: Path, text: str, mode: int) -> None:
    if not path.is_file() or path.read_bytes() != text.encode():
        write_atomically(path, text.encode(), mode)


@contextmanager
def _best_effort(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.warning("cannot write beside %s: %s", path, error.strerror)
