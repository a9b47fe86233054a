"""The video network's embeddings of a clip's candidates, computed on all cores and kept on disk."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import joblib
import numpy as np

from fightcam.detection.verifier.candidates import Candidate, Look
from fightcam.detection.verifier.lines import ModelledLine
from fightcam.detection.verifier.network import Network
from fightcam.detection.verifier.sizes import DEFINITION, EMBEDDING_WIDTH, FULL, Size
from fightcam.detection.verifier.weights import fetch
from fightcam.detection.zones import Site
from fightcam.files import cache_folder, write_atomically
from fightcam.frames import Floats, Frame, Image
from fightcam.progress import with_progress
from fightcam.sources.file import read_video, with_lead_in
from fightcam.training.fight.wear import worn

_network = cache(partial(Network, FULL))


class View(NamedTuple):
    size: Size
    gray: bool = False
    """As an infrared or gray camera would deliver the same footage."""

    worn: bool = False
    """As a poor camera might, for training."""


def cached_embedding(pictures: Image) -> Floats:
    """Keyed by the pixels that the network is shown, so no change to what leads to them can make it stale."""
    name = hashlib.sha256(pictures.tobytes()).hexdigest()[:32]
    entry = cache_folder() / f"embeddings-{DEFINITION['version']}" / name
    if not entry.exists():
        entry.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(entry, _network().embed(pictures).tobytes())
    return np.fromfile(entry, np.float32)


def embed_all(
    paths: Sequence[Path], candidates: Sequence[Sequence[Candidate]], views: Sequence[View]
) -> list[dict[View, Floats]]:
    """For each video, and each view: a row for each of its candidates."""
    fetch()
    work = joblib.Parallel(-1, return_as="generator")(
        joblib.delayed(_embed_clip)(path, found, views) for path, found in zip(paths, candidates, strict=True)
    )
    return list(with_progress(work, "Looking", len(paths)))


def _embed_clip(path: Path, candidates: Sequence[Candidate], views: Sequence[View]) -> dict[View, Floats]:
    cv2.setNumThreads(1)
    rows = {view: np.zeros((len(candidates), EMBEDDING_WIDTH), np.float32) for view in views}
    for index, look in enumerate(_looks(with_lead_in(read_video(path)), candidates)):
        gray = look._replace(frames=[replace(frame, to_bgr=None) for frame in look.frames])
        for view in views:
            pictures = (gray if view.gray else look).pictures(view.size)
            rows[view][index] = cached_embedding(worn(pictures) if view.worn else pictures)
    return rows


def _looks(frames: Iterable[Frame], candidates: Sequence[Candidate]) -> Iterator[Look]:
    frames, wanted = iter(frames), {time_s for candidate in candidates for time_s in candidate.times_s}
    held: dict[float, Frame] = {}
    for candidate in candidates:
        while candidate.time_s not in held:
            if (frame := next(frames)).time_s in wanted:
                held[frame.time_s] = frame
        held = {time_s: held[time_s] for time_s in candidate.times_s}
        yield Look(candidate, [held[time_s] for time_s in candidate.times_s], Site())


def cached_line(size: Size) -> ModelledLine:
    return ModelledLine(size, lambda look, asked: cached_embedding(look.pictures(asked)))
