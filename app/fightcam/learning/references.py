"""The guard: fights that a model carries, and must still catch once it has been fitted to a site."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.calibration import HIGHEST_THRESHOLD
from fightcam.detection.detector import load_fight_model
from fightcam.detection.model import Model
from fightcam.detection.scorer import margin_of, score_of
from fightcam.detection.verifier.head import Head, unit_rows

_LOST_AT_CEILING = 0.2

Margins = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class ReferenceFights:
    rows: NDArray[Any]
    """Each fight's best look, as lessons compare it. The motion stage's fights have empty rows."""

    evidence: Margins
    """Each fight's margin, from a model that had not seen its scene."""

    shifts: Margins
    """What lessons have added to each margin."""

    total: int
    """The number of reference fights, with those that score too low to be worth a row."""

    def caught(self, threshold: float) -> int:
        return int((self.evidence + self.shifts >= margin_of(threshold)).sum())

    def with_lessons_of(self, head: Head) -> "ReferenceFights":
        return replace(self, shifts=head.shifts(self.rows))

    def ceiling(self, model_threshold: float) -> float:
        """The threshold that, with the lessons, loses a fifth of the fights that the plain model catches."""
        kept = np.sort((self.evidence + self.shifts)[self.evidence >= margin_of(model_threshold)])
        if not len(kept):
            return HIGHEST_THRESHOLD
        lowest_kept = score_of(kept[math.floor(_LOST_AT_CEILING * len(kept))])
        return min(math.floor(1000 * lowest_kept) / 1000, HIGHEST_THRESHOLD)


def reference_arrays(evidence: Margins, total: int, rows: NDArray[Any] | None = None) -> dict[str, Any]:
    """The references as arrays of a model file: a head's, or without `rows` the motion stage's."""
    arrays = {"evidence": evidence.astype(np.float32), "total": np.array(total)}
    if rows is not None:
        arrays["rows"] = np.round(127 * rows / abs(rows).max(axis=1, keepdims=True)).astype(np.int8)
    return {f"{_prefix(rows is not None)}_{name}": array for name, array in arrays.items()}


def stored_references(model: Model) -> dict[str, Any]:
    return {name: model.array(name) for name in model.array_names if name.startswith("reference_")}


def read_references(model: Model, head: Head | None) -> ReferenceFights:
    """The reference fights of the model's head or, without one, of its motion stage.

    A model of release 0.1.0 carries none. It gets the shipped model's, laid around its own threshold.
    """
    prefix = _prefix(head is not None)
    if not (head or model.has_array(f"{prefix}_evidence")):
        shipped = load_fight_model()
        borrowed, gap = (
            read_references(shipped, None),
            margin_of(model.threshold) - margin_of(shipped.threshold),
        )
        return replace(borrowed, evidence=borrowed.evidence + gap)
    if not model.has_array(f"{prefix}_evidence"):
        evidence, total = np.zeros(0), 0
    else:
        evidence, total = (
            model.array(f"{prefix}_evidence").astype(np.float64),
            int(model.array(f"{prefix}_total")),
        )
    if head and len(evidence):
        rows = unit_rows(model.array(f"{prefix}_rows")).astype(np.float32)
        return ReferenceFights(rows, evidence, head.shifts(rows), total)
    width = head.embedder.compared_width if head else 0
    return ReferenceFights(np.zeros((len(evidence), width)), evidence, np.zeros(len(evidence)), total)


def _prefix(of_head: bool) -> str:
    return "reference_looks" if of_head else "reference_motion"
