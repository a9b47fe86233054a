"""Collects a camera's score peaks and how it spends its time, and hands them to the store once an hour."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from fightcam.config.schema import Config
from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import EpisodeRules
from fightcam.evidence.peak_store import MAX_PICTURES, PeakStore, Thumbnail, Uptime
from fightcam.evidence.store import EventStore
from fightcam.learning.activity import BusyTimer
from fightcam.learning.peaks import Peak, PeakFinder, SitePeak
from fightcam.outputs.output import Device
from fightcam.video.pictures import contact_picture

_WRITE_EVERY_S = 3600.0
_MAX_HELD = 100
_MAX_STEP_S = 5.0


class PeakLog:
    """One camera's peaks and uptime that are not stored yet. For the loop's thread."""

    def __init__(self, config: Config, device: Device, scorer_id: Callable[[], str]) -> None:
        self.config = config
        self._device, self._ask_scorer_id, self._scorer_id = device, scorer_id, scorer_id()
        self._finder, self._busy = PeakFinder(), BusyTimer()
        self._busy_s, self._state = 0.0, "blind_s"
        self._held: list[tuple[SitePeak, Thumbnail | None]] = []
        self._spent: dict[str, float] = defaultdict(float)
        self._counted_at = self._written_at = self._device.clock.monotonic()
        self._now_s = 0.0

    def push(self, assessment: Assessment, rules: EpisodeRules, alerting: bool) -> None:
        self._now_s = assessment.time_s
        self._busy_s += self._busy.push(assessment) * (self._state == "watched_s")
        if peak := self._finder.push(assessment, rules, alerting):
            self._hold(peak)

    def close_peak(self, event_id: str | None = None) -> None:
        """Ends the present peak. If it belongs to an event, it is stored at once."""
        if (peak := self._finder.close()) and event_id:
            self._held.append((replace(self._stored(peak), event_id=event_id), None))
            self.write()
        elif peak:
            self._hold(peak)

    def count(self, state: str) -> None:
        """Adds the time since the last call to `state`, a field of Uptime."""
        now = self._device.clock.monotonic()
        self._spent[state] += min(now - self._counted_at, _MAX_STEP_S)
        self._counted_at, self._state = now, state
        if now - self._written_at >= _WRITE_EVERY_S or self._ask_scorer_id() != self._scorer_id:
            self.write()

    def write(self) -> None:
        self._store(self._held, Uptime(**self._spent), self._busy_s)
        self._held, self._spent, self._busy_s = [], defaultdict(float), 0.0
        self._written_at, self._scorer_id = self._device.clock.monotonic(), self._ask_scorer_id()

    def _stored(self, peak: Peak) -> SitePeak:
        time_s = self._device.clock.now().timestamp() - (self._now_s - peak.seen_s)
        return SitePeak(time_s, peak.score, peak.looks, peak.box)

    def _hold(self, peak: Peak) -> None:
        held, picture = self._held, None
        is_strong = len(held) < MAX_PICTURES or peak.score > held[MAX_PICTURES - 1][0].score
        if self.config.evidence.enabled and peak.best and peak.best.frames and is_strong:
            jpeg = contact_picture(peak.best.frames, self.config.privacy.masks)
            picture = Thumbnail(jpeg, self.config.camera.rotation)
        held.append((self._stored(peak), picture))
        held.sort(key=lambda one: -one[0].score)
        held[MAX_PICTURES:] = [(one, None) for one, _ in held[MAX_PICTURES:_MAX_HELD]]

    def _store(self, peaks: list[tuple[SitePeak, Thumbnail | None]], uptime: Uptime, busy_s: float) -> None:
        name, scorer_id, picture_days = self.config.name, self._scorer_id, self.config.evidence.max_age_days

        def add(store: EventStore) -> None:
            PeakStore(store, name).prune(picture_days)
            PeakStore(store, name).add(scorer_id, peaks, uptime, busy_s)

        self._device.journal.update(add)
