import json
import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import click

from fightcam.cli.detecting import ScanSettings, camera_option, config_option, model_option, verifier_option
from fightcam.detection.assessment import MIN_USABLE_HZ
from fightcam.detection.calibration import (
    HIGHEST_THRESHOLD,
    Trace,
    count_alarms,
    raised_until,
    threshold_for_budget,
)
from fightcam.detection.verifier.lines import Line
from fightcam.detection.verifier.sizes import Choice
from fightcam.detection.verifier.weights import fetch
from fightcam.errors import DataError, NetworkError, VideoError
from fightcam.frames import Frame
from fightcam.health import Health
from fightcam.progress import with_progress
from fightcam.service.verifier import Verifier
from fightcam.sources.file import expand_folders
from fightcam.sources.live import open_source

log = logging.getLogger(__name__)

_ENOUGH_ALARMS = 3
"""No alarm in a time that the budget allows three for shows, with 95% confidence, that the budget is met."""


@click.command()
@click.argument("paths", metavar="[VIDEO]...", nargs=-1, type=click.Path(path_type=Path))
@config_option
@camera_option
@model_option
@verifier_option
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
    help="How long to watch the camera.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    paths: tuple[Path, ...],
    config: Path | None,
    camera: str | None,
    model: Path | None,
    verifier: Choice | None,
    per_day: float,
    minutes: float,
    as_json: bool,
) -> None:
    """Propose a threshold from footage without fights: videos, folders of them, or the camera in --config.

    Watching the camera needs it free, so stop the service first. Ctrl-C ends the watch early.
    """
    if not (paths or config):
        raise click.UsageError("give videos, or --config to watch the camera")
    settings = ScanSettings.load(config, camera, model, verifier)
    rules = settings.rules
    if paths:
        files, networks = expand_folders(paths), settings.networks()
        detector = settings.detector(networks.line() if networks else None)
        traces = [
            Trace.of(detector.assess(settings.frames(file))) for file in with_progress(files, "Watching")
        ]
    else:
        traces = [_watch(settings, minutes)]
    hours = sum(trace.scored_s for trace in traces) / 3600
    if not hours:
        raise DataError("the footage is too short to tell: none of it could be scored")
    if sum(len(trace.scores) for trace in traces) < 0.97 * MIN_USABLE_HZ * hours * 3600:
        log.warning("under %g new pictures a second: fights are missed at any threshold", MIN_USABLE_HZ)

    needed_hours = _ENOUGH_ALARMS * 24 / per_day
    enough = hours >= needed_hours
    # Short footage can show that the threshold must rise, but never that it may fall.
    lowest = threshold_for_budget(traces, rules, per_day / 24) if enough else rules.threshold
    proposed = raised_until(traces, replace(rules, threshold=lowest), per_day / 24 * hours)
    threshold, before, after = proposed.threshold, count_alarms(traces, rules), count_alarms(traces, proposed)
    if as_json:
        result = {
            "threshold": threshold,
            "too_short": not enough,
            "hours": round(hours, 4),
            "needed_hours": needed_hours,
        }
        click.echo(
            json.dumps(
                result | {"alarms": after, "present_threshold": rules.threshold, "present_alarms": before}
            )
        )
        return
    click.echo(
        f"Scored {hours * 60:.1f} minutes. Alarms at the present threshold, {rules.threshold}: {before}."
    )
    if enough:
        click.echo(f"For {per_day:g} a day, this is proposed (alarms in this footage: {after}):")
    else:
        click.echo(
            f"That is too short to tell: showing {per_day:g} a day takes {needed_hours:.3g} hours of footage."
        )
        click.echo(f"Until you have them, use at least this (alarms in this footage: {after}):")
    click.echo(f"\ndetection:\n  threshold: {threshold}")
    if threshold >= HIGHEST_THRESHOLD:
        click.echo(
            "\nSo high a threshold catches hardly any fight. Mask what moves, or use fightcam train --adapt."
        )


def _watch(settings: ScanSettings, minutes: float) -> Trace:
    source = open_source(settings.config.camera)
    with (
        _live_line("off" if source.simulated else settings.verifier) as line,
        closing(source.frames()) as frames,
    ):
        log.info("watching for %g minutes", minutes)
        return Trace.of(filter(None, map(settings.detector(line).push, _until(frames, 60 * minutes))))


@contextmanager
def _live_line(choice: Choice) -> Iterator[Line | None]:
    """The camera's own verifier. A threshold found without it would not fit the camera, so it must work."""
    if choice == "off":
        yield None
        return
    fetch()
    with closing(Verifier(Health())) as verifier:
        verifier.configure(choice)
        verifier.start()
        while not verifier.is_settled(after_download=True):
            time.sleep(0.1)
        if verifier.network is None:
            raise NetworkError("the video network cannot be loaded")
        yield verifier.line()


def _until(frames: Iterator[Frame], length_s: float) -> Iterator[Frame]:
    """What was seen before an interruption or a camera fault is kept."""
    first = next(frames)
    try:
        for frame in frames:
            if frame.time_s - first.time_s > length_s:
                return
            yield frame
    except KeyboardInterrupt:
        log.info("stopped early")
    except VideoError as error:
        log.warning("stopped early: %s", error)
