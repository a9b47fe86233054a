"""The same held-out clips on other cameras and at other thresholds, and how safe the threshold is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fightcam.detection.calibration import TAIL_ALARMS, AlarmFit
from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.scorer import margin_of, score_of
from fightcam.training.fight.looks import TESTED_RENDERINGS, Condition
from fightcam.training.fight.validation import HeldOutResult

MOTION_ALONE = "motion stage alone"
THRESHOLDS = (0.5, 0.7, 0.8, 0.9, 0.97, 0.99, 0.999)

_SLOW_LOOKS_S = (1.5, 5.0)


def by_condition(results: Sequence[HeldOutResult]) -> dict[str, list[HeldOutResult]]:
    """The results as other cameras would give them, by name; empty for a model without a head."""
    if not any(result.head for result in results):
        return {}
    conditions: dict[str, Condition] = {rendering: Condition(rendering) for rendering in TESTED_RENDERINGS}
    conditions |= {f"{look_s:g} s a look": Condition(look_s=look_s) for look_s in _SLOW_LOOKS_S}
    groups = {name: [replace(one, condition=value) for one in results] for name, value in conditions.items()}
    return groups | {MOTION_ALONE: [replace(result, head=None) for result in results]}


def counts_at(results: Sequence[HeldOutResult], threshold: float) -> tuple[int, int]:
    """Fights caught and false alarms."""
    found = [(one.clip.is_fight, len(one.trace.episodes(EpisodeRules(threshold)))) for one in results]
    return sum(n > 0 for fight, n in found if fight), sum(n for fight, n in found if not fight)


@dataclass(frozen=True, slots=True)
class Headroom:
    clearances: list[float]
    """How far, in margins, the threshold stands above the peaks of the three highest normal clips."""

    estimated_per_day: float | None
    """False alarms a day, from the tail of the highest normal clips' peaks; None if it cannot be fitted."""


def headroom(results: Sequence[HeldOutResult]) -> Headroom:
    normal = [result for result in results if not result.clip.is_fight and result.trace.peak > 0]
    gaps = sorted(margin_of(result.model.threshold) - margin_of(result.trace.peak) for result in normal)
    per_day = None
    if len(gaps) > TAIL_ALARMS:
        # Each fold has its own threshold, so the peaks are moved to stand as far from the folds' mean.
        limit = float(np.mean([margin_of(result.model.threshold) for result in normal]))
        fit = AlarmFit.of((score_of(limit - gap) for gap in gaps), TAIL_ALARMS)
        if 0.5 < fit.start < score_of(limit) and fit.spread > 0:
            days = sum(result.trace.scored_s for result in normal) / 86400
            per_day = fit.expected_alarms(score_of(limit)) / days
    return Headroom(gaps[:3], per_day)
