"""Progress bars. They go to standard error, so results on standard output stay clean."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def with_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    # A running camera shows none, and is spared the memory.
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    yield from track(items, escape(description), total=total, console=Console(stderr=True))
