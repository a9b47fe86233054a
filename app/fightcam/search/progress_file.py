"""Remembers the finished files of a scan, so that the same command goes on after an interruption."""

import hashlib
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from fightcam.files import cache_folder
from fightcam.search.scanner import Scanner, ScanWithCurve

_LINE = TypeAdapter(tuple[str, ScanWithCurve])


class ProgressFile:
    """The results of finished files. Thread-safe.

    One counts only while the settings, the file and what was written of it are the same.
    """

    def __init__(
        self, scanner: Scanner, outputs: object, outputs_of: Callable[[Path], list[Path | None]]
    ) -> None:
        self._outputs_of = outputs_of
        settings, camera = scanner.settings, scanner.settings.config
        what = (
            version("fightcam"),
            scanner.verifier,
            settings.rules,
            settings.fps,
            camera.detection,
            camera.privacy,
        )
        recipe = (
            repr((*what, camera.camera.rotation, str(Path.cwd()), outputs)).encode() + settings.model.content
        )
        self._path = cache_folder() / "scans" / hashlib.sha256(recipe).hexdigest()[:32]
        self._lock = threading.Lock()
        self._done: dict[str, ScanWithCurve] = {}
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, ValidationError):  # it was cut off
                    self._done.update([_LINE.validate_python(json.loads(line))])

    def find(self, file: Path) -> ScanWithCurve | None:
        return self._done.get(self._identity(file))

    def add(self, file: Path, scanned: ScanWithCurve) -> None:
        """Records a finished file. Without a cache folder the scan goes on, but cannot resume."""
        with self._lock, suppress(OSError):
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with self._path.open("a") as lines:
                lines.write(f"\n{json.dumps(_LINE.dump_python((self._identity(file), scanned)))}")

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _identity(self, file: Path) -> str:
        return "".join(_file_identity(one) for one in (file, *self._outputs_of(file)) if one)


def _file_identity(file: Path) -> str:
    try:
        status = file.stat()
    except OSError:
        return f"{file} is missing"
    return repr((str(file), status.st_ino, status.st_size, status.st_mtime_ns))
