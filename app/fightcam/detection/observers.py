"""The feature sets. An observer turns frames into rows of features, and knows no fitted model."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from fightcam.detection import appearance
from fightcam.detection.model import Model
from fightcam.detection.zones import Site
from fightcam.detection.zoom import Zoom
from fightcam.frames import Floats, Frame
from fightcam.motion import paper, regions
from fightcam.motion.cadence import Cadence
from fightcam.motion.sampler import MIN_STEP_S, Sampler, blanked, resized

LOOK_EVERY_S = 0.45
"""The second stage may run this often and no more."""

SHORTEST_STEP_S = 0.07
"""No observer analyses frames that are closer."""

_PAPER_WINDOW = 16
_PAPER_VARIANTS: dict[str, paper.Variant] = {"paper": "kurtosis", "paper-axis-ratio": "axis_ratio"}
FEATURE_SETS = ("tiles", *_PAPER_VARIANTS)
_NO_ROWS = np.zeros((0, regions.FEATURE_COUNT), np.float32), np.zeros((0, regions.PLACE_COLUMNS), np.float32)
_TILE_SAMPLING: dict[int, dict[str, Any]] = {
    1: {},
    2: {"min_step_s": SHORTEST_STEP_S, "level_bands": True},
    3: {"min_step_s": SHORTEST_STEP_S, "level_bands": True},
}
"""By version of the features. The newest analyses 7.1 to 14.3 frames a second."""

_ZOOMS_FROM_VERSION = 3


def feature_definition(name: str, deblur: bool = False) -> dict[str, Any]:
    """Stored in each model. A change to the numbers that an observer gives needs a new version."""
    if name == "tiles":
        return {
            "name": name,
            "version": max(_TILE_SAMPLING),
            "count": regions.FEATURE_COUNT,
            "appearance": appearance.DEFINITION,
        }
    return {"name": name, "version": 1, "count": paper.FEATURE_COUNT, "deblur": deblur}


def zoom_for(definition: Mapping[str, Any], site: Site, frame: Frame) -> Zoom:
    """The part of such a frame that these features are measured on."""
    if definition["name"] == "tiles" and definition["version"] >= _ZOOMS_FROM_VERSION:
        return Zoom.onto_zones(site, frame.sharpest.gray.shape)
    return Zoom(site)


def known_definitions() -> list[dict[str, Any]]:
    """All that any release has stored in a model."""
    tiles = [feature_definition("tiles") | {"version": version} for version in _TILE_SAMPLING]
    return tiles + [feature_definition(name, deblur) for name in _PAPER_VARIANTS for deblur in (False, True)]


@dataclass(frozen=True, slots=True)
class Observation:
    """One analysed frame. Its arrays are valid until the observer's next."""

    time_s: float
    fresh: bool
    """Whether the window starts here: at the first frame, a cut or a gap."""

    features: Floats
    """One row for each candidate region; none if nothing moves."""

    places: Floats | None = None
    """Where each row's region is; None if the row is about the whole picture."""

    look: Callable[[int], Floats] | None = None
    """Describes the appearance of a row's region. It is dear, so only some observations offer it."""


class Observer(Protocol):
    def push(self, frame: Frame) -> Observation | None: ...

    def reset(self) -> None: ...

    def heat(self) -> Floats: ...


def make_observer(definition: Mapping[str, Any], site: Site) -> Observer:
    if definition["name"] == "tiles":
        return TileObserver(site, definition["version"])
    return PaperObserver(site, _PAPER_VARIANTS[definition["name"]], definition["deblur"])


class TileObserver:
    def __init__(self, site: Site, version: int) -> None:
        self._site = site
        self._sampler = Sampler(site.hidden, **_TILE_SAMPLING[version])
        self._regions: regions.Regions | None = None
        self._network: Model = appearance.load_appearance_model()
        self._looked_s = 0.0

    def reset(self) -> None:
        self._sampler.reset()

    def heat(self) -> Floats:
        return self._regions.heat() if self._regions else np.zeros((1, 1), np.float32)

    def push(self, frame: Frame) -> Observation | None:
        sample = self._sampler.push(frame)
        if sample is None:
            return None
        shape = sample.picture.shape
        if self._regions is None or self._regions.shape != shape:
            self._regions = regions.Regions(shape, self._site.watched(shape))
        if sample.measures is None:
            self._regions.reset()
            self._looked_s = frame.time_s
            return Observation(frame.time_s, True, *_NO_ROWS)
        features, places = self._regions.push(sample.measures, sample.step_s)
        if frame.time_s - self._looked_s < LOOK_EVERY_S:
            return Observation(frame.time_s, False, features, places)
        self._looked_s = frame.time_s
        describe = partial(appearance.describe, self._network, sample.picture)
        return Observation(frame.time_s, False, features, places, lambda row: describe(places[row]))


class PaperObserver:
    """The 14 whole-frame features of Deniz et al., over the last 16 analysed frames."""

    def __init__(self, site: Site, variant: paper.Variant, deblur: bool) -> None:
        self._step = paper.PaperStep(deblur=deblur)
        self._variant = variant
        self._hidden = site.hidden(paper.SHAPE)
        self._window: deque[Floats] = deque(maxlen=_PAPER_WINDOW)
        self._cadence = Cadence(MIN_STEP_S)

    def reset(self) -> None:
        self._cadence.reset()

    def heat(self) -> Floats:
        return np.zeros((1, 1), np.float32)

    def push(self, frame: Frame) -> Observation | None:
        if self._cadence.is_early(frame.time_s):
            return None
        follows = self._cadence.follows(frame.time_s)
        self._cadence.take(frame.time_s)
        if not follows:
            self._step.reset()
            self._window.clear()
        picture = blanked(resized(frame.gray, paper.SHAPE), self._hidden)
        measures = self._step.push(picture)
        if measures is None:
            return Observation(frame.time_s, True, np.zeros((0, paper.FEATURE_COUNT), np.float32))
        self._window.append(measures)
        return Observation(
            frame.time_s, False, paper.paper_features(np.array(self._window), self._variant)[None]
        )
