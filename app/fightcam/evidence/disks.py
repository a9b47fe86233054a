"""Folders on disks that can be missing. When one is, writing there must fail, not fill the SD card."""

import os
import shutil
from pathlib import Path

from fightcam.errors import OutputError

FSTAB = Path("/etc/fstab")
MEGABYTE = 1_000_000

_PLACES_FOR_DISKS = (Path("/mnt"), Path("/media"), Path("/run/media"))


def on_system_disk(path: Path) -> bool:
    existing = next(place for place in (path, *path.parents) if place.exists())
    return existing.stat().st_dev in (Path("/").stat().st_dev, Path("/run").stat().st_dev)


def _meant_for_another_disk(path: Path) -> bool:
    lines = os.fsdecode(FSTAB.read_bytes()).splitlines() if FSTAB.exists() else []
    entries = [fields for fields in map(str.split, lines) if len(fields) >= 4 and fields[0][0] != "#"]
    mounts = [
        Path(point.replace("\\040", " "))
        for _, point, _, options, *_ in entries
        if point != "/" and "bind" not in options
    ]
    return any(path.is_relative_to(place) for place in (*mounts, *_PLACES_FOR_DISKS))


class Folder:
    """A storage folder, made once. If it goes away it is waited for, unless it is our own `subfolder`."""

    def __init__(self, path: Path, key: str, subfolder: bool = False) -> None:
        self.path = path
        self._subfolder = subfolder
        self._key = key
        self._made = False
        self._elsewhere = False

    def check(self) -> int:
        """Returns the free bytes, or raises OutputError if nothing should be written here."""
        try:
            real = self.path.resolve()
            is_system = on_system_disk(real)
            if is_system and (self._elsewhere or _meant_for_another_disk(real)):
                raise OutputError(f"The disk for {self.path} is not mounted.")
            if not self._made:
                self.path.mkdir(mode=0o750, parents=True, exist_ok=True)
                self._made, self._elsewhere = True, not is_system
            if self._subfolder and not real.exists() and real.parent.is_dir():
                self.path.mkdir(mode=0o750)
            if not real.is_dir():
                raise OutputError(f"{self.path} has gone. Plug its disk in, or restart to make it anew.")
            if not os.access(real, os.W_OK | os.X_OK):
                raise OutputError(f"{self.path} is read-only for this user. Mend that, or set {self._key}.")
            return shutil.disk_usage(real).free
        except OSError as error:
            raise OutputError(
                f"{self.path} cannot be used: {error.strerror}. Mend that, or set {self._key}."
            ) from error
