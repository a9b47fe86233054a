"""Gathers from recordings what a running camera gathers by itself: peaks, and busy time."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import EpisodeRules
from fightcam.learning.activity import DAY_S, Activity, BusyTimer
from fightcam.learning.peaks import Label, Peak, PeakFinder, SitePeak, strongest_peak


class Footage:
    def __init__(self, rules: EpisodeRules) -> None:
        self.peaks: list[SitePeak] = []
        """Their times count from the start of their recording, whose name they have."""

        self.scored_s = 0.0
        self.analysed = 0
        self._rules = rules
        self._busy_s: dict[int, float] = defaultdict(float)

    @property
    def activity(self) -> Activity:
        """The recordings' busy time, as if they were played one after another. None of it is too old."""
        return Activity(self._busy_s, kept_days=int(self.scored_s // DAY_S) + 1)

    def watch(self, name: str, assessments: Iterable[Assessment], label: Label | None = None) -> None:
        """Adds a recording in which no fight is known. If reading it fails, what was found so far is kept."""
        finder, busy = PeakFinder(), BusyTimer()
        last_s = None
        try:
            for one in assessments:
                busy_s = busy.push(one)
                if one.ready and one.in_footage and last_s is not None:
                    self.scored_s, self.analysed = self.scored_s + one.time_s - last_s, self.analysed + 1
                    self._busy_s[int(self.scored_s // DAY_S)] += busy_s
                last_s = one.time_s
                self._add(name, finder.push(one, self._rules), label)
        finally:
            self._add(name, finder.close(), label)

    def watch_fight(self, name: str, assessments: Iterable[Assessment]) -> None:
        """Adds the highest peak of a fight's clip, if anything in it gets a look."""
        self._add(name, strongest_peak(assessments, self._rules), "fight")

    def _add(self, name: str, peak: Peak | None, label: Label | None) -> None:
        if peak:
            found = SitePeak(peak.seen_s, peak.score, peak.looks, peak.box, label=label, name=name)
            self.peaks.append(replace(found, number=len(self.peaks)))
