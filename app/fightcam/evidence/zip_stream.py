"""A ZIP file that is made while it is sent, so that neither memory nor disk limits its size."""

import time
import zipfile
from collections.abc import Iterable, Iterator

from fightcam.video.stream import Pipe


def zipped(files: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    """The bytes of a ZIP file of these names and contents."""
    pipe, now = Pipe(), max(time.localtime()[:6], (1980, 1, 1, 0, 0, 0))
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, source in files:
            entry = zipfile.ZipInfo(name, now)
            entry.external_attr = 0o644 << 16
            with archive.open(entry, "w") as target:
                for chunk in source:
                    target.write(chunk)
                    yield pipe.take()
    yield pipe.take()
