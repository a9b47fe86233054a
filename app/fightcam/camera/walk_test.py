"""The walk test: a map of where people were large enough, and where a scuffle would have alerted."""

from typing import Literal, get_args

from fightcam.camera.movers import MoverFinder
from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import EpisodeRules, Episodes
from fightcam.detection.zones import WatchedArea
from fightcam.frames import Box, Frame

WALK_MINUTES = 10
COLUMNS, ROWS = 16, 12

Seen = Literal["small", "large", "alert"]


class WalkTest:
    """The loop's thread feeds it. Others may read `is_on`, `alerts` and `cells`."""

    def __init__(self, watched_area: WatchedArea, rules: EpisodeRules) -> None:
        self.is_on = True
        self.alerts = 0
        self.cells: dict[tuple[int, int], Seen] = {}
        """The best that was seen in each cell of a grid over the picture, by column and row."""

        self._finder, self._episodes = MoverFinder(watched_area), Episodes(rules)

    def add_frame(self, frame: Frame) -> None:
        if (mover := self._finder.push(frame)) and mover.travels:
            self._paint(mover.box, "large" if mover.is_large else "small")

    def add_assessment(self, assessment: Assessment, rules: EpisodeRules) -> None:
        self._episodes.rules = rules
        episode = self._episodes.push(assessment)
        self.alerts += bool(episode and episode.end_s is None)
        if self._episodes.current and assessment.box and assessment.score >= rules.threshold:
            self._paint(assessment.box, "alert")

    def _paint(self, box: Box, seen: Seen) -> None:
        def span(start: float, length: float, count: int) -> range:
            first = min(round(start * count), count - 1)
            return range(first, min(max(round((start + length) * count), first + 1), count))

        cells = ((x, y) for x in span(box.x, box.width, COLUMNS) for y in span(box.y, box.height, ROWS))
        better = {cell: max(seen, self.cells.get(cell, seen), key=get_args(Seen).index) for cell in cells}
        self.cells = self.cells | better
