"""The converted network on disk: where it is, whether it is whole, and how it gets there."""

import fcntl
import os
import sys
from functools import partial
from pathlib import Path

from fightcam.detection.verifier.sizes import DEFINITION
from fightcam.errors import NetworkError
from fightcam.files import cache_folder, sha256_of, write_atomically
from fightcam.frames import Floats

DOWNLOAD_NAME = "model.safetensors.part"
MISSING = "The video network is missing or damaged; `fightcam fetch` gets it."
MOTION_DECIDES = "The motion stage decides alone, so it misses more fights and raises more false alarms."


def network_folder() -> Path:
    """The installer's, which every user shares; otherwise this user's cache."""
    installed = Path(sys.prefix) / "share" / "fightcam" / "network"
    return installed if installed.is_dir() else cache_folder() / "network"


def network_path() -> Path:
    return network_folder() / f"xclip-{DEFINITION['version']}.tflite"


def is_whole() -> bool:
    path = network_path()
    try:
        return _checksum_path(path).read_bytes() == sha256_of(path).encode()
    except OSError:
        return False


def fetch() -> None:
    """Unless the network is whole, downloads the weights and converts them."""
    if is_whole():
        return
    from fightcam.detection.verifier.download import download  # the hub's client takes 20 MB

    folder = network_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_whole():
                download(folder / DOWNLOAD_NAME)
                _convert(folder / DOWNLOAD_NAME)
                (folder / DOWNLOAD_NAME).unlink()
    except OSError as error:
        raise NetworkError(f"{folder}: {error.strerror}" if error.strerror else str(error)) from error


def _convert(published: Path) -> None:
    """The checksum is written last, so a file that was cut short is never taken for whole."""
    from fightcam.detection.verifier.conversion import convert

    path = network_path()
    for old in path.parent.glob("xclip-*"):  # of any version; a running camera may have it mapped
        old.unlink()
    convert(partial(_read_tensor, published), path)
    with path.open("rb") as file:
        os.fsync(file.fileno())
    write_atomically(_checksum_path(path), sha256_of(path).encode())


def _read_tensor(published: Path, name: str) -> Floats:
    """Opens the file each time, or all that has been read would stay mapped."""
    from safetensors import safe_open

    with safe_open(published, "np") as tensors:
        return tensors.get_tensor(name)


def _checksum_path(path: Path) -> Path:
    return path.with_suffix(".sha256")
