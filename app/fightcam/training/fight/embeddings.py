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
from fightcam.detection.zones import WatchedArea
from fightcam.detection.zoom import Zoom
from fightcam.frames import Floats, Frame, Image, with_lead_in
from fightcam.progress import with_progress
from fightcam.sources.file import read_video
from fightcam.training.cache import cached_embedding
from fightcam.training.fight.degradation import degraded

Rendering = Literal["colour", "gray", "degraded"]
"""How a look is shown: as it is, as by an infrared camera, or degraded for training."""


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
    renderings: Sequence[Rendering],
) -> list[dict[Rendering, Floats]]:
    """For each video and each rendering, the embeddings of its candidates."""
    _networks(embedder)
    cv2.setNumThreads(1)
    work = joblib.Parallel(-1, return_as="generator", require="sharedmem")(
        joblib.delayed(_embed_clip)(embedder, path, found, renderings)
        for path, found in zip(paths, candidates, strict=True)
    )
    return list(with_progress(work, "Looking", len(paths)))


def _embed_clip(
    embedder: Embedder, path: Path, candidates: Sequence[Candidate], renderings: Sequence[Rendering]
) -> dict[Rendering, Floats]:
    rows = {rendering: np.zeros((len(candidates), embedder.width), np.float32) for rendering in renderings}
    for index, look in enumerate(_looks(embedder, path, candidates)):
        for rendering in renderings:
            rows[rendering][index] = _embedding(embedder, _pictures(look, rendering))
    return rows


def _pictures(look: Look, rendering: Rendering) -> Image:
    if rendering == "gray":
        return look._replace(frames=[replace(frame, to_bgr=None) for frame in look.frames]).pictures()
    return degraded(look) if rendering == "degraded" else look.pictures()


def _looks(embedder: Embedder, path: Path, candidates: Sequence[Candidate]) -> Iterator[Look]:
    """Reads the frames of each candidate from a video. The candidates must be in time order."""
    if not candidates:
        return
    frames, wanted = with_lead_in(read_video(path)), {time_s for one in candidates for time_s in one.times_s}
    held: dict[float, Frame] = {}
    for candidate in candidates:
        while candidate.time_s not in held:
            if (frame := next(frames)).time_s in wanted:
                held[frame.time_s] = frame
        held = {time_s: held[time_s] for time_s in candidate.times_s}
        yield Look(candidate, [held[time_s] for time_s in candidate.times_s], Zoom(WatchedArea()), embedder)
