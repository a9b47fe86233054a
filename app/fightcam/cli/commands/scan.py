import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path
from typing import Any

import click
import cv2

from fightcam.cli.detecting import ScanSettings, camera_option, config_option, model_option, verifier_option
from fightcam.detection.assessment import Assessment
from fightcam.detection.detector import Detector
from fightcam.detection.episodes import Episode
from fightcam.detection.scanning import Findings, scan
from fightcam.detection.verifier.sizes import Choice
from fightcam.detection.verifier.weights import MISSING, MOTION_DECIDES
from fightcam.errors import NetworkError, VideoError
from fightcam.frames import Frame
from fightcam.ownership import refuse_foreign
from fightcam.sources.file import expand_folders
from fightcam.video.overlay import draw_overlay
from fightcam.video.writer import VideoWriter

Result = tuple[Path, Findings | VideoError]


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@config_option
@camera_option
@model_option
@verifier_option
@click.option("--threshold", type=click.FloatRange(0, 1, min_open=True), help="By default, the model's.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per file.")
@click.option(
    "--annotate",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the one video, with the overlay, as this MP4.",
)
@click.option("--jobs", type=click.IntRange(1, 256), help="Files scanned at once. By default, one per core.")
def command(
    paths: tuple[Path, ...],
    config: Path | None,
    camera: str | None,
    model: Path | None,
    verifier: Choice | None,
    threshold: float | None,
    as_json: bool,
    annotate: Path | None,
    jobs: int | None,
) -> None:
    """Find fights in video files, and in folders of them at any depth."""
    cv2.setNumThreads(1)
    settings = ScanSettings.load(config, camera, model, verifier, threshold)
    files = expand_folders(paths)
    if annotate:
        refuse_foreign(annotate)
    if annotate and len(files) > 1:
        raise click.UsageError("--annotate takes one video")
    if annotate and annotate.exists() and files[0].exists() and annotate.samefile(files[0]):
        raise click.UsageError("--annotate would overwrite the video that it reads")
    try:
        networks = settings.networks()
        used = networks.size.name if networks else "off"
    except NetworkError as error:
        click.echo(f"warning: {error}", err=True)
        networks, used = None, "missing"

    def detector() -> Detector:
        return settings.detector(networks.line() if networks else None)

    if annotate:
        results: Iterable[Result] = [_annotate(files[0], detector(), settings, annotate)]
    else:
        results = _scan_all(files, detector, settings, jobs)

    failed = False
    for path, result in results:
        if isinstance(result, VideoError):
            failed = True
            click.echo(click.format_filename(f"error: {result}"), err=True)
        elif warning := _warning(result, used):
            click.echo(click.format_filename(f"warning: {path}: {warning}"), err=True)
        if as_json:
            click.echo(json.dumps({"file": str(path)} | _as_json(result, used)))
        elif isinstance(result, Findings):
            click.echo(f"{click.format_filename(path)}: {_as_text(result, used)}")
    sys.exit(1 if failed else 0)


def _scan_all(
    files: list[Path], detector: Callable[[], Detector], settings: ScanSettings, jobs: int | None
) -> Iterator[Result]:
    """In order. Threads are enough, as decoding, the kernels and LiteRT all release the GIL."""
    own, stop = threading.local(), threading.Event()

    def scan_one(path: Path) -> Result:
        if not hasattr(own, "detector"):
            own.detector = detector()
        try:
            frames = takewhile(lambda _: not stop.is_set(), settings.frames(path))
            return path, scan(frames, own.detector, settings.rules)
        except VideoError as error:
            return path, error.with_traceback(None)

    with ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
        try:
            yield from pool.map(scan_one, files)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _annotate(path: Path, detector: Detector, settings: ScanSettings, output: Path) -> Result:
    latest: Assessment | None = None

    def draw(frame: Frame, assessment: Assessment | None, alerting: bool) -> None:
        nonlocal latest
        latest = assessment or latest
        masks, threshold = settings.config.privacy.masks, settings.rules.threshold
        picture = draw_overlay(frame.bgr(), detector.heat(), latest, threshold, alerting, masks)
        writer.write(picture, frame.time_s)

    try:
        with VideoWriter(output) as writer:
            return path, scan(settings.frames(path), detector, settings.rules, draw)
    except VideoError as error:
        return path, error


def _warning(findings: Findings, verifier: str) -> str:
    missing = f"{MISSING} {MOTION_DECIDES}" if verifier == "missing" else None
    return ". ".join(filter(None, [findings.warning, missing]))


def _as_json(result: Findings | VideoError, verifier: str) -> dict[str, Any]:
    if isinstance(result, VideoError):
        return {"error": str(result)}
    events = [_event_as_json(episode) for episode in result.episodes]
    line = {"duration_s": round(result.duration_s, 2), "score": round(result.score, 4), "events": events}
    warning = _warning(result, verifier)
    return line | {"verifier": verifier} | ({"warning": warning} if warning else {})


def _event_as_json(episode: Episode) -> dict[str, Any]:
    times = {name: round(getattr(episode, name), 2) for name in ("start_s", "alert_s", "end_s")}
    box = [round(value, 3) for value in episode.box or (0, 0, 1, 1)]
    return (
        times
        | {"score": round(episode.score, 4), "box": box}
        | ({"zone": episode.zone} if episode.zone else {})
    )


def _as_text(findings: Findings, verifier: str) -> str:
    count = len(findings.episodes)
    verdict = {0: "no fight", 1: "1 fight"}.get(count, f"{count} fights")
    lines = [f"{verdict} in {findings.duration_s:.1f} s, highest score {findings.score:.2f}"]
    if verifier == "missing":
        lines[0] += " (by motion alone: the video network is missing)"
    lines += [
        f"  {episode.start_s:.1f} s to {episode.end_s:.1f} s, alert at {episode.alert_s:.1f} s, "
        f"score {episode.score:.2f}" + (f", in {episode.zone}" if episode.zone else "")
        for episode in findings.episodes
    ]
    return "\n".join(lines)
