"""What a scan says of one file: as objects, as a JSON line, as CSV rows and in words."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from fightcam.detection.episodes import Episode
from fightcam.frames import WHOLE, Box
from fightcam.learning.peaks import Peak

CSV_COLUMNS = (
    "file",
    "kind",
    "start_s",
    "alert_s",
    "end_s",
    "score",
    "zone",
    "duration_s",
    "message",
    "time",
    "sha256",
    "version",
)

_NEAR_MISSES_IN_WORDS = 3


@dataclass(frozen=True, slots=True)
class Fight:
    start_s: float
    alert_s: float
    end_s: float | None
    """When the fight ended. It is None only in a `FightDetector`, while the fight goes on."""

    score: float
    box: Box
    zone: str | None = None

    @classmethod
    def of(cls, episode: Episode) -> "Fight":
        end_s = None if episode.end_s is None else round(episode.end_s, 2)
        times = (round(episode.start_s, 2), round(episode.alert_s, 2), end_s)
        return cls(*times, round(episode.score, 4), _rounded(episode.box), episode.zone)


@dataclass(frozen=True, slots=True)
class NearMiss:
    """A high score that raised no alert."""

    time_s: float
    score: float
    box: Box
    zone: str | None = None

    @classmethod
    def of(cls, peak: Peak) -> "NearMiss":
        return cls(round(peak.seen_s, 2), round(peak.score, 4), _rounded(peak.box), peak.zone)


@dataclass(frozen=True, slots=True)
class ScanResult:
    file: str
    duration_s: float
    score: float
    events: list[Fight]
    near_misses: list[NearMiss]
    """Highest first."""

    verifier: str
    warning: str | None = None
    error: str | None = None
    """Why the file could not be read to its end. The other fields are about the part before."""

    time: str | None = None
    """The time that the file's name or tags state, in ISO 8601."""

    sha256: str | None = None
    version: str | None = None
    """The release of fightcam that scanned it."""

    def time_at(self, time_s: float) -> str:
        """The clock time so far into the file; empty if it states none."""
        time = self.time and datetime.fromisoformat(self.time) + timedelta(seconds=time_s)
        return time.isoformat(" ", "seconds") if time else ""

    def as_json(self) -> dict[str, Any]:
        if self.error and not self.duration_s:
            return {"file": self.file, "error": self.error}
        return asdict(self, dict_factory=lambda items: {key: one for key, one in items if one is not None})

    def as_rows(self) -> Iterator[tuple[object, ...]]:
        """Rows of CSV_COLUMNS: one for the file, and then its fights and near misses."""
        message = ". ".join(filter(None, (self.error, self.warning)))
        kind, origin = "error" if self.error else "file", (self.time_at(0), self.sha256, self.version)
        yield self.file, kind, "", "", "", self.score, "", self.duration_s, message, *origin
        for fight in self.events:
            times_s, time = (fight.start_s, fight.alert_s, fight.end_s), self.time_at(fight.start_s)
            yield self.file, "fight", *times_s, fight.score, fight.zone, "", "", time, "", ""
        for miss in self.near_misses:
            time = self.time_at(miss.time_s)
            yield self.file, "near_miss", miss.time_s, "", "", miss.score, miss.zone, "", "", time, "", ""

    def in_words(self) -> str:
        verdict = counted(len(self.events), "fight") if self.events else "no fight"
        if self.near_misses:
            verdict += f"{' and' if self.events else ', but'} {counted(len(self.near_misses), 'near miss')}"
        lines = [f"{verdict} in {self.duration_s:.1f} s, highest score {self.score:.2f}"]
        if self.verifier == "missing":
            lines[0] += " (by motion alone: the video network is missing)"
        lines += [
            f"  {fight.start_s:.1f} s to {fight.end_s:.1f} s, alert at {fight.alert_s:.1f} s, "
            f"score {fight.score:.2f}" + (f", in {fight.zone}" if fight.zone else "")
            for fight in self.events
        ]
        shown = self.near_misses[:_NEAR_MISSES_IN_WORDS]
        return "\n".join(
            lines + [f"  near miss at {miss.time_s:.1f} s, score {miss.score:.2f}" for miss in shown]
        )


def totals(results: Sequence[ScanResult]) -> str:
    minutes = sum(result.duration_s for result in results) / 60
    fights = [len(result.events) for result in results if result.events]
    parts = (
        f"{counted(len(results), 'file')}, {minutes:.1f} min",
        f"{counted(sum(fights), 'fight')} in {counted(len(fights), 'file')}",
        counted(sum(len(result.near_misses) for result in results), "near miss"),
        counted(sum(bool(result.warning) for result in results), "warning"),
        counted(sum(bool(result.error) for result in results), "error"),
    )
    return "; ".join(parts)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def _rounded(box: Box | None) -> Box:
    return Box(*(round(value, 3) for value in box or WHOLE))
