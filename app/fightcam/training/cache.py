"""Per-clip features, computed on all cores and kept on disk."""

import ast
import hashlib
import importlib.util
import io
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import joblib
import numpy as np
from numpy.typing import NDArray

from fightcam.files import cache_folder, sha256_of, write_atomically
from fightcam.frames import Floats, Image
from fightcam.progress import with_progress

Arrays = dict[str, NDArray[Any]]


def cached_features(
    paths: Sequence[Path],
    extract: "partial[Arrays]",
    definition: Mapping[str, Any],
    description: str = "Features",
    jobs: int = -1,
) -> list[Arrays]:
    """`extract` of each file, keyed by the file's content, by the code behind `extract` and by `definition`.

    `definition` must name the arguments that `extract` has been given. LOKY_MAX_CPU_COUNT in the environment
    limits the default of one job per core.
    """
    key = json.dumps([code_digest(extract.func.__module__), definition], sort_keys=True)
    folder = cache_folder() / hashlib.sha256(key.encode()).hexdigest()[:16]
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


def cached_embedding(embedder_id: str, embed: Callable[[Image], Floats], pictures: Image) -> Floats:
    """An embedding from the cache. It is keyed by the network's input pixels, so it cannot go stale."""
    entry = cache_folder() / f"embeddings-{embedder_id}" / hashlib.sha256(pictures.tobytes()).hexdigest()[:32]
    if not entry.exists():
        entry.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(entry, embed(pictures).astype(np.float32).tobytes())
    return np.fromfile(entry, np.float32)


@cache
def code_digest(module: str) -> str:
    """A hash of a module's code and of all that it imports from fightcam, the compiled kernels too."""
    return hashlib.sha256(
        b"".join(path.read_bytes() for _, path in sorted(code_behind(module).items()))
    ).hexdigest()


def code_behind(module: str) -> dict[str, Path]:
    """The files of a module and of what it imports from fightcam, directly or not, by name."""
    found: dict[str, Path] = {}
    names = [module]
    while names:
        name = names.pop()
        if name in found or not (spec := importlib.util.find_spec(name)) or not spec.origin:
            continue
        found[name] = path = Path(spec.origin)
        for node in ast.walk(ast.parse(path.read_bytes())) if path.suffix == ".py" else ():
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("fightcam."):
                parent = importlib.util.find_spec(str(node.module))
                is_package = parent and parent.submodule_search_locations
                names += (
                    [f"{node.module}.{one.name}" for one in node.names] if is_package else [str(node.module)]
                )
    return found


def _store(extract: Callable[[Path], Arrays], path: Path, entry: Path) -> None:
    cv2.setNumThreads(1)
    with io.BytesIO() as buffer:
        np.savez(buffer, allow_pickle=False, **extract(path))
        write_atomically(entry, buffer.getvalue())


def _load(entry: Path) -> Arrays:
    with np.load(entry, allow_pickle=False) as stored:
        return dict(stored)
