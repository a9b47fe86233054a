"""Marked clips as a ZIP file, made while it is sent, so that neither memory nor disk limits its size."""

import io
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fightcam.errors import FightcamError
from fightcam.evidence.export import export_marked
from fightcam.evidence.store import StoredEvent

_CHUNK_BYTES = 65_536


class _Pipe(io.RawIOBase):
    """It cannot seek, which makes zipfile write strictly forwards."""

    def __init__(self) -> None:
        self._waiting = bytearray()

    def write(self, data: Any) -> int:
        self._waiting += data
        return len(data)

    def take(self) -> bytes:
        taken, self._waiting = bytes(self._waiting), bytearray()
        return taken


def training_archive(events: Iterable[StoredEvent]) -> Iterator[bytes]:
    """Holds fight/ and normal/. Clips that cannot be read are named in skipped.txt."""
    pipe, skipped = _Pipe(), []
    with zipfile.ZipFile(pipe, "w") as archive:
        for event in events:
            with tempfile.TemporaryDirectory() as folder:
                try:
                    (path,) = export_marked([event], Path(folder))
                except (FightcamError, OSError) as error:
                    skipped.append(f"{event.id}: {error}\n")
                    continue
                entry = zipfile.ZipInfo.from_file(path, path.relative_to(folder), strict_timestamps=False)
                with path.open("rb") as source, archive.open(entry, "w") as target:
                    while chunk := source.read(_CHUNK_BYTES):
                        target.write(chunk)
                        yield pipe.take()
        if skipped:
            archive.writestr(zipfile.ZipInfo("skipped.txt"), "".join(skipped))
    yield pipe.take()
