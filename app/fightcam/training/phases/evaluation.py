"""Measures the whole training procedure on scenes that it has not seen."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fightcam.errors import DataError
from fightcam.frames import Floats
from fightcam.phases.anchoring import Anchor, anchored
from fightcam.phases.features import sequence_features
from fightcam.phases.intervals import FIGHT, NORMAL, PHASES, PRE_FIGHT, Phases, first_start_s
from fightcam.phases.live import warning_scores, warning_times
from fightcam.phases.model import PhaseModel
from fightcam.progress import with_progress
from fightcam.training.dataset import Clip
from fightcam.training.folds import scene_folds
from fightcam.training.metrics import AlarmRate, Classification, Proportion, classification
from fightcam.training.phases.examples import UNKNOWN, Example
from fightcam.training.phases.fitting import PhaseRecipe, fit, sequences_of

Confusion = NDArray[np.int64]
"""A row for each true phase, a column for each answer."""

FRACTIONS = (0.3, 0.5, 1.0)
OTHER_THRESHOLDS = (0.5, 0.8)
"""Fixed points of comparison for the threshold that each fold chooses."""


class Detected(NamedTuple):
    """What the fight detector says of a clip."""

    anchors: Sequence[Anchor]
    alert_s: float
    """The time of the first alert, or infinity."""


@dataclass(slots=True)
class Warnings:
    false: dict[str, AlarmRate] = field(default_factory=dict)
    """False warnings in the normal clips, by set."""

    fights: int = 0
    """Clips in which a pre-fight phase leads to a fight."""

    before_blow_s: list[float] = field(default_factory=list)
    """The seconds from the warning to the first blow, for each fight that was warned of in time."""

    before_alert_s: list[float] = field(default_factory=list)
    """The seconds from the warning to the alert, for each fight with both; negative if that came first."""


@dataclass(slots=True)
class Report:
    folds: int
    trees: Counter[str] = field(default_factory=Counter)
    confusions: dict[str, dict[str, Confusion]] = field(default_factory=dict)
    """Confusion matrices by set, and then by the way of labelling."""

    clips: dict[str, dict[str, dict[float, Classification]]] = field(default_factory=dict)
    """Violent or not: by set, by method, and by the share of each clip that was seen."""

    warnings: dict[str, Warnings] = field(default_factory=dict)
    """The warnings at each threshold."""

    anchored: dict[str, Counter[str]] = field(default_factory=dict)
    """By set: counts of clips, by what the detector and `fightcam phases` say of them."""


def recalls(confusion: Confusion) -> dict[str, Proportion]:
    shares = {
        name: Proportion(int(confusion[i, i]), int(confusion[i].sum())) for i, name in enumerate(PHASES)
    }
    related = confusion[NORMAL + 1 :]
    shares["fight_related"] = Proportion(int(related[:, NORMAL + 1 :].sum()), int(related.sum()))
    shares["accuracy"] = Proportion(int(confusion.trace()), int(confusion.sum()))
    return shares


def evaluate(
    examples: Sequence[Example], settings: PhaseRecipe, folds: int, detect: Callable[[Clip], Detected]
) -> Report:
    splits = scene_folds([example.clip for example in examples], folds)
    report = Report(len(splits))
    trouble_scores: dict[int, list[float]] = {}
    for train, test in with_progress(splits, "Folds"):
        try:
            model = fit([examples[index] for index in train], settings)
        except DataError as error:
            raise DataError(f"without scene {examples[test[0]].clip.scene}: {error}") from error
        report.trees[model.model.card.details["tree"]] += 1
        for index in test:
            example = examples[index]
            if model.window is None:
                _score_sequences(report, model, example)
                continue
            track_table = example.plain.track_table
            probabilities = model.probabilities(track_table)
            answers = {
                "window": probabilities.argmax(axis=1),
                "smoothed": model.smoothed(track_table, probabilities),
            }
            if example.has_pixels:
                answers["anchored"] = _score_anchored(
                    report, model, example, probabilities, detect(example.clip)
                )
            if not model.window.after_s:
                beliefs = model.beliefs(track_table, probabilities)
                answers["live"] = beliefs.argmax(axis=1)
                seen = (track_table.times_s <= fraction * track_table.duration_s for fraction in FRACTIONS)
                trouble_scores[index] = [1 - beliefs[rows, NORMAL].min(initial=1) for rows in seen]
                if (chosen := model.model.card.threshold) is not None:
                    scores = warning_scores(track_table.measures, beliefs)
                    for name, limit in {"chosen": chosen, **{str(t): t for t in OTHER_THRESHOLDS}}.items():
                        times_s = warning_times(track_table.times_s, scores, limit)
                        _score_warnings(
                            report.warnings.setdefault(name, Warnings()), example, times_s, detect
                        )
            for name, said in answers.items():
                _count(report, example, name, example.plain.phases, said)
    if examples[0].has_pixels and trouble_scores:
        _score_clips(report, examples, trouble_scores)
    return report


def _count(report: Report, example: Example, name: str, truth: Phases, said: Phases) -> None:
    of_set = report.confusions.setdefault(example.clip.set, {})
    confusion = of_set.setdefault(name, np.zeros((len(PHASES), len(PHASES)), np.int64))
    np.add.at(confusion, (truth[truth != UNKNOWN], said[truth != UNKNOWN]), 1)


def _score_anchored(
    report: Report, model: PhaseModel, example: Example, probabilities: Floats, detected: Detected
) -> Phases:
    """Counts a clip's anchored result in the report, and returns the phases of the tracker's own rows."""
    tracked = example.plain.track_table
    said = model.smoothed(*anchored(tracked, probabilities, detected.anchors))
    counts, case = (
        report.anchored.setdefault(example.clip.set, Counter()),
        "raised" if detected.anchors else "quiet",
    )
    counts[case] += 1
    counts[f"{case}, with fight"] += bool(FIGHT in said)
    counts[f"{case}, with fight on a tracked person"] += bool(FIGHT in said[: len(tracked)])
    return said[: len(tracked)]


def _score_sequences(report: Report, model: PhaseModel, example: Example) -> None:
    labelled = example.plain
    if sequences := sequences_of(labelled):
        said = model.predict(sequence_features(labelled.track_table, model.dictionary, sequences)).argmax(
            axis=1
        )
        _count(report, example, "sequences", labelled.phases[[rows.start for rows in sequences]], said)


def _score_warnings(
    tally: Warnings, example: Example, times_s: list[float], detect: Callable[[Clip], Detected]
) -> None:
    clip, blow_s = example.clip, first_start_s(example.intervals, FIGHT)
    if not clip.is_fight:
        rate = tally.false.get(clip.set, AlarmRate(0, 0))
        tally.false[clip.set] = AlarmRate(
            rate.count + len(times_s), rate.seconds + example.plain.track_table.duration_s
        )
    elif (onset_s := first_start_s(example.intervals, PRE_FIGHT)) < blow_s < math.inf:
        tally.fights += 1
        warned_s = next((time_s for time_s in times_s if time_s >= onset_s), math.inf)
        if warned_s < blow_s:
            tally.before_blow_s.append(blow_s - warned_s)
        if warned_s < math.inf and example.has_pixels and (alerted_s := detect(clip).alert_s) < math.inf:
            tally.before_alert_s.append(alerted_s - warned_s)


def _score_clips(
    report: Report, examples: Sequence[Example], trouble_scores: Mapping[int, list[float]]
) -> None:
    sets: dict[str, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        sets[example.clip.set].append(index)
    for name, indices in sets.items():
        members = [examples[index] for index in indices]
        truth = [example.clip.is_fight for example in members]
        if len(set(truth)) < 2:
            continue
        scores = np.array([trouble_scores[index] for index in indices])
        report.clips[name] = {
            "live": {share: classification(truth, scores[:, i], 0.5) for i, share in enumerate(FRACTIONS)}
        }
