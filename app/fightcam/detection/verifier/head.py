"""Rates a look from its embedding and its motion. A margin means the same here as in the motion stage."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from importlib import resources
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.model import Model
from fightcam.detection.verifier.sizes import DEFINITION, SIZES, VIDEO, VIDEO_WIDTH, Size
from fightcam.errors import ModelError
from fightcam.frames import Floats

_SHARPNESS = 100.0  # of cosines, as the network was trained

LOOK_COLUMNS = 2 + VIDEO_WIDTH
"""Of a look that is kept: its suspicion, what the look before added, and its video embedding."""


class Lesson(NamedTuple):
    """What a site has taught: bumps and dips, which are added to a look's evidence."""

    centres: NDArray[Any] = np.zeros((0, VIDEO_WIDTH))
    depths: NDArray[Any] = np.zeros(0)
    spans: NDArray[Any] = np.zeros((0, 2))
    """The cosines to its centre at which each begins, and at which it has its whole depth."""

    def parts(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        begins, whole = self.spans.T
        return ((rows @ self.centres.T - begins) / (whole - begins)).clip(0, 1) * self.depths

    def shifts(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """The deepest dip and the highest bump count, so that many marks do not add up to a pit."""
        parts = self.parts(rows)
        return parts.min(axis=1, initial=0) + parts.max(axis=1, initial=0)


class Prompts(NamedTuple):
    """Unit embeddings of short texts, in the space of the video embedding."""

    fight: NDArray[Any]
    normal: NDArray[Any]

    def log_odds(self, embeddings: Floats) -> NDArray[np.float64]:
        """That one of the texts about fights describes a look best. This needs no training."""
        video = unit_rows(embeddings[:, VIDEO])
        fight, normal = (np.logaddexp.reduce(_SHARPNESS * video @ texts.T, axis=1) for texts in self)
        return fight - normal


@dataclass(frozen=True, slots=True)
class Head:
    """An RBF machine with a linear part, plus shares of the prompts' log odds and of the suspicion."""

    mean: NDArray[Any]
    scale: NDArray[Any]
    centres: NDArray[Any]
    gammas: NDArray[Any]
    weights: NDArray[Any]
    slopes: NDArray[Any]
    bias: NDArray[Any]
    shares: NDArray[Any]
    prompts: Prompts
    lessons: tuple[Lesson, ...] = ()
    floor: float = -math.inf
    """Of the light head: a look with a lower margin is not worth a full one."""

    def rows(self, embeddings: Floats) -> NDArray[np.float64]:
        return unit_rows((embeddings[:, VIDEO] - self.mean) / self.scale)

    def kernel(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        centres = self.centres.astype(np.float64)
        distances = (rows**2).sum(axis=1, keepdims=True) - 2 * rows @ centres.T + (centres**2).sum(axis=1)
        return np.exp(-self.gammas * distances)

    def margins(self, embeddings: Floats, suspicions: NDArray[Any]) -> NDArray[np.float64]:
        rows = self.rows(embeddings)
        learnt = self.kernel(rows) @ self.weights + rows @ self.slopes + self.bias
        return learnt + self.shares @ [self.prompts.log_odds(embeddings), suspicions]

    def margin(self, embedding: Floats, suspicion: float) -> float:
        return float(self.margins(embedding[None], np.array([suspicion]))[0])

    def shifts(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        return sum((lesson.shifts(rows) for lesson in self.lessons), np.zeros(len(rows)))

    def evidence(self, looks: Floats) -> NDArray[np.float64]:
        """The margin behind each look's score."""
        return self.margins(looks, looks[:, 0]) + looks[:, 1] + self.shifts(self.rows(looks))

    def taught(self, lesson: Lesson) -> "Head":
        return replace(self, lessons=(*self.lessons, lesson)) if len(lesson.depths) else self


_OWN_ARRAYS = [field.name for field in fields(Head) if field.name not in ("prompts", "lessons", "floor")]


@cache
def shipped_prompts() -> Prompts:
    with (resources.files("fightcam.models") / "prompts.npz").open("rb") as file, np.load(file) as arrays:
        return Prompts(**arrays)


def unit_rows(rows: NDArray[Any]) -> NDArray[np.float64]:
    return rows / np.linalg.norm(rows.astype(np.float64), axis=1, keepdims=True)


def head_arrays(heads: Mapping[Size, Head]) -> dict[str, NDArray[Any]]:
    """For a model file. The heads share their prompts."""
    arrays: dict[str, NDArray[Any]] = {}
    for size, head in heads.items():
        arrays |= {f"head_{size.name}_{name}": getattr(head, name) for name in _OWN_ARRAYS}
        if math.isfinite(head.floor):
            arrays[f"head_{size.name}_floor"] = np.array(head.floor)
        for index, lesson in enumerate(head.lessons):
            arrays |= {f"lesson_{size.name}_{index}_{name}": one for name, one in lesson._asdict().items()}
        arrays |= {f"prompts_{label}": texts for label, texts in head.prompts._asdict().items()}
    return arrays


def read_heads(model: Model) -> dict[Size, Head]:
    """One for each size, or none at all."""
    if model.card.verifier is None:
        return {}
    if model.card.verifier != DEFINITION:
        raise ModelError(f"{model.name}: made for a video network that this fightcam does not run")
    try:
        prompts = Prompts(*(model.array(f"prompts_{label}") for label in Prompts._fields))
        heads = {
            size: Head(
                **{name: model.array(f"head_{size.name}_{name}") for name in _OWN_ARRAYS},
                prompts=prompts,
                lessons=tuple(_read_lessons(model, size)),
                floor=_read_floor(model, size),
            )
            for size in SIZES.values()
        }
        trials = [head.evidence(np.ones((1, LOOK_COLUMNS), np.float32))[0] for head in heads.values()]
    except (ValueError, EOFError):
        trials = [np.nan]
    if not np.isfinite(trials).all():
        raise ModelError(f"{model.name}: its verifier's heads are damaged")
    return heads


def _read_floor(model: Model, size: Size) -> float:
    name = f"head_{size.name}_floor"
    return float(model.array(name).item()) if model.has_array(name) else -math.inf


def _read_lessons(model: Model, size: Size) -> Iterator[Lesson]:
    for index in count():
        if not model.has_array(f"lesson_{size.name}_{index}_depths"):
            return
        yield Lesson(*(model.array(f"lesson_{size.name}_{index}_{name}") for name in Lesson._fields))
