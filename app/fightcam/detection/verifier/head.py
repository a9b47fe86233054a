"""Rates a look from its embedding and named cues. A margin means the same here as in the motion stage."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from fightcam.detection.model import Model
from fightcam.detection.verifier.embedder import Embedder, make_embedder
from fightcam.detection.verifier.rule import EvidenceRule
from fightcam.errors import ModelError

MOTION = "motion"
"""The cue that every look has: the motion stage's margin."""

LookRows = NDArray[np.void]
"""What is kept of looks, with the fields of `look_type`."""


def look_type(width: int, number: str = "<f4") -> np.dtype[np.void]:
    """The dtype of a stored look. `carried` is what the looks before it added to the evidence."""
    return np.dtype([(MOTION, number), ("carried", number), ("embedding", number, (width,))])


def look_rows(embeddings: NDArray[Any], motion: ArrayLike = 0, carried: ArrayLike = 0) -> LookRows:
    rows = np.zeros(len(embeddings), look_type(embeddings.shape[1]))
    rows[MOTION], rows["carried"], rows["embedding"] = motion, carried, embeddings
    return rows


NO_LOOKS = look_rows(np.zeros((0, 1)))


class Lesson(NamedTuple):
    """A site's corrections to a head: around each centre embedding, its depth is added to the margin."""

    centres: NDArray[Any]
    depths: NDArray[Any]
    spans: NDArray[Any]
    """The cosines to its centre at which each correction begins, and at which it has its whole depth."""

    @classmethod
    def empty(cls, width: int) -> "Lesson":
        return cls(np.zeros((0, width)), np.zeros(0), np.zeros((0, 2)))

    def parts(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        begins, whole = self.spans.T
        return ((rows @ self.centres.T - begins) / (whole - begins)).clip(0, 1) * self.depths

    def shifts(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """Each row's correction: the most negative plus the most positive, so many marks do not add up."""
        parts = self.parts(rows)
        return parts.min(axis=1, initial=0) + parts.max(axis=1, initial=0)


class Kernel(NamedTuple):
    """The RBF part of a head of model format 1."""

    centres: NDArray[Any]
    gammas: NDArray[Any]
    weights: NDArray[Any]

    def margins(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        centres = self.centres.astype(np.float64)
        distances = (rows**2).sum(axis=1, keepdims=True) - 2 * rows @ centres.T + (centres**2).sum(axis=1)
        return np.exp(-self.gammas * distances) @ self.weights


@dataclass(frozen=True, slots=True)
class Head:
    """A linear function of the standardised embedding, plus a share of each cue."""

    embedder: Embedder
    rule: EvidenceRule
    cue_weights: Mapping[str, float]
    mean: NDArray[Any]
    scale: NDArray[Any]
    slopes: NDArray[Any]
    bias: NDArray[Any]
    kernel: Kernel | None = None
    lessons: tuple[Lesson, ...] = ()

    def directions(self, looks: LookRows) -> NDArray[np.float64]:
        """What lessons compare: the first numbers of each embedding, standardised and of length 1."""
        return unit_rows(self._standardised(looks)[:, : self.embedder.compared_width])

    def margins(self, looks: LookRows) -> NDArray[np.float64]:
        """The margin of each look alone, before any lesson."""
        rows = unit_rows(self._standardised(looks))
        cues = {MOTION: looks[MOTION], **self.embedder.cues(looks["embedding"])}
        margins = rows @ self.slopes + self.bias
        margins = margins + sum(share * cues[name] for name, share in self.cue_weights.items())
        return margins + self.kernel.margins(rows) if self.kernel else margins

    def shifts(self, directions: NDArray[Any]) -> NDArray[np.float64]:
        return sum((lesson.shifts(directions) for lesson in self.lessons), np.zeros(len(directions)))

    def evidence(self, looks: LookRows) -> NDArray[np.float64]:
        """The margin behind each look's score."""
        return self.margins(looks) + looks["carried"] + self.shifts(self.directions(looks))

    def taught(self, lesson: Lesson | None) -> "Head":
        return replace(self, lessons=(*self.lessons, lesson)) if lesson and len(lesson.depths) else self

    def shifted(self, by: float) -> "Head":
        """A copy of the head that asks for the same looks, and whose margins are all higher by this much."""
        plain = self.rule.plain_margin
        rule = self.rule.model_copy(update={"plain_margin": None if plain is None else plain + by})
        return replace(self, bias=self.bias + by, rule=rule)

    def _standardised(self, looks: LookRows) -> NDArray[Any]:
        return (looks["embedding"] - self.mean) / self.scale


def unit_rows(rows: NDArray[Any]) -> NDArray[np.float64]:
    return rows / np.linalg.norm(rows.astype(np.float64), axis=1, keepdims=True)


class _HeadCard(BaseModel):
    embedder: dict[str, Any]
    rule: EvidenceRule
    shares: dict[str, float]


_ARRAYS = ("mean", "scale", "slopes", "bias")


def head_card(head: Head) -> dict[str, Any]:
    """The `verifier` of a model's card."""
    return _HeadCard(
        embedder=head.embedder.model_dump(), rule=head.rule, shares=dict(head.cue_weights)
    ).model_dump()


def head_arrays(head: Head) -> dict[str, NDArray[Any]]:
    """The head's arrays, by their names in a model file."""
    own = {name: getattr(head, name) for name in _ARRAYS} | (head.kernel._asdict() if head.kernel else {})
    arrays = {f"head_{name}": array for name, array in own.items()}
    for index, lesson in enumerate(head.lessons):
        arrays |= {f"lesson_{index}_{name}": array for name, array in lesson._asdict().items()}
    return arrays


def read_head(model: Model) -> Head | None:
    """The head stored in a model; None if it was trained without the verifier."""
    if model.card.verifier is None:
        return None
    try:
        card = _HeadCard.model_validate(model.card.verifier)
        embedder = make_embedder(**card.embedder)
    except ValueError as error:
        raise ModelError(f"{model.name}: made for a video network that this fightcam does not run") from error
    try:
        arrays = {name: model.array(f"head_{name}") for name in _ARRAYS}
        kernel = None
        if model.has_array("head_centres"):
            kernel = Kernel(*(model.array(f"head_{name}") for name in Kernel._fields))
        lessons = tuple(_read_lessons(model))
        head = Head(embedder, card.rule, card.shares, **arrays, kernel=kernel, lessons=lessons)
        trial = head.rule.evidence(head.evidence(look_rows(np.ones((1, embedder.width)))).tolist())
    except (ValueError, KeyError, EOFError):
        trial = np.nan
    if not np.isfinite(trial):
        raise ModelError(f"{model.name}: its verifier's head is damaged")
    return head


def _read_lessons(model: Model) -> Iterator[Lesson]:
    for index in count():
        if not model.has_array(f"lesson_{index}_depths"):
            return
        yield Lesson(*(model.array(f"lesson_{index}_{name}") for name in Lesson._fields))
