"""Transactions on events.db."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from fightcam.errors import OutputError
from fightcam.evidence.store_format import STORE_VERSION, show_as_newest, version_of

log = logging.getLogger(__name__)

T = TypeVar("T")


class StoreBusy(OutputError):
    """Another program has locked events.db."""


class Database:
    """The SQLite file. Each call is one transaction on its own connection, so any thread or process may call.

    Until the camera has made the file, it is empty. Failures raise OutputError.
    """

    def __init__(self, path: Path, timeout_s: float) -> None:
        self.path = path
        self._timeout_s = timeout_s

    @property
    def exists(self) -> bool:
        with self.errors():
            return self.path.exists() and self.path.stat().st_size > 0

    def read(self, query: str, *values: object) -> list[tuple]:
        if not self.exists:
            return []
        with self.transaction() as db:
            show_as_newest(db)  # only the running camera upgrades the file
            return db.execute(query, values).fetchall()

    def write(self, statement: str, *values: object) -> None:
        with self.transaction() as db:
            db.execute(statement, values)

    def parse_rows(self, rows: list[tuple], parse: Callable[..., T]) -> list[T]:
        """Parses rows that each start with their number. A damaged one is logged and skipped."""
        parsed = []
        for row in rows:
            try:
                parsed.append(parse(*row))
            except (ValueError, TypeError, OutputError):
                _warn_once(self.path, row[0])
        return parsed

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode=rw"  # never makes the file on the wrong disk
        with self.errors(), closing(sqlite3.connect(address, self._timeout_s, uri=True)) as db, db:
            db.text_factory = lambda text: text.decode(errors="replace")
            if version_of(db) > STORE_VERSION:
                raise OutputError(f"{self.path} was written by a newer fightcam. Upgrade this one.")
            db.execute("PRAGMA synchronous = EXTRA")  # a commit then outlasts a power cut right after it
            db.execute("PRAGMA secure_delete = ON")
            yield db

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            kind = StoreBusy if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY else OutputError
            raise kind(f"{self.path} cannot be used: {error}.") from error
        except OSError as error:
            raise OutputError(f"{self.path} cannot be used: {error.strerror}.") from error


@lru_cache(maxsize=1000)
def _warn_once(path: Path, number: int) -> None:
    log.warning("%s: row %d is damaged, and is left out", path, number)
