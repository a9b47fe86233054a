import json
import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import click

from fightcam.cli.detecting import camera_option, config_option, fps_option, model_option, verifier_option
from fightcam.clock import Clock
from fightcam.config.sections.detection import VerifierChoice
from fightcam.detection.assessment import MIN_USABLE_HZ, Assessment
from fightcam.detection.calibration import ENOUGH_ALARMS
from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.verifier.client import VerifierClient
from fightcam.detection.verifier.embedder import Embedder
from fightcam.detection.verifier.head import read_head
from fightcam.errors import DataError, NetworkError, VideoError
from fightcam.frames import Box, Frame
from fightcam.health import Health
from fightcam.learning.peaks import LOWEST_PEAK, Peak, PeakFinder
from fightcam.learning.proposal import Proposal, corners_of, propose
from fightcam.learning.references import read_references
from fightcam.progress import with_progress
from fightcam.search.settings import ScanSettings
from fightcam.service.verifier import Verifier
from fightcam.sources.folders import expand_folders
from fightcam.sources.live import open_source

log = logging.getLogger(__name__)


class _Found(NamedTuple):
    file: str
    time_s: float
    score: float
    box: Box | None
    label: str | None = None


@dataclass(slots=True)
class _Footage:
    rules: EpisodeRules
    peaks: list[_Found] = field(default_factory=list)
    scored_s: float = 0.0
    analysed: int = 0
    skipped: list[str] = field(default_factory=list)

    def watch(self, name: str, assessments: Iterable[Assessment]) -> None:
        """Collects the peaks of one video or camera. After a fault, those found so far are kept."""
        finder, last_s = PeakFinder(), None
        try:
            for one in assessments:
                if one.ready and one.in_footage and last_s is not None:
                    self.scored_s, self.analysed = self.scored_s + one.time_s - last_s, self.analysed + 1
                last_s = one.time_s
                self._note(name, finder.push(one, self.rules))
        except VideoError as error:
            self.skipped.append(str(error))
            click.echo(click.format_filename(f"error: {error}"), err=True)
        self._note(name, finder.close())

    def _note(self, name: str, peak: Peak | None) -> None:
        if peak:
            self.peaks.append(_Found(name, peak.seen_s, peak.score, peak.box))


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
    help="How long to watch the camera.",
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

    Watching the camera needs it free, so stop the service first. Ctrl-C ends the watch early.
    """
    if not (paths or config):
        raise click.UsageError("give videos, or --config to watch the camera")
    settings = ScanSettings.load(config, camera, model, verifier, fps=fps)
    footage, present = _Footage(settings.rules), settings.rules.threshold
    is_verified = _read_files(footage, settings, paths) if paths else _watch(footage, settings, minutes)
    if not (hours := footage.scored_s / 3600):
        raise DataError("the footage is too short to tell: none of it could be scored")
    if footage.analysed < 0.97 * MIN_USABLE_HZ * footage.scored_s:
        log.warning("under %g new pictures a second: fights are missed at any threshold", MIN_USABLE_HZ)
    references = read_references(settings.model, read_head(settings.model) if is_verified else None)
    lowest = min(LOWEST_PEAK, present)
    proposal = propose(
        footage.peaks, hours / 168, 7 * per_day, present, settings.model.threshold, references, lowest
    )
    before, after = proposal.trade(present), proposal.trade(proposal.threshold)
    result = {
        "threshold": proposal.threshold,
        "too_short": proposal.too_short,
        "hours": round(hours, 4),
        "needed_hours": ENOUGH_ALARMS * 24 / per_day,
        "alarms": after.alarms,
        "present_threshold": present,
        "present_alarms": before.alarms,
        "reference_fights": {"total": references.total, "before": before.caught, "after": after.caught},
        "found": [
            {
                "file": one.file,
                "time_s": round(one.time_s, 1),
                "score": round(one.score, 4),
                "outlier": one in proposal.outliers,
            }
            for one in footage.peaks
            if one.score >= min(present, proposal.threshold) or one in proposal.outliers
        ],
        "ignore": proposal.ignore and corners_of(proposal.ignore),
        "skipped": footage.skipped,
    }
    click.echo(json.dumps(result) if as_json else "\n".join(_in_words(result, proposal, per_day)))
    sys.exit(1 if footage.skipped else 0)


def _in_words(result: dict[str, Any], proposal: Proposal[_Found], per_day: float) -> Iterator[str]:
    present, references = result["present_threshold"], result["reference_fights"]
    minutes, alarms = result["hours"] * 60, result["present_alarms"]
    yield f"Scored {minutes:.1f} minutes. Alarms at the present threshold, {present}: {alarms}."
    for one in result["found"]:
        note = "  (it may be a fight, so it does not set the threshold: look at it)" * one["outlier"]
        yield click.format_filename(f"  {one['file']} at {one['time_s']} s, score {one['score']:.3f}{note}")
    if proposal.remaining:
        yield f"Alarms that no threshold removes without losing too many fights: {len(proposal.remaining)}."
        yield "If they are false, let the camera learn from your marks, or use fightcam train --adapt."
    if result["ignore"]:
        yield f"They cluster. Try this in detection.ignore: {result['ignore']}"
    if references["total"]:
        yield "Reference fights caught, of {total}: {before} at present, {after} as proposed.".format(
            **references
        )
    if proposal.too_short:
        hours = result["needed_hours"]
        yield f"That is too short to tell: showing {per_day:g} a day takes {hours:.3g} hours of footage."
        yield f"Until you have them, use this (alarms in this footage: {result['alarms']}):"
    else:
        yield f"For {per_day:g} a day, this is proposed (alarms in this footage: {result['alarms']}):"
    yield f"\ndetection:\n  threshold: {proposal.threshold}"


def _read_files(footage: _Footage, settings: ScanSettings, paths: Iterable[Path]) -> bool:
    """Collects the peaks of files. Like `_watch`, it returns whether the verifier took part."""
    networks = settings.networks()
    detector = settings.detector(networks.client() if networks else None)
    for file in with_progress(expand_folders(paths), "Watching"):
        footage.watch(str(file), detector.assess(settings.frames(file)))
    return networks is not None


def _watch(footage: _Footage, settings: ScanSettings, minutes: float) -> bool:
    source = open_source(settings.config.camera)
    with (
        _live_client(None if source.simulated else settings.embedder) as client,
        closing(source.frames()) as frames,
    ):
        log.info("watching for %g minutes", minutes)
        footage.watch(
            source.name, filter(None, map(settings.detector(client).push, _until(frames, 60 * minutes)))
        )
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
