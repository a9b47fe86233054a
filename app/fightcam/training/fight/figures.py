"""The figures of an evaluation: by clip, as papers count, and by alarm, as an owner does."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from fightcam.training.fight.conditions import MOTION_ALONE, THRESHOLDS, counts_at, headroom
from fightcam.training.fight.looks import TESTED_RENDERINGS
from fightcam.training.fight.validation import HeldOutResult
from fightcam.training.metrics import AlarmRate, Classification, Proportion, classification


@dataclass(frozen=True, slots=True)
class Alarms:
    caught: Proportion
    """Fight clips in which `fight_start` was raised."""

    incidents: Proportion
    """Scenes with fights, such as source videos, in which it was raised for any of their clips."""

    median_alert_s: float | None
    """The median time from the start of a caught clip to its alert."""

    false_alarms: AlarmRate


def grouped(
    results: Sequence[HeldOutResult], key: Callable[[HeldOutResult], str]
) -> dict[str, list[HeldOutResult]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return dict(sorted(groups.items()))


def by_set(results: Sequence[HeldOutResult], pool: Sequence[str] = ()) -> dict[str, list[HeldOutResult]]:
    """Groups results: all together, each set, the sets of `pool` together, and all other sets together."""
    groups = grouped(results, lambda result: result.clip.set)
    if len(pool) > 1:
        groups[" + ".join(pool)] = [result for result in results if result.clip.set in pool]
        if others := [result for result in results if result.clip.set not in pool]:
            groups["the other sets"] = others
    return {"all sets": list(results)} | groups if len(groups) > 1 else groups


def clip_figures(results: Sequence[HeldOutResult]) -> Classification:
    return classification(
        [result.clip.is_fight for result in results],
        [result.trace.peak for result in results],
        [result.cut for result in results],
    )


def alarm_figures(results: Sequence[HeldOutResult]) -> Alarms:
    fights = [result.episodes for result in results if result.clip.is_fight]
    normal = [result for result in results if not result.clip.is_fight]
    incidents = grouped([one for one in results if one.clip.is_fight], lambda one: one.clip.scene).values()
    alerts_s = [episodes[0].alert_s for episodes in fights if episodes]
    return Alarms(
        Proportion(len(alerts_s), len(fights)),
        Proportion(sum(any(one.episodes for one in group) for group in incidents), len(incidents)),
        median(alerts_s) if alerts_s else None,
        AlarmRate(
            sum(len(result.episodes) for result in normal), sum(result.trace.scored_s for result in normal)
        ),
    )


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]


def clip_table(figures: Mapping[str, Classification]) -> Table:
    table = Table("Clips", ["Set", "Accuracy", "Detection rate", "False-positive rate", "AUC"], [])
    for name, found in figures.items():
        rates = found.accuracy, found.detection_rate, found.false_positive_rate
        table.rows.append([name, *map(str, rates), "-" if found.auc is None else f"{found.auc:.3f}"])
    return table


def tables(
    results: Sequence[HeldOutResult], pool: Sequence[str], conditions: dict[str, list[HeldOutResult]]
) -> list[Table]:
    groups = by_set(results, pool)
    folds = grouped(results, lambda result: f"{result.fold + 1:2} (threshold {result.model.threshold})")
    scenes = grouped(
        [result for result in results if not result.clip.is_fight], lambda result: result.clip.scene
    )
    rates_by_scene = {name: alarm_figures(group).false_alarms for name, group in scenes.items()}
    noisy = [[name, str(rate)] for name, rate in rates_by_scene.items() if rate.count]
    return [
        _alarm_table("Set", groups),
        *([_alarm_table("Camera", conditions), _threshold_table(conditions)] if conditions else []),
        _headroom_table(conditions or {MOTION_ALONE: list(results)}),
        clip_table({name: clip_figures(group) for name, group in groups.items()}),
        _alarm_table("Fold", folds),
        Table(f"False alarms in {len(noisy)} of {len(scenes)} scenes", ["Scene", "False alarms"], noisy),
    ]


def _threshold_table(conditions: dict[str, list[HeldOutResult]]) -> Table:
    names = [*TESTED_RENDERINGS, MOTION_ALONE]
    rows = [
        [f"{threshold:g}", *("{} / {}".format(*counts_at(conditions[name], threshold)) for name in names)]
        for threshold in THRESHOLDS
    ]
    return Table("Fights caught / false alarms at other thresholds", ["Threshold", *names], rows)


def _headroom_table(conditions: dict[str, list[HeldOutResult]]) -> Table:
    columns = ["Camera", "Above the three highest normal clips, in margins", "False alarms a day, estimated"]
    table = Table("Where the threshold stands", columns, [])
    for name, group in conditions.items():
        found = headroom(group)
        per_day = "-" if found.estimated_per_day is None else f"{found.estimated_per_day:.0f}"
        table.rows.append([name, ", ".join(f"{gap:+.2f}" for gap in found.clearances), per_day])
    return table


def _alarm_table(key: str, groups: dict[str, list[HeldOutResult]]) -> Table:
    table = Table(
        f"Alarms by {key.lower()}",
        [key, "Fights caught", "Incidents caught", "Median time to alert", "False alarms"],
        [],
    )
    for name, group in groups.items():
        found = alarm_figures(group)
        alert = "-" if found.median_alert_s is None else f"{found.median_alert_s:.1f} s"
        table.rows.append([name, str(found.caught), str(found.incidents), alert, str(found.false_alarms)])
    return table
