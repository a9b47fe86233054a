"""Per-clip features, computed on all cores and kept on disk."""

import hashlib
import inspect
import io
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import cv2
import joblib
import numpy as np
from numpy.typing import NDArray

from fightcam.files import cache_folder, sha256_of, write_atomically
from fightcam.progress import with_progress

Arrays = dict[str, NDArray[Any]]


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
    entries = [folder / f"{sha256_of(path)[:32]}.npz" for path in paths]
    missing = {entry: path for entry, path in zip(entries, paths, strict=True) if not entry.exists()}
    if missing:
        work = joblib.Parallel(jobs, return_as="generator_unordered")(
            joblib.delayed(_store)(extract, path, entry) for entry, path in missing.items()
        )
        for _ in with_progress(work, description, len(missing)):
            pass
    return [_load(entry) for entry in entries]


def code_digest(*modules: ModuleType) -> str:
    """For a definition: it changes with the source of these modules."""
    return hashlib.sha256("".join(map(inspect.getsource, modules)).encode()).hexdigest()[:16]


def _store(extract: Callable[[Path], Arrays], path: Path, entry: Path) -> None:
    cv2.setNumThreads(1)
    with io.BytesIO() as buffer:
        np.savez(buffer, allow_pickle=False, **extract(path))
        write_atomically(entry, buffer.getvalue())


def _load(entry: Path) -> Arrays:
    with np.load(entry, allow_pickle=False) as stored:
        return dict(stored)
