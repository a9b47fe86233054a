"""Runs the detector's observer over a clip, as it is or augmented, and packs what it saw into arrays."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fightcam.detection import appearance
from fightcam.detection.observers import make_observer
from fightcam.detection.zones import WatchedArea
from fightcam.frames import Floats, Frame, with_lead_in
from fightcam.motion.sampler import analysis_shape, resized
from fightcam.sources.file import read_video, video_duration_s
from fightcam.training.augment import augmented
from fightcam.training.cache import Arrays

_EXCERPT_S = 12.0
_KEEP_EVERY = {"plain": 2, "augmented": 4}  # neighbouring windows are nearly the same


@dataclass(frozen=True, slots=True)
class Windows:
    """Windows of one version of a clip, for fitting: rows of features, and the time of each row's window."""

    features: Floats
    times_s: Floats

    @classmethod
    def of(cls, arrays: Arrays, kind: str) -> "Windows":
        from_end = np.arange(len(arrays["counts"]))[::-1]
        rows = np.repeat(from_end % _KEEP_EVERY[kind] == 0, arrays["counts"])
        times_s = np.repeat(arrays["times_s"], arrays["counts"])
        return cls(arrays["features"][rows], times_s[rows].astype(np.float32))


def _observe(definition: Mapping[str, Any], frames: Iterable[Frame], with_appearance: bool) -> Arrays:
    features, regions, appearances = [np.zeros((0, definition["count"]), np.float32)], [], []
    steps = []
    for seen in filter(None, map(make_observer(definition, WatchedArea()).push, with_lead_in(frames))):
        steps.append(
            (
                seen.time_s,
                len(seen.features),
                seen.restarted,
                with_appearance and seen.describe_appearance is not None,
            )
        )
        features.append(seen.features.copy())
        if seen.regions is not None:
            regions.append(seen.regions.copy())
        if with_appearance and seen.describe_appearance is not None:
            appearances += [
                seen.describe_appearance(row).astype(np.float16) for row in range(len(seen.features))
            ]
    columns = zip(("times_s", "counts", "restarted", "described"), zip(*steps, strict=True), strict=True)
    return {name: np.array(column) for name, column in columns} | {
        "features": np.concatenate(features),
        "regions": np.concatenate(regions) if regions else np.zeros(0),
        "appearances": np.array(appearances, np.float16).reshape(-1, appearance.WIDTH),
    }


def observe_plain(definition: Mapping[str, Any], path: Path) -> Arrays:
    return _observe(definition, read_video(path), True)


def observe_augmented(definition: Mapping[str, Any], augmentations: int, path: Path) -> Arrays:
    """The windows of augmented versions, every second with a nuisance. Pixels seed them, never names."""
    frames = read_video(path)
    first = next(frames)
    rng = np.random.default_rng(zlib.crc32(first.gray.tobytes()))
    starts_s = rng.uniform(0, max(0, (video_duration_s(path) or 0) - _EXCERPT_S), augmentations)
    excerpts: list[list[Frame]] = [[] for _ in starts_s]
    for frame in chain([first], frames):
        wanted = np.flatnonzero((starts_s <= frame.time_s) & (frame.time_s < starts_s + _EXCERPT_S)).tolist()
        if wanted:
            picture = np.array(resized(frame.gray, analysis_shape(*first.gray.shape)))
            for augmentation in wanted:
                excerpts[augmentation].append(Frame(picture, frame.time_s - starts_s[augmentation]))
    arrays: Arrays = {}
    for augmentation, excerpt in enumerate(excerpts):
        shown = list(augmented(excerpt, rng, troubled=augmentation % 2 == 1)) or [first]
        windows = Windows.of(_observe(definition, shown, False), "augmented")
        arrays |= {f"features{augmentation}": windows.features, f"times_s{augmentation}": windows.times_s}
    return arrays
