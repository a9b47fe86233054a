"""An evaluation, or a model's tree, as text or JSON."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from fightcam.detection.model import Card
from fightcam.phases.intervals import PHASES
from fightcam.training.metrics import Proportion
from fightcam.training.phases.evaluation import Report, recalls

_WAYS = {
    "sequences": "whole sequences",
    "window": "sliding window",
    "smoothed": "sliding window, smoothed",
    "anchored": "anchored, as `fightcam phases` prints it",
    "live": "as on the camera",
}


def tree_lines(card: Card) -> Iterator[str]:
    yield f"Tree: {card.details['tree']}"
    yield "Mean recall of each tree in the search:"
    for tree, recall in card.details["search"].items():
        yield f"  {recall:.3f}  {tree}"
    yield "Samples: " + ", ".join(f"{count} {phase}" for phase, count in card.details["samples"].items())
    if card.threshold is not None:
        yield f"Warning threshold: {card.threshold:.3f}"


def report_lines(report: Report) -> Iterator[str]:
    yield f"Trees found in {report.folds} folds by scene:"
    for tree, count in report.trees.most_common():
        yield f"  {count:3}  {tree}"
    for name, confusions in report.confusions.items():
        for way, confusion in confusions.items():
            shares = recalls(confusion)
            yield f"\n{name}, {_WAYS[way]}:"
            yield f"  accuracy {shares['accuracy']}, fight-related recall {shares['fight_related']}"
            yield f"  {'true / said':12}" + "".join(f"{phase:>11}" for phase in PHASES) + "  recall"
            for phase, row in zip(PHASES, confusion, strict=True):
                if row.any():
                    yield f"  {phase:12}" + "".join(f"{count:11}" for count in row) + f"  {shares[phase]}"
    for name, methods in report.clips.items():
        for way, results in methods.items():
            yield f"\n{name}, violent or not, {_WAYS[way]}:"
            for share, result in results.items():
                yield (
                    f"  first {share:4.0%}: accuracy {result.accuracy}, found {result.detection_rate}, "
                    f"false {result.false_positive_rate}, AUC {result.auc:.2f}"
                )
    for name, counts in report.anchored.items():
        yield f"\n{name}, clips by what the detector says, and whether somebody gets fight:"
        yield from (f"  {case}: {count}" for case, count in sorted(counts.items()))
    for threshold, tally in report.warnings.items():
        yield f"\nWarnings, threshold {threshold}:"
        for name, rate in tally.false.items():
            yield f"  false on {name}: {rate}"
        in_time, both = Proportion(len(tally.before_blow_s), tally.fights), len(tally.before_alert_s)
        yield f"  before the first blow: {in_time}{_by(tally.before_blow_s)}"
        yield f"  ahead of the fight alert, in {both} fights with both{_by(tally.before_alert_s)}"


def report_json(report: Report) -> dict[str, Any]:
    confusions = {
        name: {
            way: {"counts": confusion.tolist(), **{key: asdict(s) for key, s in recalls(confusion).items()}}
            for way, confusion in ways.items()
        }
        for name, ways in report.confusions.items()
    }
    return {
        **asdict(replace(report, anchored={})),
        "anchored": report.anchored,
        "phases": PHASES,
        "trees": dict(report.trees),
        "confusions": confusions,
    }


def _by(seconds: Sequence[float]) -> str:
    return f", by a median of {statistics.median(seconds):.1f} s" if seconds else ""
