"""The varied fights that a model carries, so that fitting it to a site cannot make it blind."""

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

MOST_LOST = 0.02
"""Of the reference fights that were caught."""

Margins = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class References:
    rows: NDArray[Any]
    """Each fight's best look, as its head sees it; or for the motion stage, its best region."""

    evidence: Margins
    """From a model that had not seen the fight's scene."""

    learnt: Margins
    """What fitting to a site has added."""

    total: int
    """With the fights that score too low to be worth a row."""

    def caught(self, threshold: float) -> int:
        return int((self.evidence + self.learnt >= margin_of(threshold)).sum())

    def under(self, head: Head) -> "References":
        return replace(self, learnt=head.shifts(self.rows))

    def lost(self, threshold: float, baseline: float) -> NDArray[np.bool_]:
        """Those that the untaught model catches at `baseline`, and that `threshold` now misses."""
        return (self.evidence >= margin_of(baseline)) & (self.evidence + self.learnt < margin_of(threshold))

    def may_lose(self, baseline: float) -> int:
        return math.floor(MOST_LOST * (self.evidence >= margin_of(baseline)).sum())

    def ceiling(self, own: float) -> float:
        """The highest threshold that the guard allows a model whose own threshold is `own`."""
        kept = np.sort((self.evidence + self.learnt)[self.evidence >= margin_of(own)])
        if not len(kept):
            return HIGHEST_THRESHOLD
        return min(math.floor(1000 * score_of(kept[self.may_lose(own)])) / 1000, HIGHEST_THRESHOLD)

    def baseline(self, threshold: float, own: float) -> float:
        """Learning shares the allowance with a calibrated threshold, but not with one set by hand."""
        untaught = replace(self, learnt=np.zeros_like(self.learnt))
        return own if own <= threshold <= untaught.ceiling(own) else threshold


def reference_arrays(head: Head | None, rows: NDArray[Any], evidence: Margins, total: int) -> dict[str, Any]:
    """For a model file. Without a head they are the motion stage's, and each row ends in its own margin."""
    if head:
        stored = np.round(127 * rows / abs(rows).max(axis=1, keepdims=True)).astype(np.int8)
    else:
        stored = rows.astype(np.float32)
    arrays = {"rows": stored, "evidence": evidence.astype(np.float32), "total": np.array(total)}
    return {f"{_prefix(head)}_{name}": array for name, array in arrays.items()}


def stored_references(model: Model) -> dict[str, Any]:
    return {name: model.array(name) for name in model.array_names if name.startswith("reference_")}


def read_references(model: Model, head: Head | None) -> References:
    """Those of the model's head, or without one of its motion stage.

    A model of release 0.1.0 carries none. If it can rate the shipped model's, it borrows those.
    """
    prefix = _prefix(head)
    borrows = not (head or model.has_array(f"{prefix}_rows")) and model.card.features["name"] == "tiles"
    source = load_fight_model() if borrows else model
    if not source.has_array(f"{prefix}_rows") or not len(source.array(f"{prefix}_rows")):
        width = head.embedder.compared_width if head else model.card.features["count"]
        return References(np.zeros((0, width), np.float32), np.zeros(0), np.zeros(0), 0)
    rows, evidence, total = (source.array(f"{prefix}_{name}") for name in ("rows", "evidence", "total"))
    evidence, nothing = evidence.astype(np.float64), np.zeros(len(rows))
    if head:
        return References(unit_rows(rows).astype(np.float32), evidence, nothing, int(total)).under(head)
    change = (model.predict(rows[:, :-1])[:, 0] - rows[:, -1]).astype(np.float64).round(3)
    if borrows:
        return References(rows[:, :-1], evidence + change, nothing, int(total))
    return References(rows[:, :-1], evidence, change, int(total))


def _prefix(head: Head | None) -> str:
    return "reference_looks" if head else "reference_motion"
