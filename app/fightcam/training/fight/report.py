"""The plots and the HTML page of an evaluation."""

import base64
import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import jinja2
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.scorer import score_of
from fightcam.detection.trace import count_alarms
from fightcam.overwriting import SCORES_HEADER, SIGNATURE, refuse_overwriting
from fightcam.sources.file import read_video
from fightcam.training.export import save_model
from fightcam.training.fight.figures import Table, by_set
from fightcam.training.fight.validation import HeldOutResult
from fightcam.video.overlay import draw_overlay

_WORST = 12
_THUMBNAIL_WIDTH = 400


def check_folder(folder: Path) -> None:
    """Refuses a report folder whose files are not ours to replace, before the long work begins."""
    names = ("index.html", "recall.png", "roc.png", "scores.csv")
    refuse_overwriting(*(folder / name for name in names), *folder.glob("fold-*.tflite"))


def write_report(
    folder: Path, results: Sequence[HeldOutResult], tables: Sequence[Table], tried: Path | None
) -> Path:
    """Writes index.html, its plots, every clip's score and, unless one model was `tried`, each fold's."""
    peaks = {
        name: ([result.clip.is_fight for result in group], [result.trace.peak for result in group])
        for name, group in by_set(results).items()
    }
    write_roc(folder, peaks)
    _recall(results).savefig(folder / "recall.png", metadata={"Creator": SIGNATURE})
    if tried is None:
        for stale in folder.glob("fold-*.tflite"):
            stale.unlink()
        for fold, model in {result.fold: result.model for result in results}.items():
            save_model(model, folder / f"fold-{fold + 1}.tflite")
    with (folder / "scores.csv").open("w", newline="", encoding="utf-8") as file:
        rows = ((r.clip.path.resolve(), r.fold + 1, f"{r.trace.peak:.4f}") for r in results)
        csv.writer(file).writerows([SCORES_HEADER.split(","), *rows])

    ranked = sorted(results, key=lambda result: result.trace.peak)
    galleries = {
        "Fights with the lowest scores": [result for result in ranked if result.clip.is_fight][:_WORST],
        "Normal clips with the highest scores": [r for r in ranked[::-1] if not r.clip.is_fight][:_WORST],
    }
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    page = environment.get_template("report.html").render(
        tables=tables, galleries=galleries, thumbnail=_thumbnail, tried=tried, signature=SIGNATURE
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"


def write_roc(folder: Path, curves: Mapping[str, tuple[Sequence[bool], Sequence[float]]]) -> Path:
    """Plots an ROC curve for each name that has both labels."""
    figure = Figure(figsize=(5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, (truth, scores) in curves.items():
        if any(truth) and not all(truth):
            axes.plot(*roc_curve(truth, scores)[:2], label=_plain(name))
    axes.set(title="Clips", xlabel="False-positive rate", ylabel="Detection rate")
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend(loc="lower right")
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "roc.png", metadata={"Creator": SIGNATURE})
    return folder / "roc.png"


def _plain(name: str) -> str:
    """Escapes dollar signs, as Matplotlib would read text between them as mathematics."""
    return name.replace("$", r"\$")


def _recall(results: Sequence[HeldOutResult]) -> Figure:
    """Plots catches against false alarms, with one threshold swept over all folds. It chooses nothing."""
    sweep = [EpisodeRules(score_of(margin)) for margin in np.arange(2.2, 0, -0.04)]
    normal = [result.trace for result in results if not result.clip.is_fight]
    hours = sum(trace.scored_s for trace in normal) / 3600
    rates = [count_alarms(normal, rules) / hours if hours else 0 for rules in sweep]
    figure = Figure(figsize=(5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, group in by_set(results).items():
        if fights := [result.trace for result in group if result.clip.is_fight]:
            axes.plot(
                rates,
                [np.mean([bool(t.episodes(rules)) for t in fights]) for rules in sweep],
                label=_plain(name),
            )
    axes.set_xscale("symlog", linthresh=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(title="Alarms", ylabel="Fights caught", xlim=(0, None), ylim=(0, 1))
    axes.set_xlabel("False alarms an hour, all normal footage")
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend(loc="lower right")
    return figure


def _thumbnail(result: HeldOutResult) -> str:
    """The clip's highest-scoring moment, as a base64 JPEG."""
    peak = max(result.assessments(), key=lambda assessment: assessment.score)
    time_s = peak.look.to_s if peak.look else peak.time_s
    picture = next(frame for frame in read_video(result.clip.path) if frame.time_s >= time_s).bgr()
    scale = _THUMBNAIL_WIDTH / max(picture.shape)
    small = np.asarray(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    draw_overlay(small, None, peak, result.model.threshold, alerting=bool(result.episodes))
    return base64.b64encode(cv2.imencode(".jpg", small)[1].tobytes()).decode()
