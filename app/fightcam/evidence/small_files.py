"""The small files beside the store, such as commands and waiting messages, written when the disk allows."""

from collections.abc import Callable
from pathlib import Path

from fightcam.files import write_atomically

Reader = Callable[[dict[str, bytes]], None]


class SmallFiles:
    """Reads and writes such files on the journal's thread. Names are relative to the storage folder."""

    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}
        self._stale: dict[str, None] = {}
        self._readers: dict[str, Reader] = {}

    def put(self, name: str, content: bytes | None) -> None:
        """Sets a file's content for the next write. None deletes the file."""
        self._stale[name] = None
        if content is None:
            self._contents.pop(name, None)
        else:
            self._contents[name] = content

    def ask(self, pattern: str, reader: Reader) -> None:
        """Has `reader` called once, with the files of this pattern that an earlier run left; in turn."""
        self._readers[pattern] = reader

    def moved(self) -> None:
        """Has all files written again, as the folder is a new one."""
        self._stale |= dict.fromkeys(self._contents)

    def read(self, folder: Path) -> None:
        while self._readers:
            reader = self._readers.pop(pattern := next(iter(self._readers)))
            found = {str(path.relative_to(folder)): path for path in sorted(folder.glob(pattern))}
            own = self._contents.keys() | self._stale.keys()
            reader({name: path.read_bytes() for name, path in found.items() if name not in own})

    def write(self, folder: Path) -> None:
        """Writes what has changed. It goes on after a failure, as a deletion may make room for the rest."""
        failure = None
        for name in list(self._stale):
            try:
                _write(folder / name, self._contents.get(name))
                del self._stale[name]
            except OSError as error:
                failure = error
        if failure is not None:
            raise failure


def _write(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
        return
    try:
        path.parent.mkdir(0o750, exist_ok=True)
        write_atomically(path, content, 0o600)
    except OSError:
        path.unlink(missing_ok=True)  # or a restart would bring back a command that was taken back
        raise
