"""A ZIP file that is made while it is sent, so that neither memory nor disk limits its size."""

import io
import time
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

_CHUNK_BYTES = 65_536


class _Pipe(io.RawIOBase):
    """A file whose bytes are taken as they are written. It cannot seek, so zipfile writes forwards."""

    def __init__(self) -> None:
        self._waiting = bytearray()

    def write(self, data: Any) -> int:
        self._waiting += data
        return len(data)

    def take(self) -> bytes:
        taken, self._waiting = bytes(self._waiting), bytearray()
        return taken


def zipped(files: Iterable[tuple[str, BinaryIO]]) -> Iterator[bytes]:
    """The bytes of a ZIP file of these files, each of which is closed once it has been read."""
    pipe, now = _Pipe(), max(time.localtime()[:6], (1980, 1, 1, 0, 0, 0))
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, source in files:
            entry = zipfile.ZipInfo(name, now)
            entry.external_attr = 0o644 << 16
            with source, archive.open(entry, "w") as target:
                while chunk := source.read(_CHUNK_BYTES):
                    target.write(chunk)
                    yield pipe.take()
    yield pipe.take()
