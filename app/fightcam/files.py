"""Files: where caches go, checksums, and writing that survives a power cut."""

import hashlib
import os
import stat
import tempfile
from pathlib import Path


def cache_folder() -> Path:
    """This user's cache for fightcam. It is safe to delete at any time."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fightcam"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
