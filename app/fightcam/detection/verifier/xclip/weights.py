"""The converted network on disk: where it is, whether it is whole, and how it gets there."""

import fcntl
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from fightcam.detection.verifier.embedder import MISSING
from fightcam.errors import NetworkError
from fightcam.files import cache_folder, sha256_of, write_atomically
from fightcam.frames import Floats

FILE_NAME = "xclip-2.tflite"
"""The converted network's file. A graph with other inputs or outputs needs a new number."""

DOWNLOAD_NAME = "model.safetensors.part"


def whole_file() -> Path | None:
    """The converted network, if a copy matches its checksum."""
    return next(filter(_is_whole, (folder / FILE_NAME for folder in _folders())), None)


@contextmanager
def file_to_map() -> Iterator[Path]:
    """A nameless copy of the network, since a process dies of SIGBUS if a mapped file is overwritten.

    The copy takes disk space for as long as it is mapped. Without room for it, this gives the file itself.
    """
    if (path := whole_file()) is None:
        raise NetworkError(MISSING)
    with ExitStack() as stack:
        with suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            copy = stack.enter_context(tempfile.TemporaryFile(dir=cache_folder(), buffering=0))
            size, copied = path.stat().st_size, Path(f"/proc/self/fd/{copy.fileno()}")
            if shutil.copyfile(path, copied).stat().st_size == size:
                path = copied
        yield path


def fetch() -> Path:
    """Unless the network is whole, downloads the weights and converts them: for all users, if allowed."""
    shared, own = _folders()
    folder = shared if os.access(shared, os.W_OK) else own
    if path := next(filter(_is_whole, (shared / FILE_NAME, folder / FILE_NAME)), None):
        return path
    from fightcam.detection.verifier.xclip.download import download  # the hub's client takes 20 MB

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_whole(folder / FILE_NAME):
                download(folder / DOWNLOAD_NAME)
                _convert(folder / DOWNLOAD_NAME, folder / FILE_NAME)
                (folder / DOWNLOAD_NAME).unlink()
    except OSError as error:
        raise NetworkError(f"{folder}: {error.strerror}" if error.strerror else str(error)) from error
    return folder / FILE_NAME


def _folders() -> tuple[Path, Path]:
    """Where the network may lie: the installer's folder, which only root can write, and this user's."""
    return Path(sys.prefix) / "share" / "fightcam" / "network", cache_folder() / "network"


def _is_whole(path: Path) -> bool:
    try:
        return _checksum_path(path).read_bytes() == sha256_of(path).encode()
    except OSError:
        return False


def _convert(published: Path, path: Path) -> None:
    """Converts the weights. The checksum is written last, so a file cut short never passes for whole."""
    from fightcam.detection.verifier.xclip.conversion import convert

    for old in path.parent.glob("xclip-*"):  # of any version; a running camera may have it mapped
        old.unlink()
    convert(partial(_read_tensor, published), path)
    with path.open("rb") as file:
        os.fsync(file.fileno())
    write_atomically(_checksum_path(path), sha256_of(path).encode())


def _read_tensor(published: Path, name: str) -> Floats:
    """Reads one tensor. It opens the file each time, or all that has been read would stay mapped."""
    from safetensors import safe_open

    with safe_open(published, "np") as tensors:
        return tensors.get_tensor(name)


def _checksum_path(path: Path) -> Path:
    return path.with_suffix(".sha256")
