"""Turns a stream of scores into one start and one end per fight."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

from fightcam.detection.assessment import Assessment
from fightcam.frames import Box

TIME_SLACK_S = 1e-3  # timestamps are rounded by containers
_MAX_STEP_S = 0.5  # beyond it the footage has a gap, in which the cooldown ran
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

    def is_high(self, assessment: Assessment, raised: bool) -> bool:
        """Whether this assessment counts as fighting: towards an alert, or in a fight that is `raised`."""
        needed = self.holding_score if raised and assessment.look else self.threshold
        return assessment.ready and assessment.score >= needed


class SustainedScore:
    """The highest threshold that a stream of scores has just stayed at for a given time."""

    def __init__(self) -> None:
        self._recent: deque[Assessment] = deque()

    def push(self, assessment: Assessment, duration_s: float) -> float:
        """The lowest score of the last `duration_s`; -1 if less time has passed since `clear`."""
        recent, since_s = self._recent, assessment.time_s - duration_s + TIME_SLACK_S
        recent.append(assessment)
        while len(recent) > 1 and recent[1].time_s <= since_s:
            recent.popleft()
        return min(one.score for one in recent) if recent[0].time_s <= since_s else -1.0

    def clear(self) -> None:
        self._recent.clear()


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
    """Decides from assessments, in time order, when fights start and end. `rules` may change at any time."""

    def __init__(self, rules: EpisodeRules) -> None:
        self.rules = rules
        self._candidate: Episode | None = None
        self._raised = False
        self._held_back = False
        """Only the cooldown kept the candidate from being raised, so a short lull does not end it."""

        self._sustained = SustainedScore()
        self._last_high_s = self._last_seen_s = 0.0
        self._released_s = self._alerted_until_s = self._now_s = -math.inf

    @property
    def current(self) -> Episode | None:
        """The fight that has been raised and has not ended."""
        return self._candidate if self._raised else None

    @property
    def unraised_since_s(self) -> float | None:
        """The start time of a possible fight that has not been raised yet, if there is one."""
        return self._candidate.start_s if self._candidate and not self._raised else None

    @property
    def is_cooled_down(self) -> bool:
        """Whether, at the latest assessment, the cooldown after the last fight was over."""
        return self._now_s - self._released_s + TIME_SLACK_S >= self.rules.cooldown_s

    def has_alerted_for(self, assessment: Assessment) -> bool:
        """Whether this is a late look at a fight that has ended. It raises no second alert."""
        return assessment.look is not None and assessment.look.to_s <= self._alerted_until_s

    def push(self, assessment: Assessment) -> Episode | None:
        """Returns an episode when it is raised (`end_s` is None) and again when it ends."""
        now, look = assessment.time_s, assessment.look
        self._now_s = now
        if not self.rules.is_high(assessment, self._raised) or self.has_alerted_for(assessment):
            return self._push_low(now)

        self._last_high_s, self._last_seen_s = now, look.to_s if look else now
        episode = self._candidate or Episode(look.from_s if look else now, now, None, -1.0, None, None)
        if assessment.score > episode.score:
            episode = replace(episode, score=assessment.score, box=assessment.box, zone=assessment.zone)
        self._candidate = episode
        if self._raised or self._sustained.push(assessment, self.rules.min_duration_s) < self.rules.threshold:
            return None
        if not self.is_cooled_down:
            self._held_back = True
            return None
        self._raised = True
        self._candidate = replace(episode, alert_s=now)
        return self._candidate

    def close(self) -> Episode | None:
        """Ends the current fight, if any: the footage is over, or the camera has failed."""
        if episode := self._end():
            self._alerted_until_s = self._now_s
        return episode

    def _push_low(self, now_s: float) -> Episode | None:
        self._sustained.clear()
        is_over = now_s - self._last_high_s + TIME_SLACK_S >= self.rules.release_s
        if not is_over and (self._raised or self._held_back):
            return None
        if (episode := self._end()) and episode.end_s is not None:
            self._released_s = min(now_s, self._last_high_s + self.rules.release_s + _MAX_STEP_S)
            self._alerted_until_s = episode.end_s
        return episode

    def _end(self) -> Episode | None:
        episode, self._candidate = self.current, None
        self._raised = self._held_back = False
        self._sustained.clear()
        return replace(episode, end_s=max(self._last_seen_s, episode.alert_s)) if episode else None


def find_episodes(assessments: Iterable[Assessment], rules: EpisodeRules) -> list[Episode]:
    """Every fight in a finished piece of footage."""
    episodes = Episodes(rules)
    changes = [episode for assessment in assessments if (episode := episodes.push(assessment))]
    return [episode for episode in (*changes, episodes.close()) if episode and episode.end_s is not None]
