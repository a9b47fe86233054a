import json
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import click

from fightcam.cli.detecting import camera_option, config_option, fps_option, model_option, verifier_option
from fightcam.clock import Clock
from fightcam.config.sections.detection import VerifierChoice
from fightcam.detection.assessment import MIN_USABLE_HZ, Assessment
from fightcam.detection.verifier.client import VerifierClient
from fightcam.detection.verifier.embedder import Embedder
from fightcam.errors import DataError, NetworkError, VideoError
from fightcam.frames import Frame
from fightcam.health import Health
from fightcam.learning.footage import Footage
from fightcam.learning.site_model import SiteModel
from fightcam.learning.summary import summary
from fightcam.progress import with_progress
from fightcam.search.settings import ScanSettings
from fightcam.service import control
from fightcam.service.config_file import config_in_force
from fightcam.service.verifier import Verifier
from fightcam.sources.folders import expand_folders
from fightcam.sources.live import open_source

log = logging.getLogger(__name__)

_Watcher = Callable[[str, Iterable[Assessment]], None]


@click.command()
@click.argument("paths", metavar="[VIDEO]...", nargs=-1, type=click.Path(path_type=Path))
@config_option
@camera_option
@model_option
@verifier_option
@fps_option
@click.option(
    "--per-day",
    type=click.FloatRange(0.001, 10_000),
    default=1,
    show_default=True,
    help="The false alarms a day that you will put up with.",
)
@click.option(
    "--minutes",
    type=click.FloatRange(0, 20_160, min_open=True),
    default=60,
    show_default=True,
    help="How long to watch the camera. What a running one has seen already counts.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    paths: tuple[Path, ...],
    config: Path | None,
    camera: str | None,
    model: Path | None,
    verifier: VerifierChoice | None,
    fps: float | None,
    per_day: float,
    minutes: float,
    as_json: bool,
) -> None:
    """Propose a threshold from footage without fights: videos, folders of them, or the camera in --config.

    A running camera answers from all that it has seen. Ctrl-C ends a watch early.
    """
    if not (paths or config):
        raise click.UsageError("give videos, or --config to watch the camera")
    result = None if paths else _ask_camera(config, camera, per_day, minutes, bool(model or verifier))
    if result is None:
        settings = ScanSettings.load(config, camera, model, verifier, fps=fps)
        result = _from_footage(settings, paths, per_day, minutes)
    click.echo(json.dumps(result) if as_json else "\n".join(_in_words(result, per_day)))
    sys.exit(1 if result["skipped"] else 0)


def _ask_camera(
    path: Path | None, camera: str | None, per_day: float, minutes: float, has_own_model: bool
) -> dict[str, Any] | None:
    """The running camera's proposal, once it has watched for `minutes`; None if it does not run."""
    config = config_in_force(path)
    name = config.of_camera(camera).name
    ask = partial(control.ask, config, f"calibrate {name} {7 * per_day}")
    answer = ask()
    if answer and has_own_model:
        raise click.UsageError("the running camera keeps its own model and verifier; give videos, or stop it")
    if answer and (missing := minutes - 60 * answer[name]["hours"]) > 0:
        log.info("the camera is running; watching for %.3g minutes more", missing)
        with suppress(KeyboardInterrupt):
            time.sleep(60 * missing)
        answer = ask() or answer
    return answer[name] | {"skipped": []} if answer else None


def _from_footage(
    settings: ScanSettings, paths: Sequence[Path], per_day: float, minutes: float
) -> dict[str, Any]:
    footage, skipped = Footage(settings.rules), list[str]()

    def watch(name: str, assessments: Iterable[Assessment]) -> None:
        try:
            footage.watch(name, assessments)
        except VideoError as error:
            skipped.append(str(error))
            click.echo(click.format_filename(f"error: {error}"), err=True)

    is_verified = _read_files(watch, settings, paths) if paths else _watch(watch, settings, minutes)
    if not footage.scored_s:
        raise DataError("the footage is too short to tell: none of it could be scored")
    if footage.analysed < 0.97 * MIN_USABLE_HZ * footage.scored_s:
        log.warning("under %g new pictures a second: fights are missed at any threshold", MIN_USABLE_HZ)
    site = SiteModel.of(
        settings.model, is_verified, settings.rules.threshold, footage.peaks, footage.activity
    )
    return summary(site, 7 * per_day, footage.scored_s) | {"skipped": skipped}


