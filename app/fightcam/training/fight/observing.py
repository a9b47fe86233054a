"""Runs the detector's observer over a clip, as it is or augmented, and packs what it saw into arrays."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fightcam.detection import appearance
from fightcam.detection.observers import make_observer, zoom_for
from fightcam.detection.zones import Site
from fightcam.frames import Floats, Frame, Polygon
from fightcam.motion.sampler import analysis_shape, blanked, resized
from fightcam.sources.decoding import turned
from fightcam.sources.file import read_video, video_duration_s, with_lead_in
from fightcam.training.augment import augmented
from fightcam.training.cache import Arrays

_EXCERPT_S = 12.0
_TAKE_EVERY = {"plain": 2, "augmented": 4}  # neighbouring windows are nearly the same


@dataclass(frozen=True, slots=True)
class Take:
    """Windows of one showing of a clip, for fitting: rows of features, and the time of each row's window."""

    features: Floats
    times_s: Floats

    @classmethod
    def of(cls, arrays: Arrays, kind: str) -> "Take":
        from_end = np.arange(len(arrays["counts"]))[::-1]
        rows = np.repeat(from_end % _TAKE_EVERY[kind] == 0, arrays["counts"])
        times_s = np.repeat(arrays["times_s"], arrays["counts"])
        return cls(arrays["features"][rows], times_s[rows].astype(np.float32))


class Viewpoint(NamedTuple):
    """What a camera's settings do to its pictures."""

    zones: Mapping[str, Polygon] = {}
    ignore: Sequence[Polygon] = ()
    rotation: int = 0

    def frames(self, path: Path) -> Iterator[Frame]:
        return (turned(frame, self.rotation) for frame in read_video(path))


def _observe(definition: Mapping[str, Any], frames: Iterable[Frame], look: bool, site: Site) -> Arrays:
    features, places, looks = [np.zeros((0, definition["count"]), np.float32)], [], []
    steps = []
    for seen in filter(None, map(make_observer(definition, site).push, with_lead_in(frames))):
        steps.append((seen.time_s, len(seen.features), seen.fresh, look and seen.look is not None))
        features.append(seen.features.copy())
        if seen.places is not None:
            places.append(seen.places.copy())
        if look and seen.look is not None:
            looks += [seen.look(row).astype(np.float16) for row in range(len(seen.features))]
    columns = zip(("times_s", "counts", "fresh", "looked"), zip(*steps, strict=True), strict=True)
    return {name: np.array(column) for name, column in columns} | {
        "features": np.concatenate(features),
        "places": np.concatenate(places) if places else np.zeros(0),
        "looks": np.array(looks, np.float16).reshape(-1, appearance.WIDTH),
    }


def _zoomed(definition: Mapping[str, Any], view: Viewpoint, path: Path) -> tuple[Iterator[Frame], Site]:
    """The part of each frame that the detector analyses, and the site in its terms."""
    frames = view.frames(path)
    first = next(frames)
    zoom = zoom_for(definition, Site(view.zones, view.ignore), first)
    return map(zoom.cut, chain([first], frames)), zoom.site


def observe_plain(definition: Mapping[str, Any], view: Viewpoint, path: Path) -> Arrays:
    frames, site = _zoomed(definition, view, path)
    return _observe(definition, frames, True, site)


def observe_augmented(definition: Mapping[str, Any], showings: int, view: Viewpoint, path: Path) -> Arrays:
    """Every second showing has a nuisance. The dice are seeded by the picture, never by the file's name."""
    frames, site = _zoomed(definition, view, path)
    if view.zones or view.ignore:  # before it is mirrored or zoomed
        hidden = cache(site.hidden)
        frames = (Frame(blanked(frame.gray, hidden(frame.gray.shape)), frame.time_s) for frame in frames)
    first = next(frames)
    rng = np.random.default_rng(zlib.crc32(first.gray.tobytes()))
    starts_s = rng.uniform(0, max(0, (video_duration_s(path) or 0) - _EXCERPT_S), showings)
    excerpts: list[list[Frame]] = [[] for _ in starts_s]
    for frame in chain([first], frames):
        wanted = np.flatnonzero((starts_s <= frame.time_s) & (frame.time_s < starts_s + _EXCERPT_S)).tolist()
        if wanted:
            picture = np.array(resized(frame.gray, analysis_shape(*first.gray.shape)))
            for showing in wanted:
                excerpts[showing].append(Frame(picture, frame.time_s - starts_s[showing]))
    arrays: Arrays = {}
    for showing, excerpt in enumerate(excerpts):
        shown = list(augmented(excerpt, rng, troubled=showing % 2 == 1)) or [first]
        take = Take.of(_observe(definition, shown, False, Site()), "augmented")
        arrays |= {f"features{showing}": take.features, f"times_s{showing}": take.times_s}
    return arrays
