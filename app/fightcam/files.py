"""Files: where caches go, checksums, and writing that survives a power cut."""

import fcntl
import hashlib
import os
import secrets
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_claiming = threading.Lock()


def cache_folder() -> Path:
    """This user's cache for fightcam. It is safe to delete at any time."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fightcam"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from chunks_in(file)


def chunks_in(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(65_536):
        yield chunk


@contextmanager
def partial_video(folder: Path) -> Iterator[Path]:
    """A new hidden file, deleted afterwards unless it was renamed. Those of killed processes go first.

    A living process holds a lock on its own.
    """
    path = folder / f".{secrets.token_hex(8)}.mp4.tmp"
    with _claiming:
        for old in folder.glob(f".{'[0-9a-f]' * 16}.mp4.tmp"):
            with suppress(OSError), old.open("rb") as left:
                fcntl.flock(left, fcntl.LOCK_EX | fcntl.LOCK_NB)
                old.unlink()
        file = path.open("xb")
        with suppress(OSError):  # where there are no locks, nothing is deleted either
            fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
        file.close()


def write_atomically(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Replace `path`, or the file it links to, so that a power cut leaves the old content or the new.

    An existing file keeps its permissions.
    """
    path = path.resolve()
    if path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            # FAT fixes every file's mode at mount time, and refuses a change to it.
            if stat.S_IMODE(os.fstat(descriptor).st_mode) == 0o600:
                os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)
