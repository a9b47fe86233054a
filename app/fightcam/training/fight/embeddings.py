"""The embeddings of a clip's looks, computed on all cores and kept on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

import cv2
import joblib
import numpy as np

from fightcam.detection.verifier.candidates import Candidate, Look
from fightcam.detection.verifier.client import OfflineClient
from fightcam.detection.verifier.embedder import Embedder
from fightcam.detection.verifier.pool import NetworkPool
from fightcam.detection.zones import Site
from fightcam.detection.zoom import Zoom
from fightcam.frames import Floats, Frame, Image
from fightcam.progress import with_progress
from fightcam.sources.file import read_video, with_lead_in
from fightcam.training.cache import cached_embedding
from fightcam.training.fight.wear import worn

View = Literal["colour", "gray", "worn"]
"""As the clip is; as an infrared camera would deliver it; or, for training, as a poor camera might."""


@cache
def _networks(embedder: Embedder) -> NetworkPool:
    embedder.fetch()
    return NetworkPool(embedder)


def _embedding(embedder: Embedder, pictures: Image) -> Floats:
    return cached_embedding(embedder.id, _networks(embedder).embed, pictures)


def cached_client() -> OfflineClient:
    return OfflineClient(lambda look: _embedding(look.embedder, look.pictures()))


def embed_all(
    embedder: Embedder,
    paths: Sequence[Path],
    candidates: Sequence[Sequence[Candidate]],
    views: Sequence[View],
) -> list[dict[View, Floats]]:
    """For each video, and each view: a row for each of its candidates."""
    _networks(embedder)
    cv2.setNumThreads(1)
    work = joblib.Parallel(-1, return_as="generator", require="sharedmem")(
        joblib.delayed(_embed_clip)(embedder, path, found, views)
        for path, found in zip(paths, candidates, strict=True)
    )
    return list(with_progress(work, "Looking", len(paths)))


def _embed_clip(
    embedder: Embedder, path: Path, candidates: Sequence[Candidate], views: Sequence[View]
) -> dict[View, Floats]:
    rows = {view: np.zeros((len(candidates), embedder.width), np.float32) for view in views}
    for index, look in enumerate(_looks(embedder, path, candidates)):
        for view in views:
            rows[view][index] = _embedding(embedder, _pictures(look, view))
    return rows


def _pictures(look: Look, view: View) -> Image:
    if view == "gray":
        return look._replace(frames=[replace(frame, to_bgr=None) for frame in look.frames]).pictures()
    return worn(look) if view == "worn" else look.pictures()


def _looks(embedder: Embedder, path: Path, candidates: Sequence[Candidate]) -> Iterator[Look]:
    """The candidates must be in time order."""
    if not candidates:
        return
    frames, wanted = with_lead_in(read_video(path)), {time_s for one in candidates for time_s in one.times_s}
    held: dict[float, Frame] = {}
    for candidate in candidates:
        while candidate.time_s not in held:
            if (frame := next(frames)).time_s in wanted:
                held[frame.time_s] = frame
        held = {time_s: held[time_s] for time_s in candidate.times_s}
        yield Look(candidate, [held[time_s] for time_s in candidate.times_s], Zoom(Site()), embedder)
