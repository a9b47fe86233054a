"""Collects a camera's score peaks and how it spends its time, and hands them to the store once an hour."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from fightcam.config.schema import Config
from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import EpisodeRules
from fightcam.evidence.peak_store import MOST_PICTURES, PeakStore, Picture, Spell, StoredPeak
from fightcam.evidence.store import EventStore
from fightcam.learning.peaks import Peak, PeakFinder
from fightcam.outputs.output import Device
from fightcam.video.pictures import contact_picture

_WRITE_EVERY_S = 3600.0
_MOST_HELD = 100
_LONGEST_STEP_S = 5.0


class PeakLog:
    """For the loop's thread."""

    def __init__(self, config: Config, device: Device, mode: Callable[[], str]) -> None:
        self.config = config
        self._device, self._ask_mode, self._mode = device, mode, mode()
        self._finder = PeakFinder()
        self._held: list[tuple[StoredPeak, Picture | None]] = []
        self._spent: dict[str, float] = defaultdict(float)
        self._counted_at = self._written_at = self._device.clock.monotonic()
        self._now_s = 0.0

    def push(self, assessment: Assessment, rules: EpisodeRules, alerting: bool) -> None:
        self._now_s = assessment.time_s
        if peak := self._finder.push(assessment, rules, alerting):
            self._hold(peak)

    def close_peak(self, event_id: str | None = None) -> None:
        """The peak of an event is stored with it, at once."""
        if (peak := self._finder.close()) and event_id:
            self._held.append((replace(self._stored(peak), event_id=event_id), None))
            self.write()
        elif peak:
            self._hold(peak)

    def count(self, state: str) -> None:
        """`state` is a field of Spell."""
        now = self._device.clock.monotonic()
        self._spent[state] += min(now - self._counted_at, _LONGEST_STEP_S)
        self._counted_at = now
        if now - self._written_at >= _WRITE_EVERY_S or self._ask_mode() != self._mode:
            self.write()

    def write(self) -> None:
        self._store(self._held, Spell(**self._spent))
        self._held, self._spent = [], defaultdict(float)
        self._written_at, self._mode = self._device.clock.monotonic(), self._ask_mode()

    def _stored(self, peak: Peak) -> StoredPeak:
        time_s = self._device.clock.now().timestamp() - (self._now_s - peak.seen_s)
        return StoredPeak(time_s, peak.score, peak.looks, peak.box)

    def _hold(self, peak: Peak) -> None:
        held, picture = self._held, None
        is_strong = len(held) < MOST_PICTURES or peak.score > held[MOST_PICTURES - 1][0].score
        if self.config.evidence.enabled and peak.best and peak.best.frames and is_strong:
            jpeg = contact_picture(peak.best.frames, self.config.privacy.masks)
            picture = Picture(jpeg, self.config.camera.rotation)
        held.append((self._stored(peak), picture))
        held.sort(key=lambda one: -one[0].score)
        held[MOST_PICTURES:] = [(one, None) for one, _ in held[MOST_PICTURES:_MOST_HELD]]

    def _store(self, peaks: list[tuple[StoredPeak, Picture | None]], spell: Spell) -> None:
        name, mode, picture_days = self.config.name, self._mode, self.config.evidence.max_age_days

        def add(store: EventStore) -> None:
            PeakStore(store, name).prune(picture_days)
            PeakStore(store, name).add(mode, peaks, spell)

        self._device.journal.update(add)
