"""`scan --report`: a folder with a page that works offline, and masked thumbnails and cuts."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple

import click
from jinja2 import Environment, PackageLoader

from fightcam.errors import VideoError
from fightcam.files import write_atomically
from fightcam.frames import Frame
from fightcam.overwriting import SIGNATURE, refuse_overwriting
from fightcam.search.results import ScanResult
from fightcam.search.scanner import ScanWithCurve
from fightcam.search.settings import ScanSettings
from fightcam.sources.file import GUESSED_FPS
from fightcam.video.pictures import masked_picture, to_jpeg
from fightcam.video.writer import VideoWriter

_BEFORE_S, _AFTER_S, _MAX_CUT_S = 2.0, 2.0, 15.0
_NEAR_MISSES = 3  # of each file
_CUT_SIDE, _THUMBNAIL_SIDE = 640, 320
_MEDIA_NAME = re.compile(r"fightcam-[0-9a-f]{16}(-\d+)?\.(jpg|mp4)")


class _Moment(NamedTuple):
    file: str
    name: str
    is_fight: bool
    score: float
    zone: str | None
    start_s: float
    end_s: float


class Report:
    def __init__(self, folder: Path, settings: ScanSettings) -> None:
        self._page, self._media = folder / "index.html", folder / "media"
        self._settings = replace(settings, fps=settings.fps or GUESSED_FPS)
        refuse_overwriting(self._page)
        self._media.mkdir(parents=True, exist_ok=True)

    def thumbnail(self, file: Path) -> Path:
        """A video's own thumbnail. It is deleted before its other pictures are written, and written last."""
        return self._media / f"{_name(str(file))}.jpg"

    def write_media(self, result: ScanResult) -> None:
        """Writes a file's cuts and thumbnails, reading it again."""
        self.thumbnail(Path(result.file)).unlink(missing_ok=True)
        for moment, suffix in product(_moments(result), (".jpg", ".mp4")):  # an earlier run's may lack a mask
            (self._media / f"{moment.name}{suffix}").unlink(missing_ok=True)
        waiting, masks = (
            sorted(_moments(result), key=lambda one: one.start_s),
            self._settings.config.privacy.masks,
        )
        cutting: dict[_Moment, tuple[VideoWriter, ExitStack]] = {}
        unpictured, thumbnail = set(waiting), b""
        spans_s = [(one.start_s - _BEFORE_S, one.end_s + _AFTER_S) for one in waiting]

        def is_outside_cuts(before: Frame, frame: Frame) -> bool:
            return not any(from_s <= frame.time_s and before.time_s <= to_s for from_s, to_s in spans_s)

        with ExitStack() as all_cuts, suppress(VideoError):  # the result tells of the fault
            for frame in self._settings.frames(Path(result.file), is_outside_cuts):
                now_s = frame.time_s
                while waiting and now_s >= waiting[0].start_s - _BEFORE_S:
                    moment, cut = waiting.pop(0), all_cuts.enter_context(ExitStack())
                    cutting[moment] = cut.enter_context(VideoWriter(self._media / f"{moment.name}.mp4")), cut
                if cutting or not thumbnail:
                    picture = masked_picture(frame, masks, _CUT_SIDE)
                    thumbnail = thumbnail or to_jpeg(masked_picture(frame, masks, _THUMBNAIL_SIDE))
                for moment, (writer, cut) in list(cutting.items()):
                    if moment in unpictured and now_s >= moment.start_s:
                        unpictured.remove(moment)
                        write_atomically(self._media / f"{moment.name}.jpg", to_jpeg(picture))
                    if now_s > min(moment.end_s + _AFTER_S, moment.start_s + _MAX_CUT_S):
                        cut.close()
                        del cutting[moment]
                    else:
                        writer.write(picture, now_s)
                if not (waiting or cutting):
                    break
        if thumbnail:
            write_atomically(self.thumbnail(Path(result.file)), thumbnail)

    def write_page(self, scanned: Sequence[ScanWithCurve], summary: str) -> Path:
        """Writes index.html. What an earlier report left is deleted, as it may lack a mask."""
        results = [one.result for one in scanned]
        moments = sorted(
            (one for result in results for one in _moments(result)),
            key=lambda one: (not one.is_fight, -one.score),
        )
        used = {one.name for one in moments} | {_name(result.file) for result in results}
        for path in self._media.iterdir():
            if _MEDIA_NAME.fullmatch(path.name) and path.stem not in used:
                path.unlink()
        templates = Environment(
            loader=PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        templates.filters |= {"clock": _clock, "text": click.format_filename, "name": _name}
        page = templates.get_template("report.html").render(
            files=sorted(scanned, key=lambda one: (-len(one.result.events), -one.result.score)),
            moments=moments,
            totals=summary,
            version=version("fightcam"),
            results={result.file: result for result in results},
            threshold=self._settings.rules.threshold,
            media={path.name for path in self._media.iterdir()},
            signature=SIGNATURE,
        )
        write_atomically(self._page, page.encode())
        return self._page


def _name(file: str) -> str:
    return f"fightcam-{hashlib.sha256(os.fsencode(file)).hexdigest()[:16]}"


def _moments(result: ScanResult) -> list[_Moment]:
    found = [(True, one.score, one.zone, one.start_s, one.end_s or one.alert_s) for one in result.events]
    found += [
        (False, one.score, one.zone, max(one.time_s - 0.5, 0), one.time_s)
        for one in result.near_misses[:_NEAR_MISSES]
    ]
    return [_Moment(result.file, f"{_name(result.file)}-{index}", *one) for index, one in enumerate(found)]


def _clock(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
