"""Turns a stream of scores into one start and one end per fight."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fightcam.detection.assessment import Assessment
from fightcam.frames import Box

TIME_SLACK_S = 1e-3  # timestamps are rounded by containers
_LONGEST_STEP_S = 0.5  # beyond it the footage has a gap, in which the cooldown ran
_GOES_ON_AT_ODDS = 1 / 6  # of the threshold's: looks at one fight differ widely


@dataclass(frozen=True, slots=True)
class EpisodeRules:
    threshold: float
    min_duration_s: float = 0.2
    """The score must stay at or above the threshold this long before the alert."""

    release_s: float = 3.0
    """The fight ends once the score has been below the threshold this long."""

    cooldown_s: float = 5.0
    """No alert this soon after a release. A fight that outlasts the cooldown is raised when it ends."""

    @property
    def holding_score(self) -> float:
        """Once a fight has been raised, a look with this lower score keeps it going."""
        return _GOES_ON_AT_ODDS * self.threshold / (1 - (1 - _GOES_ON_AT_ODDS) * self.threshold)


@dataclass(frozen=True, slots=True)
class Episode:
    start_s: float
    """When the score first reached the threshold; for a look, when its first frame was taken."""

    alert_s: float
    end_s: float | None
    """When the fight was last seen, and no earlier than `alert_s`; None while it goes on."""

    score: float
    """The highest score so far. `box` and `zone` belong to that moment."""

    box: Box | None
    zone: str | None


class Episodes:
    """Feed it assessments in time order. `rules` may be replaced at any moment."""

    def __init__(self, rules: EpisodeRules) -> None:
        self.rules = rules
        self._candidate: Episode | None = None
        self._raised = False
        self._held_back = False
        """Only the cooldown kept the candidate from being raised, so a short lull does not end it."""

        self._high_since_s: float | None = None
        self._last_high_s = self._last_seen_s = 0.0
        self._released_s = -float("inf")

    @property
    def current(self) -> Episode | None:
        """The fight that has been raised and has not ended."""
        return self._candidate if self._raised else None

    @property
    def unraised_since_s(self) -> float | None:
        """The start of what may yet be raised."""
        return self._candidate.start_s if self._candidate and not self._raised else None

    def push(self, assessment: Assessment) -> Episode | None:
        """Returns an episode when it is raised (`end_s` is None) and again when it ends."""
        now, look = assessment.time_s, assessment.look
        needed = self.rules.holding_score if self._raised and look else self.rules.threshold
        if not (assessment.ready and assessment.score >= needed):
            over = now - self._last_high_s + TIME_SLACK_S >= self.rules.release_s
            if not self._raised:
                self._high_since_s = None
                if over or not self._held_back:
                    self.close()
            elif over:
                self._released_s = min(now, self._last_high_s + self.rules.release_s + _LONGEST_STEP_S)
                return self.close()
            return None

        self._last_high_s, self._last_seen_s = now, look.to_s if look else now
        if self._high_since_s is None:
            self._high_since_s = now
        episode = self._candidate or Episode(look.from_s if look else now, now, None, -1.0, None, None)
        if assessment.score > episode.score:
            episode = replace(episode, score=assessment.score, box=assessment.box, zone=assessment.zone)
        self._candidate = episode
        lasted = now - self._high_since_s + TIME_SLACK_S >= self.rules.min_duration_s
        cooled = now - self._released_s + TIME_SLACK_S >= self.rules.cooldown_s
        self._held_back |= lasted and not cooled
        if self._raised or not (lasted and cooled):
            return None
        self._raised = True
        self._candidate = replace(episode, alert_s=now)
        return self._candidate

    def close(self) -> Episode | None:
        """Ends the current fight, if any: the footage is over, or the camera has failed."""
        episode = self.current
        self._candidate, self._high_since_s = None, None
        self._raised = self._held_back = False
        return replace(episode, end_s=max(self._last_seen_s, episode.alert_s)) if episode else None


def find_episodes(assessments: Iterable[Assessment], rules: EpisodeRules) -> list[Episode]:
    """Every fight in a finished piece of footage."""
    episodes = Episodes(rules)
    changes = [episode for assessment in assessments if (episode := episodes.push(assessment))]
    return [episode for episode in (*changes, episodes.close()) if episode and episode.end_s is not None]
