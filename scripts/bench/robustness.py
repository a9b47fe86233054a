"""Nuisances, cuts, long fights, other frame rates and codecs, on real footage.

Every clip is scored by the model of `fightcam evaluate` that had its scene held out, and by the verifier.
Nuisances, cuts and the changes of rate and size are in gray.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import cycle, takewhile
from pathlib import Path

import av
import click
import cv2
import numpy as np

from fightcam.detection.detector import LABELS, Detector, load_fight_model
from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.model import Model
from fightcam.detection.trace import Trace, count_alarms
from fightcam.frames import Frame, with_lead_in
from fightcam.motion.sampler import analysis_shape, resized
from fightcam.progress import with_progress
from fightcam.sources.file import read_video
from fightcam.training.dataset import Clip, load_clips
from fightcam.training.fight.embeddings import cached_client
from fightcam.training.nuisances import NUISANCES

Models = dict[str, Model]
Change = Callable[[list[Frame]], Iterable[Frame]]
HARSH, MILD = 1.0, 0.3
PLAIN_FIGHTS = 24
INCIDENT_SETS = ("surveillance", "cctv-actions", "vioperu", "ut-interaction")
CROWDS = ("vtest", "shops-02", "shops-06", "shops-07")
JOINED, SHORT = 4, 3


@cache
def detector_for(model: Model) -> Detector:
    return Detector(model, client=cached_client())


def trace(model: Model, frames: Iterable[Frame]) -> Trace:
    return Trace.of(a for a in detector_for(model).assess(with_lead_in(frames)) if a.time_s >= 0)


def alarms(model: Model, traces: Iterable[Trace]) -> int:
    return count_alarms(traces, EpisodeRules(model.threshold))


def opening(clip: Clip, length_s: float, shape: tuple[int, int] | None = None) -> list[Frame]:
    frames = takewhile(lambda frame: frame.time_s < length_s, read_video(clip.path))
    return [
        Frame(np.array(resized(f.gray, shape or analysis_shape(*f.gray.shape))), f.time_s) for f in frames
    ]


def nuisances(clips: Sequence[Clip], models: Models) -> None:
    calm = list({clip.scene: clip for clip in clips if clip.set == "calm"}.values())
    fights = [clip for clip in clips if clip.set == "surveillance" and clip.is_fight]
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    calm_s, rng = 0.0, np.random.default_rng(0)
    for clip in with_progress(calm + fights, "Nuisances"):
        frames, model = opening(clip, 12), models[clip.scene]
        calm_s += 0 if clip.is_fight else frames[-1].time_s
        for name in ("none", *NUISANCES):
            shown = (
                NUISANCES[name](frames, rng, MILD if clip.is_fight else HARSH)
                if name in NUISANCES
                else frames
            )
            count = alarms(model, [trace(model, shown)])
            counts[name][clip.is_fight] += count
            if count and not clip.is_fight:
                click.echo(f"{name}: alarm in {clip.scene}", err=True)
    click.echo(
        f"nuisance: alarms in {calm_s:.0f} s of {len(calm)} calm scenes, harsh; caught of {len(fights)}, mild"
    )
    for name, (false, caught) in counts.items():
        click.echo(f"  {name:10}{false:4}{caught:4}")


def hidden(clips: Sequence[Clip], models: Models) -> None:
    """Each nuisance at full strength, over the fights that are plainest without one."""
    fights = {c: opening(c, 12) for c in clips if c.set == "surveillance" and c.is_fight}
    plainest = sorted(fights, key=lambda clip: -trace(models[clip.scene], fights[clip]).peak)[:PLAIN_FIGHTS]
    click.echo(f"nuisance: caught of the {len(plainest)} plainest fights, harsh")
    rng = np.random.default_rng(0)
    for name, nuisance in NUISANCES.items():
        traces = [
            (models[c.scene], trace(models[c.scene], nuisance(fights[c], rng, HARSH))) for c in plainest
        ]
        click.echo(f"  {name:10}{sum(alarms(model, [one]) > 0 for model, one in traces):4}")


def cuts(clips: Sequence[Clip], models: Models) -> None:
    count = cut_count = 0
    rng = np.random.default_rng(0)
    for model in with_progress(list(dict.fromkeys(models.values())), "Cuts"):
        calm = [clip for clip in clips if clip.set == "calm" and models[clip.scene] is model]
        parts = (
            opening(calm[index], rng.uniform(0.5, 3), (240, 320)) for index in rng.permutation(len(calm))
        )
        count, cut_count = count + alarms(model, [trace(model, joined(parts))]), cut_count + len(calm) - 1
    click.echo(f"joined calm clips: {count} alarms across {cut_count} cuts")


def joined(parts: Iterable[Iterable[Frame]]) -> list[Frame]:
    frames: list[Frame] = []
    for part in parts:
        start_s = frames[-1].time_s + 0.04 if frames else 0
        frames += [replace(frame, time_s=start_s + frame.time_s) for frame in part]
    return frames


def long_fights(clips: Sequence[Clip], models: Models) -> None:
    """Clips of one scene and label that raise nothing alone, joined four at a time."""
    quiet: dict[tuple[str, bool], list[Clip]] = defaultdict(list)
    for clip in with_progress([clip for clip in clips if clip.set in INCIDENT_SETS], "Alone"):
        if not alarms(models[clip.scene], [trace(models[clip.scene], read_video(clip.path))]):
            quiet[clip.scene, clip.is_fight].append(clip)
    counts = np.zeros((2, 3), int)
    for (scene, is_fight), group in with_progress(list(quiet.items()), "Joined"):
        for start in range(0, len(group) - JOINED + 1, JOINED):
            frames = joined(read_video(clip.path) for clip in group[start : start + JOINED])
            both = (models[scene], short_of_memory(models[scene]))
            counts[int(is_fight)] += [1, *(alarms(model, [trace(model, frames)]) > 0 for model in both)]
    for label, (total, adding, short) in zip(LABELS, counts, strict=True):
        click.echo(
            f"{total} runs of {JOINED} {label} clips: {adding} alert; {short} with at most {SHORT} looks"
        )


@cache
def short_of_memory(model: Model) -> Model:
    changed = copy(model)
    assert changed.card.verifier is not None
    rule = changed.card.verifier["rule"]
    rule["averages"] = [average for average in rule["averages"] if len(average[0]) <= SHORT]
    return changed


def after_a_crowd(clips: Sequence[Clip], models: Models) -> None:
    """Each fight cuts in after a busy scene, whose clearly normal looks have spaced the next ones out."""
    crowds = cycle([opening(next(clip for clip in clips if clip.scene == name), 50) for name in CROWDS])
    fights, rng = (
        [clip for clip in clips if clip.set == "surveillance" and clip.is_fight],
        np.random.default_rng(0),
    )
    alerts_s: dict[str, list[float]] = defaultdict(list)
    for clip in with_progress(fights, "After a crowd"):
        model, crowd = models[clip.scene], next(crowds)
        before = crowd[: rng.integers(2 * len(crowd) // 3, len(crowd))]
        own = list(read_video(clip.path))
        before = [Frame(resized(frame.gray, own[0].gray.shape), frame.time_s) for frame in before]
        for name, frames in (("alone", own), ("after a crowd", joined([before, own]))):
            start_s = frames[-len(own)].time_s
            found = trace(model, frames).episodes(EpisodeRules(model.threshold))
            alerts_s[name] += [one.alert_s - start_s for one in found if one.alert_s > start_s][:1]
    for name, found_s in alerts_s.items():
        click.echo(
            f"{name}: {len(found_s)} of {len(fights)} fights, after a median of {np.median(found_s):.1f} s"
        )


def at_rate(fps: float, frames: list[Frame]) -> Iterator[Frame]:
    """From 30 a second. Where that is no multiple, the two nearest frames are blended."""
    for place in np.arange(0, len(frames) - 1, 30 / fps):
        index, share = int(place + 1e-6), (place + 1e-6) % 1
        picture = cv2.addWeighted(
            frames[index].gray, 1 - share, frames[min(index + 1, len(frames) - 1)].gray, share, 0
        )
        yield Frame(np.asarray(picture, np.uint8), place / 30)


def scaled(factor: float, frames: list[Frame]) -> Iterator[Frame]:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    for frame in frames:
        picture = cv2.resize(frame.gray, None, fx=factor, fy=factor, interpolation=method)
        yield Frame(np.asarray(picture, np.uint8), frame.time_s)


def recoded(codec: str, pixels: str, frames: list[Frame]) -> Iterator[Frame]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "clip.mkv"
        with av.open(path, "w") as container:
            stream = container.add_stream(codec, rate=Fraction(30))
            assert isinstance(stream, av.VideoStream)
            (stream.height, stream.width), stream.pix_fmt, stream.bit_rate = (
                frames[0].gray.shape,
                pixels,
                1_000_000,
            )
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.bgr(), "bgr24")))
            container.mux(stream.encode())
        yield from read_video(path)


def invariance(clips: Sequence[Clip], models: Models) -> None:
    changes: dict[str, Change] = {
        "unchanged": iter,
        **{f"{fps} fps": partial(at_rate, fps) for fps in (25, 15, 10, 7.5, 6, 5, 3)},
        "2/3 size": partial(scaled, 2 / 3),
        "double size": partial(scaled, 2),
        "mirrored": lambda frames: (Frame(frame.gray[:, ::-1], frame.time_s) for frame in frames),
        "MPEG-4": partial(recoded, "mpeg4", "yuv420p"),
        "MJPEG": partial(recoded, "mjpeg", "yuvj420p"),
    }
    peaks, raised, is_fight = defaultdict(list), defaultdict(list), []
    for clip in with_progress([clip for clip in clips if clip.set == "surveillance"], "Invariance"):
        frames, model = list(read_video(clip.path)), models[clip.scene]
        if abs((len(frames) - 1) / frames[-1].time_s - 30) < 0.5:
            is_fight.append(clip.is_fight)
            for name, change in changes.items():
                scores = trace(model, change(frames))
                peaks[name].append(scores.peak)
                raised[name].append(alarms(model, [scores]) > 0)
    fights = np.array(is_fight)
    click.echo(
        f"score moves: median, 95%; alarms in {fights.sum()} fights, in {(~fights).sum()} normal clips"
    )
    for name in changes:
        middle, most = np.quantile(np.abs(np.subtract(peaks[name], peaks["unchanged"])), [0.5, 0.95])
        found = np.array(raised[name])
        click.echo(f"  {name:12}{middle:6.3f}{most:6.3f}{found[fights].sum():4}{found[~fights].sum():4}")


PARTS = {part.__name__: part for part in (nuisances, hidden, cuts, long_fights, after_a_crowd, invariance)}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("report", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(data: Path, report: Path, parts: tuple[str, ...]) -> None:
    cv2.setNumThreads(1)
    folds = map(load_fight_model, sorted(report.glob("fold-*.tflite")))
    models = {scene: model for model in folds for scene in model.card.details["held_out"]}
    clips = [clip for clip in load_clips(data) if clip.scene in models]
    for part in parts or PARTS:
        PARTS[part](clips, models)


if __name__ == "__main__":
    main()
