"""The fights in one finished piece of footage."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from fightcam.detection.assessment import MIN_USABLE_HZ, Assessment
from fightcam.detection.detector import Detector
from fightcam.detection.episodes import Episode, EpisodeRules, Episodes
from fightcam.frames import Frame

Viewer = Callable[[Frame, Assessment | None, bool], None]
"""Is shown each frame, its assessment if it was analysed, and whether an alert is on."""


@dataclass(slots=True)
class Findings:
    episodes: list[Episode]
    duration_s: float = 0.0
    score: float = 0.0
    analysed: int = 0

    @property
    def warning(self) -> str | None:
        if self.score == 0:
            return "too short or too broken up to be scored"
        rate_hz = self.analysed / self.duration_s
        if rate_hz < 0.97 * MIN_USABLE_HZ:
            return f"only {rate_hz:.1f} new pictures a second; fights are missed below {MIN_USABLE_HZ}"
        return None


def scan(
    frames: Iterable[Frame], detector: Detector, rules: EpisodeRules, viewer: Viewer | None = None
) -> Findings:
    findings, episodes = Findings([]), Episodes(rules)

    def follow(assessment: Assessment) -> Episode | None:
        findings.analysed += assessment.in_footage
        findings.score = max(findings.score, assessment.score)
        return episodes.push(assessment)

    def changes() -> Iterator[Episode | None]:
        last_s = 0.0
        for frame in frames:
            findings.duration_s, last_s = 2 * frame.time_s - last_s, frame.time_s  # the last frame lasts too
            if assessment := detector.push(frame):
                yield follow(assessment)
            if viewer:
                viewer(frame, assessment, episodes.current is not None)
        yield from map(follow, detector.finish())
        yield episodes.close()

    detector.reset()
    for episode in changes():
        if episode and episode.end_s is not None:  # the last look may be answered after the footage is over
            alert_s, end_s = (min(time_s, findings.duration_s) for time_s in (episode.alert_s, episode.end_s))
            findings.episodes.append(replace(episode, alert_s=alert_s, end_s=end_s))
    return findings
