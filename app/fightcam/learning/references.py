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

MAX_LOST_SHARE = 0.02
"""The share of the caught reference fights that fitting to a site may lose."""

Margins = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class ReferenceFights:
    rows: NDArray[Any]
    """Each fight's best look, as its head sees it; or for the motion stage, its best region."""

    evidence: Margins
    """Each fight's margin, from a model that had not seen its scene."""

    shifts: Margins
    """What fitting to a site has added to each margin."""

    total: int
    """The number of reference fights, with those that score too low to be worth a row."""

    def caught(self, threshold: float) -> int:
        return int((self.evidence + self.shifts >= margin_of(threshold)).sum())

    def with_lessons_of(self, head: Head) -> "ReferenceFights":
        return replace(self, shifts=head.shifts(self.rows))

    def lost(self, threshold: float, baseline: float) -> NDArray[np.bool_]:
        """Which fights the untaught model catches at `baseline`, but are now missed at `threshold`."""
        return (self.evidence >= margin_of(baseline)) & (self.evidence + self.shifts < margin_of(threshold))

    def allowed_losses(self, baseline: float) -> int:
        return math.floor(MAX_LOST_SHARE * (self.evidence >= margin_of(baseline)).sum())

    def max_threshold(self, model_threshold: float) -> float:
        """The highest threshold that loses no more reference fights than is allowed."""
        kept = np.sort((self.evidence + self.shifts)[self.evidence >= margin_of(model_threshold)])
        if not len(kept):
            return HIGHEST_THRESHOLD
        return min(
            math.floor(1000 * score_of(kept[self.allowed_losses(model_threshold)])) / 1000, HIGHEST_THRESHOLD
        )

    def baseline(self, threshold: float, model_threshold: float) -> float:
        """Where losses count from: the model's threshold if `threshold` is a safe raise of it, else that."""
        untaught = replace(self, shifts=np.zeros_like(self.shifts))
        return (
            model_threshold
            if model_threshold <= threshold <= untaught.max_threshold(model_threshold)
            else threshold
        )


def reference_arrays(head: Head | None, rows: NDArray[Any], evidence: Margins, total: int) -> dict[str, Any]:
    """The references as arrays of a model file. Without a head, each row is a region and its margin."""
    if head:
        stored = np.round(127 * rows / abs(rows).max(axis=1, keepdims=True)).astype(np.int8)
    else:
        stored = rows.astype(np.float32)
    arrays = {"rows": stored, "evidence": evidence.astype(np.float32), "total": np.array(total)}
    return {f"{_prefix(head)}_{name}": array for name, array in arrays.items()}


def stored_references(model: Model) -> dict[str, Any]:
    return {name: model.array(name) for name in model.array_names if name.startswith("reference_")}


def read_references(model: Model, head: Head | None) -> ReferenceFights:
    """The reference fights of the model's head or, without one, of its motion stage.

    A model of release 0.1.0 carries none. If it can rate the shipped model's, it borrows those.
    """
    prefix = _prefix(head)
    borrows = not (head or model.has_array(f"{prefix}_rows")) and model.card.features["name"] == "tiles"
    source = load_fight_model() if borrows else model
    if not source.has_array(f"{prefix}_rows") or not len(source.array(f"{prefix}_rows")):
        width = head.embedder.compared_width if head else model.card.features["count"]
        return ReferenceFights(np.zeros((0, width), np.float32), np.zeros(0), np.zeros(0), 0)
    rows, evidence, total = (source.array(f"{prefix}_{name}") for name in ("rows", "evidence", "total"))
    evidence, nothing = evidence.astype(np.float64), np.zeros(len(rows))
    if head:
        return ReferenceFights(
            unit_rows(rows).astype(np.float32), evidence, nothing, int(total)
        ).with_lessons_of(head)
    change = (model.predict(rows[:, :-1])[:, 0] - rows[:, -1]).astype(np.float64).round(3)
    if borrows:
        return ReferenceFights(rows[:, :-1], evidence + change, nothing, int(total))
    return ReferenceFights(rows[:, :-1], evidence, change, int(total))


def _prefix(head: Head | None) -> str:
    return "reference_looks" if head else "reference_motion"
