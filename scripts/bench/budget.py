"""How well a camera keeps its budget of false alarms, on scenes that the model has not seen.

In time order: the first half of a scene's normal clips sets its threshold, as if those minutes were all the
life of a week with a budget of one. The second half and the scene's fights are then counted.

Simulated: thirteen weeks of peaks, drawn from a scene's own with some noise. Weekends have three times the
peaks, two weeks are a holiday, and one fight a week is never marked. Half of the owners mark their false
alarms, which teaches no lesson here. Most scenes are quiet, so all is repeated with a random offset upwards.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from fightcam.detection.scorer import margin_of, score_of
from fightcam.detection.verifier.head import NO_LOOKS
from fightcam.evidence.peak_store import MAX_PEAKS
from fightcam.learning.activity import DAY_S, KEPT_DAYS, Activity
from fightcam.learning.peaks import LOWEST_PEAK, Label, SitePeak
from fightcam.learning.site_model import SiteModel
from scripts.bench.held_out import HALVES, MIN_PEAKS, Fold, SeenClip, held_out_folds

WEEKS, RUNS, BUDGETS = 13, 10, (1, 2, 7)
NOISE, MAX_OFFSET = 0.3, 1.5  # in margins
PEAKS_A_WEEKDAY = (3, 300)
BUSY_HOURS = (8, 8, 8, 8, 8, 14, 14)
HOLIDAY = range(49, 63)


class Run(NamedTuple):
    alarms: int
    budget: float
    limit: str
    """Where the threshold that just meets the budget lies: under the floor, between, or over the ceiling."""


def scores(clips: Sequence[SeenClip]) -> list[float]:
    return [peak.score for seen in clips for peak in seen.peaks]


def new_site(fold: Fold) -> SiteModel:
    return SiteModel.of(fold.model, True, fold.model.threshold, [], Activity({}))


def in_time_order(fold: Fold) -> Iterator[tuple[SeenClip, float, dict[str, Counter[str]]]]:
    """For each scene: its first clip, the minutes learnt from, and the counts at each threshold."""
    for scene, clips in fold.normal.items():
        if len(clips) < 2:
            continue
        first, later = clips[: len(clips) // 2], clips[len(clips) // 2 :]
        peaks = [SitePeak(0, score, NO_LOOKS) for score in scores(first)]
        site = replace(new_site(fold), peaks=peaks, activity=Activity(dict.fromkeys(range(7), DAY_S)))
        proposed = site.proposal(1).threshold
        fights = [max(scores([seen]), default=0) for seen in fold.fights if seen.clip.scene == scene]
        thresholds = {"default": site.threshold, "kept": max(proposed, site.floor), "proposed": proposed}
        counts = {
            name: Counter(
                fights=len(fights),
                caught=sum(score >= threshold for score in fights),
                later_s=round(sum(seen.scored_s for seen in later)),
                alarms=sum(score >= threshold for score in scores(later)),
            )
            for name, threshold in thresholds.items()
        }
        if first[0].clip.set in ("vioperu", "ut-interaction"):
            minutes = sum(seen.scored_s for seen in first) / 60
            click.echo(f"{first[0].clip.set} {scene}: {thresholds} from {minutes:.1f} min")
        yield first[0], sum(seen.scored_s for seen in first) / 60, counts


def simulate(
    site: SiteModel, normal: np.ndarray, fights: np.ndarray, per_week: float, most: float, seed: int
) -> Run:
    """One run. The margins of `normal` get an offset of up to `most`; `fights` are scores."""
    rng = np.random.default_rng(seed)
    offset, marks = rng.uniform(0, most), rng.random() < 0.5
    rate = np.exp(rng.uniform(*np.log(PEAKS_A_WEEKDAY)))
    peaks: list[SitePeak] = []
    drawn: list[float] = []
    busy_s, alarms = dict[int, float](), 0
    for day in range(7 * WEEKS):
        peaks = [peak for peak in peaks if peak.time_s > day - KEPT_DAYS]
        peaks = sorted(peaks, key=lambda peak: -peak.score)[:MAX_PEAKS]
        site = replace(
            site, peaks=peaks, activity=Activity({day - then: one for then, one in busy_s.items()})
        )
        site = replace(site, threshold=site.next_threshold(per_week))
        if day in HOLIDAY:
            continue
        busy_s[day] = 3600.0 * BUSY_HOURS[(day + seed) % 7]
        count = rng.poisson(rate * (3 if (day + seed) % 7 >= 5 else 1))
        today = [score_of(margin) for margin in rng.choice(normal, count) + rng.normal(offset, NOISE, count)]
        drawn += today
        alarms += sum(score >= site.threshold for score in today)
        label: Label | None = "false_alarm" if marks else None
        new = [
            SitePeak(day, score, NO_LOOKS, label=label if score >= site.threshold else None)
            for score in today
        ]
        new += [SitePeak(day, score, NO_LOOKS) for score in rng.choice(fights, rng.poisson(1 / 7))]
        peaks = peaks + [peak for peak in new if peak.score >= LOWEST_PEAK]
    budget = per_week * (WEEKS - len(HOLIDAY) / 7)
    right, ceiling = sorted(drawn)[-round(budget) - 1], site.references.ceiling(site.model_threshold)
    return Run(
        alarms,
        budget,
        "under the floor" if right < site.floor else "between" if right <= ceiling else "too lively",
    )


def simulated(folds: Sequence[Fold]) -> None:
    fights = np.array([max(scores([seen]), default=0) for fold in folds for seen in fold.fights])
    for most, half in product((0, MAX_OFFSET), HALVES):
        runs = [
            simulate(
                new_site(fold),
                np.array([margin_of(score) for score in scores(clips)]),
                fights,
                per_week,
                most,
                seed,
            )
            for index, fold in enumerate(folds)
            for number, clips in enumerate(fold.normal.values())
            if fold.half == half and len(scores(clips)) >= MIN_PEAKS
            for seed, (per_week, _) in enumerate(product(BUDGETS, range(RUNS)), 1000 * (100 * index + number))
        ]
        click.echo(f"Simulated with offsets up to {most}, on {half}:")
        for limit in ("under the floor", "between", "too lively"):
            if shares := [run.alarms / run.budget for run in runs if run.limit == limit]:
                within, median = sum(share <= 2 for share in shares), np.median(shares)
                click.echo(
                    f"  {limit}: {within} of {len(shares)} within twice the budget; median {median:.2f}"
                )


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("report", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path, report: Path) -> None:
    folds = list(held_out_folds(data, report))
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for first, minutes, counts in (found for fold in folds for found in in_time_order(fold)):
        for group, (name, count) in product((first.clip.set, "all"), counts.items()):
            totals[group, name].update(
                count, scenes=1, learnt_s=round(60 * minutes), within=count["alarms"] <= 2
            )
    for (group, name), count in sorted(totals.items()):
        click.echo(f"{group}, {name} threshold: {dict(count)}")
    ordinary = [
        score >= new_site(fold).floor
        for fold in folds
        for clips in fold.normal.values()
        for score in scores(
            [seen for seen in clips if seen.clip.set in ("calm", "lively", "shops", "street")]
        )
        if score >= LOWEST_PEAK
    ]
    click.echo(
        f"Ordinary life alerts {sum(ordinary)} times at the floor, and {len(ordinary)} at {LOWEST_PEAK}."
    )
    simulated(folds)


if __name__ == "__main__":
    main()
