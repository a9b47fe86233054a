"""fightcam scan"""

import csv
import hashlib
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import click
import cv2

from fightcam.cli.detecting import camera_option, config_option, fps_option, model_option, verifier_option
from fightcam.config.sections.detection import VerifierChoice
from fightcam.overwriting import refuse_overwriting
from fightcam.search.progress_file import ProgressFile
from fightcam.search.report import Report
from fightcam.search.results import CSV_COLUMNS, ScanResult, totals
from fightcam.search.scanner import Scanner, ScanWithCurve
from fightcam.search.settings import ScanSettings
from fightcam.sources.folders import skipped_in_words, videos_and_others
from fightcam.spreadsheets import as_cell

log = logging.getLogger(__name__)

_MAX_DECODERS = 4
_MAX_NAME_BYTES = 255


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@config_option
@camera_option
@model_option
@verifier_option
@fps_option
@click.option("--threshold", type=click.FloatRange(0, 1, min_open=True), help="By default, the model's.")
@click.option("--json", "form", flag_value="json", help="Print one JSON line per file.")
@click.option("--csv", "form", flag_value="csv", help="Print a CSV row for each file, fight and near miss.")
@click.option(
    "--report",
    "report_folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write index.html, with thumbnails and short cuts, into this folder.",
)
@click.option(
    "--annotate",
    type=click.Path(path_type=Path),
    help="Write the video with the overlay: as this MP4, or for several videos into this folder.",
)
@click.option("--jobs", type=click.IntRange(1, 256), help="The cores to use. By default, all.")
def command(
    paths: tuple[Path, ...],
    config: Path | None,
    camera: str | None,
    model: Path | None,
    verifier: VerifierChoice | None,
    fps: float | None,
    threshold: float | None,
    form: str | None,
    report_folder: Path | None,
    annotate: Path | None,
    jobs: int | None,
) -> None:
    """Find fights in video files, and in folders of them at any depth.

    After an interruption, the same command goes on with the files that are left.
    """
    cv2.setNumThreads(1)
    settings = ScanSettings.load(config, camera, model, verifier, threshold, fps)
    files, skipped = videos_and_others(paths, without=[report_folder and report_folder / "media", annotate])
    jobs = jobs or len(os.sched_getaffinity(0))
    settings = replace(settings, threads=min(-(-jobs // len(files)), _MAX_DECODERS))
    targets = _annotated_names(paths, files, annotate) if annotate else {}
    report = Report(report_folder, settings) if report_folder else None
    scanner = Scanner(settings)

    def outputs_of(file: Path) -> list[Path | None]:
        return [targets.get(file), report.thumbnail(file) if report else None]

    progress = ProgressFile(scanner, (report_folder, annotate, paths), outputs_of)

    def scan_one(file: Path) -> ScanWithCurve:
        if done := progress.find(file):
            return done
        scanned = scanner.annotate(file, targets[file]) if targets else scanner.scan(file)
        if report and not scanner.stopping.is_set():
            report.write_media(scanned.result)
        if not (scanner.stopping.is_set() or scanned.result.error) and len(files) > 1:
            progress.add(file, scanned)
        return scanned

    if count := sum(progress.find(file) is not None for file in files):
        log.info("going on: %d of %d files are done", count, len(files))
    if form == "csv":
        csv.writer(sys.stdout).writerow(CSV_COLUMNS)
    scanned = []
    for one in _in_order(scan_one, files, jobs, scanner.stopping.set):
        scanned.append(one)
        _print(one.result, form)
    summary = totals([one.result for one in scanned]) + (f"; {skipped_in_words(skipped)}" if skipped else "")
    if len(files) > 1:
        click.echo(click.format_filename(f"Total: {summary}."), err=form is not None)
    if report:
        log.info("report: %s", report.write_page(scanned, summary))
    progress.remove()
    sys.exit(1 if any(one.result.error for one in scanned) else 0)


def _in_order(
    work: Callable[[Path], ScanWithCurve], files: Sequence[Path], jobs: int, stop: Callable[[], None]
) -> Iterator[ScanWithCurve]:
    with ThreadPoolExecutor(jobs) as pool:
        try:
            yield from pool.map(work, files)
        finally:
            stop()
            pool.shutdown(cancel_futures=True)


def _annotated_names(paths: Sequence[Path], files: Sequence[Path], annotate: Path) -> dict[Path, Path]:
    """The output for each video. In a folder each keeps its path, with .mp4 added to any other ending."""
    refuse_overwriting(annotate)
    is_file = not annotate.is_dir() and (
        annotate.suffix or annotate.exists() or not any(map(Path.is_dir, paths))
    )
    if is_file and len(files) == 1:
        targets = {files[0]: annotate}
    elif annotate.suffix.lower() == ".mp4" or annotate.is_file():
        raise click.UsageError("--annotate takes one video, or else a folder to write into")
    else:
        root = os.path.commonpath([(path if path.is_dir() else path.parent).absolute() for path in paths])
        places = {file: annotate / os.path.relpath(file, root) for file in files}
        targets = {file: one if one.suffix == ".mp4" else _with_mp4(one) for file, one in places.items()}
    if len(set(targets.values())) < len(targets):
        raise click.UsageError("--annotate would give two of these videos the same name")
    if {target.resolve() for target in targets.values()} & {file.resolve() for file in files}:
        raise click.UsageError("--annotate would overwrite a video that it reads")
    refuse_overwriting(*targets.values())
    for target in targets.values():
        if target != annotate:
            target.parent.mkdir(parents=True, exist_ok=True)
    return targets


def _with_mp4(path: Path) -> Path:
    """A name that would get too long ends in a hash of itself instead."""
    name = os.fsencode(path.name)
    if len(name) + len(".mp4") > _MAX_NAME_BYTES:
        name = f"{name[:200].decode(errors='ignore')}-{hashlib.sha256(name).hexdigest()[:16]}".encode()
    return path.with_name(f"{os.fsdecode(name)}.mp4")


def _print(result: ScanResult, form: str | None) -> None:
    if result.error:
        click.echo(click.format_filename(f"error: {result.error}"), err=True)
    if result.warning and result.duration_s:
        click.echo(click.format_filename(f"warning: {result.file}: {result.warning}"), err=True)
    if form == "json":
        click.echo(json.dumps(result.as_json()))
    elif form == "csv":
        rows = (
            [click.format_filename(one) if isinstance(one, str) else one for one in row]
            for row in result.as_rows()
        )
        csv.writer(sys.stdout).writerows(map(as_cell, row) for row in rows)
    elif result.duration_s:
        click.echo(click.format_filename(f"{result.file}: {result.in_words()}"))
