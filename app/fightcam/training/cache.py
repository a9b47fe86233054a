"""Per-clip features, computed on all cores and kept on disk."""

import hashlib
import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import joblib
import numpy as np
from numpy.typing import NDArray

from fightcam.files import write_atomically
from fightcam.progress import with_progress

Arrays = dict[str, NDArray[Any]]


def cache_folder() -> Path:
    """Safe to delete at any time."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fightcam"


def cached_features(
    paths: Sequence[Path],
    extract: Callable[[Path], Arrays],
    definition: Mapping[str, Any],
    description: str = "Features",
    jobs: int = -1,
) -> list[Arrays]:
    """`extract` of each file, keyed by the file's content and by `definition`.

    `definition` must change whenever `extract` would give another result. LOKY_MAX_CPU_COUNT in the
    environment limits the default of one job per core.
    """
    folder = cache_folder() / hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    entries = [folder / f"{_digest(path)}.npz" for path in paths]
    missing = {entry: path for entry, path in zip(entries, paths, strict=True) if not entry.exists()}
    if missing:
        work = joblib.Parallel(jobs, return_as="generator_unordered")(
            joblib.delayed(_store)(extract, path, entry) for entry, path in missing.items()
        )
        for _ in with_progress(work, description, len(missing)):
            pass
    return [_load(entry) for entry in entries]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _store(extract: Callable[[Path], Arrays], path: Path, entry: Path) -> None:
    cv2.setNumThreads(1)
    with io.BytesIO() as buffer:
        np.savez(buffer, allow_pickle=False, **extract(path))
        write_atomically(entry, buffer.getvalue())


def _load(entry: Path) -> Arrays:
    with np.load(entry, allow_pickle=False) as stored:
        return dict(stored)
