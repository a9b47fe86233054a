"""What marks do on scenes that the model has not seen: five false alarms, one wrong mark, one missed fight.

For the five, each scene with enough peaks gets the highest threshold at which it raises twelve alarms, or
all that it has. The first five, in the order of its clips, are marked. The fights are all of the same fold.
A taught fight is played again from 0.15 s later and encoded anew, so that no look is the same.
"""

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from fightcam.detection.detector import Detector
from fightcam.detection.episodes import EpisodeRules, find_episodes
from fightcam.detection.scorer import margin_of, score_of
from fightcam.detection.verifier.head import NO_LOOKS, Head, LookRows, read_head
from fightcam.frames import with_lead_in
from fightcam.learning.lessons import fit_lesson
from fightcam.learning.references import read_references
from fightcam.sources.file import read_video
from fightcam.training.fight.embeddings import cached_client
from fightcam.video.writer import VideoWriter
from scripts.bench.held_out import HALVES, MIN_PEAKS, Fold, SeenClip, held_out_folds

MARKED, ALARMS = 5, 12
LATER_S = 0.15


def raised(head: Head, peaks: Sequence[LookRows], threshold: float) -> np.ndarray:
    return np.array(
        [len(one) > 0 and head.evidence(one).max() >= margin_of(threshold) for one in peaks], bool
    )


def all_looks(seen: SeenClip) -> LookRows:
    return np.concatenate([peak.looks for peak in seen.peaks]) if seen.peaks else NO_LOOKS


def five_marks(fold: Fold, head: Head) -> Counter[str]:
    references, fights = read_references(fold.model, head), [all_looks(seen) for seen in fold.fights]
    counts = Counter[str]()
    for scene, clips in fold.normal.items():
        peaks = [peak.looks for seen in clips for peak in seen.peaks]
        if len(peaks) < MIN_PEAKS:
            continue
        margins = sorted((head.evidence(one).max() for one in peaks), reverse=True)
        threshold = min(score_of(margins[:ALARMS][-1] - 1e-4), fold.model.threshold)
        alarms = [one for one in peaks if raised(head, [one], threshold)]
        taught = head.taught(fit_lesson(head, references, alarms[:MARKED], [], threshold))
        lost = raised(head, fights, threshold) & ~raised(taught, fights, threshold)
        is_own = np.array([seen.clip.scene == scene for seen in fold.fights], bool)
        removed = ~raised(taught, alarms[MARKED:], threshold)
        counts.update(later_alarms=len(removed), removed=int(removed.sum()))
        counts.update(fights=len(lost), lost=int(lost.sum()))
        counts.update(fights_of_the_scene=int(is_own.sum()), lost_of_the_scene=int(lost[is_own].sum()))
    return counts


def one_wrong_mark(fold: Fold, head: Head) -> Counter[str]:
    references, threshold = read_references(fold.model, head), fold.model.threshold
    caught = [seen for seen in fold.fights if raised(head, [all_looks(seen)], threshold)]
    counts = Counter[str]()
    for wrong in caught:
        taught = head.taught(fit_lesson(head, references, [wrong.strongest.looks], [], threshold))
        lost = ~raised(taught, [all_looks(seen) for seen in caught if seen is not wrong], threshold)
        counts.update(marks=1, other_fights=len(lost), lost=int(lost.sum()))
    return counts


def one_missed_fight(fold: Fold, head: Head) -> Counter[str]:
    references, threshold = read_references(fold.model, head), fold.model.threshold
    missed = [seen for seen in fold.fights if seen.peaks and seen.strongest.score < threshold]
    detector, counts = Detector(fold.model, client=cached_client()), Counter[str]()
    for marked in missed:
        lesson, scene = (
            fit_lesson(head, references, [], [marked.strongest.looks], threshold),
            marked.clip.scene,
        )
        detector.teach(lesson)
        counts.update(marks=1, caught_again=is_caught_again(detector, marked.clip.path, threshold))
        others = [all_looks(seen) for seen in missed if seen.clip.scene == scene and seen is not marked]
        normal = [peak.looks for seen in fold.normal[scene] for peak in seen.peaks if peak.score < threshold]
        gained, alarms = (
            int(raised(head.taught(lesson), looks, threshold).sum()) for looks in (others, normal)
        )
        counts.update(other_missed=len(others), now_caught=gained, quiet_peaks=len(normal), now_alarms=alarms)
    return counts


def is_caught_again(detector: Detector, clip: Path, threshold: float) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        with VideoWriter(again := Path(folder) / "again.mp4") as writer:
            for frame in read_video(clip):
                if frame.time_s >= LATER_S:
                    writer.write(frame.bgr(), frame.time_s - LATER_S)
        return bool(find_episodes(detector.assess(with_lead_in(read_video(again))), EpisodeRules(threshold)))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("report", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path, report: Path) -> None:
    folds = list(held_out_folds(data, report))
    for measure in (five_marks, one_wrong_mark, one_missed_fight):
        for half in HALVES:
            counts = Counter[str]()
            for fold in folds:
                if fold.half == half and (head := read_head(fold.model)):
                    counts.update(measure(fold, head))
            click.echo(f"{measure.__name__}, on {half}: {dict(counts)}")


if __name__ == "__main__":
    main()