def _in_words(result: dict[str, Any], per_day: float) -> Iterator[str]:
    present, threshold = result["present_threshold"], result["threshold"]
    minutes, alarms = result["hours"] * 60, result["present_alarms"]
    yield f"Scored {minutes:.1f} minutes. Alarms at the present threshold, {present}: {alarms}."
    for one in result["found"]:
        note = "  (it may be a fight, so it does not set the threshold: look at it)" * one["outlier"]
        when = f"{one['file']} at {one['time_s']} s" if one["file"] else _local(one["time_s"])
        yield click.format_filename(f"  {when}, score {one['score']:.3f}{note}")
    if result["too_lively"]:
        yield "The view is too lively for this budget: a higher threshold would lose too many fights."
        yield "Ignore the area that the alarms come from, mark them, or use fightcam train --adapt."
    if result["ignore"]:
        yield f"They cluster. Try this in detection.ignore: {result['ignore']}"
    if (references := result["reference_fights"])["total"]:
        yield "Reference fights caught, of {total}: {before} at present, {after} as proposed.".format(
            **references
        )
    if result["too_short"]:
        needed, busy = result["needed_hours"], result["busy_hours"]
        yield f"That is too short to tell: it has {busy:.2g} busy hours, and this budget needs {needed:.3g}."
        yield f"Until you have them, use this (alarms in this footage: {result['alarms']}):"
    else:
        yield "Expect {1:.2g} false alarms a day ({0:.2g} to {2:.2g}).".format(*result["expected_per_day"])
        if threshold < result["floor"]:
            yield f"Under {result['floor']}, a livelier day than any that it has seen may raise many."
        yield f"For {per_day:g} a day, this is proposed (alarms in this footage: {result['alarms']}):"
    yield f"\ndetection:\n  threshold: {threshold}"


def _local(time_s: float) -> str:
    return datetime.fromtimestamp(time_s).astimezone().isoformat(" ", "seconds")


def _read_files(watch: _Watcher, settings: ScanSettings, paths: Iterable[Path]) -> bool:
    """Collects the peaks of files. Like `_watch`, it returns whether the verifier took part."""
    networks = settings.networks()
    detector = settings.detector(networks.client() if networks else None)
    for file in with_progress(expand_folders(paths), "Watching"):
        watch(str(file), detector.assess(settings.frames(file)))
    return networks is not None


def _watch(watch: _Watcher, settings: ScanSettings, minutes: float) -> bool:
    source = open_source(settings.config.camera, settings.config.storage.path)
    with (
        _live_client(None if source.simulated else settings.embedder) as client,
        closing(source.frames()) as frames,
    ):
        log.info("watching for %g minutes", minutes)
        watch(source.name, filter(None, map(settings.detector(client).push, _until(frames, 60 * minutes))))
        return client is not None


@contextmanager
def _live_client(embedder: Embedder | None) -> Iterator[VerifierClient | None]:
    """A client of a live verifier. Without it a threshold would not fit the camera, so a failure raises."""
    if embedder is None:
        yield None
        return
    embedder.fetch()
    with closing(Verifier(Health(), Clock())) as verifier:
        verifier.configure([embedder])
        verifier.start()
        while not verifier.is_settled(after_download=True):
            time.sleep(0.1)
        if not verifier.is_serving:
            raise NetworkError("the video network cannot be loaded")
        yield verifier.client()


def _until(frames: Iterator[Frame], length_s: float) -> Iterator[Frame]:
    """The frames of the first `length_s`, with times from 0. An interruption or a fault ends them early."""
    first = next(frames)
    try:
        for frame in frames:
            if frame.time_s - first.time_s > length_s:
                return
            yield replace(frame, time_s=frame.time_s - first.time_s)
    except KeyboardInterrupt:
        log.info("stopped early")
    except VideoError as error:
        log.warning("stopped early: %s", error)
