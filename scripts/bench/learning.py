"""What five marked false alarms, and one wrong mark, do on scenes that the model has not seen.

Each scene with enough peaks gets the highest threshold at which it raises twelve alarms, or all that it has.
The first five, in the order of its clips, are marked. The fights are all those of the same fold.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from fightcam.detection.detector import load_fight_model
from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.model import Model
from fightcam.detection.scorer import margin_of, score_of
from fightcam.detection.verifier.head import NO_LOOKS, Head, LookRows, read_head
from fightcam.learning.lessons import Marks, fit_lesson
from fightcam.learning.peaks import peaks_of
from fightcam.learning.references import read_references
from fightcam.training.dataset import Clip, load_clips
from fightcam.training.fight.clip_features import observe_clips
from fightcam.training.fight.validation import try_model

MARKED, ALARMS, MIN_PEAKS = 5, 12, 8


def looks_by_peak(clips: list[Clip], model: Model) -> Iterator[tuple[Clip, list[LookRows]]]:
    for result in try_model(observe_clips(clips, model.card.features, 0), model):
        seen = result.looks.replay(result.motion_results, result.head)
        looked = (one if one.look else replace(one, score=0) for one in seen)
        yield result.clip, [peak.looks for peak in peaks_of(looked, EpisodeRules(1e-9), 1e-9)]


def raised(head: Head, peaks: list[LookRows], threshold: float) -> np.ndarray:
    return np.array(
        [len(one) > 0 and head.evidence(one).max() >= margin_of(threshold) for one in peaks], bool
    )


def measure(clips: list[Clip], model: Model, marks: Counter[str], wrong: Counter[str]) -> None:
    head = read_head(model)
    assert head is not None
    references, own = read_references(model, head), model.threshold
    normal: dict[str, list[LookRows]] = defaultdict(list)
    fights, scenes = [], []
    for clip, peaks in looks_by_peak(clips, model):
        if clip.is_fight:
            fights.append(np.concatenate(peaks) if peaks else NO_LOOKS)
            scenes.append(clip.scene)
        else:
            normal[clip.scene] += peaks
    for scene, peaks in normal.items():
        if len(peaks) < MIN_PEAKS:
            continue
        margins = sorted((head.evidence(one).max() for one in peaks), reverse=True)
        threshold = min(score_of(margins[:ALARMS][-1] - 1e-4), own)
        alarms = [
            one for one, is_alarm in zip(peaks, raised(head, peaks, threshold), strict=True) if is_alarm
        ]
        taught = head.taught(fit_lesson(head, references, Marks(alarms[:MARKED]), threshold, own))
        lost = raised(head, fights, threshold) & ~raised(taught, fights, threshold)
        is_own = np.array(scenes) == scene
        counts = {
            "later alarms": len(alarms) - MARKED,
            "removed": int((~raised(taught, alarms[MARKED:], threshold)).sum()),
            "fights": len(fights),
            "lost": int(lost.sum()),
            "own fights": int(is_own.sum()),
            "own lost": int(lost[is_own].sum()),
        }
        click.echo(f"{scene:22} threshold {threshold:.4f}: {counts}")
        marks.update(counts)
    caught = raised(head, fights, own)
    for index in np.flatnonzero(caught):
        taught = head.taught(fit_lesson(head, references, Marks([fights[index]]), own, own))
        lost = np.delete(caught & ~raised(taught, fights, own), index)
        wrong.update({"wrong marks": 1, "other fights": len(lost), "lost": int(lost.sum())})
        wrong["most lost to one"] = max(wrong["most lost to one"], int(lost.sum()))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("report", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path, report: Path) -> None:
    clips = [clip for clip in load_clips(data) if clip.set != "rlvs"]
    paths = sorted(report.glob("fold-*.tflite"))
    for half, name in enumerate(("the folds that chose the settings", "the other folds")):
        marks, wrong = Counter[str](), Counter[str]()
        for model in map(load_fight_model, paths[half::2]):
            measure(
                [clip for clip in clips if clip.scene in model.card.details["held_out"]], model, marks, wrong
            )
        click.echo(f"On {name}: {dict(marks)}; {dict(wrong)}\n")


if __name__ == "__main__":
    main()
