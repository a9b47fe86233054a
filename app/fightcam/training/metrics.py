"""Rates, with the counts behind them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import chi2
from sklearn.metrics import roc_auc_score


@dataclass(frozen=True, slots=True)
class Proportion:
    count: int
    total: int

    @classmethod
    def of(cls, flags: ArrayLike) -> "Proportion":
        return cls(int(np.count_nonzero(flags)), int(np.size(flags)))

    @property
    def rate(self) -> float:
        return self.count / self.total if self.total else float("nan")

    def __str__(self) -> str:
        return f"{self.rate:.1%} ({self.count}/{self.total})" if self.total else "-"


@dataclass(frozen=True, slots=True)
class Classification:
    accuracy: Proportion
    detection_rate: Proportion
    false_positive_rate: Proportion
    auc: float | None
    """The area under the ROC curve; None unless both classes are present."""


def classification(is_fight: ArrayLike, scores: ArrayLike, threshold: ArrayLike) -> Classification:
    """Accuracy, rates and AUC. `threshold` is one number, or one per score where each fold chose its own."""
    truth = np.asarray(is_fight, bool)
    said = np.asarray(scores) >= np.asarray(threshold)
    auc = float(roc_auc_score(truth, scores)) if 0 < truth.sum() < truth.size else None
    return Classification(
        Proportion.of(said == truth), Proportion.of(said[truth]), Proportion.of(said[~truth]), auc
    )


@dataclass(frozen=True, slots=True)
class AlarmRate:
    count: int
    seconds: float

    @property
    def per_hour(self) -> float:
        return self.count * 3600 / self.seconds if self.seconds else float("nan")

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 95% Poisson interval, per hour. Alarms cluster by scene, so the truth is wider."""
        if not self.seconds:
            return 0.0, float("inf")
        low = chi2.ppf(0.025, 2 * self.count) / 2 if self.count else 0.0
        high = chi2.ppf(0.975, 2 * self.count + 2) / 2
        return float(low * 3600 / self.seconds), float(high * 3600 / self.seconds)

    def __str__(self) -> str:
        if not self.seconds:
            return "-"
        low, high = self.interval
        counts = f"{self.count} in {self.seconds / 60:.1f} min"
        return f"{self.per_hour:.1f}/h ({counts}; 95%: {low:.1f} to {high:.1f})"
