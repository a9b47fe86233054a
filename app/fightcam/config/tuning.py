"""The settings that the page edits, and how two sets of changes to them are merged."""

import math
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from functools import partial
from statistics import fmean
from typing import Any, Self

from pydantic import Field

from fightcam.config.fields import Corners, Number, Section
from fightcam.config.schema import Config


class Tuning(Section):
    """The threshold, its budget, zones and masks. The schema's limits are checked when they are saved."""

    threshold: Number | None = Field()
    false_alarms_per_week: Number | None = None
    zones: dict[str, Corners]
    ignore: tuple[Corners, ...]
    masks: tuple[Corners, ...]

    @classmethod
    def of(cls, config: Config) -> Self:
        detection = config.detection
        return cls(
            threshold=detection.threshold,
            false_alarms_per_week=detection.false_alarms_per_week,
            zones=detection.zones,
            ignore=detection.ignore,
            masks=config.privacy.masks,
        )

    def applied_to(self, config: Config) -> Config:
        """`config` with these settings. Raises ValidationError for what the schema refuses."""
        changes = self.model_dump(exclude={"masks"})
        detection = config.detection.model_validate(config.detection.model_dump() | changes)
        privacy = config.privacy.model_validate(config.privacy.model_dump() | {"masks": self.masks})
        return config.model_copy(update={"detection": detection, "privacy": privacy})

    def merged(self, base: Self, theirs: Self) -> tuple[Self, list[str]]:
        """Merges these and `theirs`, both edits of `base`. Also names the conflicts, which these win."""
        clashes: list[str] = []

        def pick(what: str, old: Any, mine: Any, other: Any) -> Any:
            if mine != old and other not in (old, mine):
                clashes.append(what)
            return other if mine == old else mine

        def shapes(
            what: str, old: Sequence[Any], mine: Sequence[Any], other: Sequence[Any]
        ) -> tuple[Any, ...]:
            if other == old:
                return tuple(mine)
            my_changes, their_changes = _changes(old, mine), _changes(old, other)
            disputed = [
                one for one in my_changes if their_changes.get(one, my_changes[one]) != my_changes[one]
            ]
            clashes.extend([what] if disputed else [])
            dropped = [*my_changes, *(their_changes[one] for one in disputed)]
            added = [one for one in mine if one not in old and one not in other]
            return (*(one for one in other if one in mine or one not in dropped), *added)

        zones = {
            name: pick(
                f"the zone {name!r}", base.zones.get(name), self.zones.get(name), theirs.zones.get(name)
            )
            for name in base.zones | theirs.zones | self.zones
        }
        values: Mapping[str, Any] = {
            "threshold": pick("the threshold", base.threshold, self.threshold, theirs.threshold),
            "false_alarms_per_week": pick(
                "the budget",
                base.false_alarms_per_week,
                self.false_alarms_per_week,
                theirs.false_alarms_per_week,
            ),
            "zones": {name: corners for name, corners in zones.items() if corners},
            "ignore": shapes("an ignored area", base.ignore, self.ignore, theirs.ignore),
            "masks": shapes("a privacy mask", base.masks, self.masks, theirs.masks),
        }
        return self.model_copy(update=values), clashes


def _changes(old: Sequence[Any], new: Sequence[Any]) -> dict[Any, Any]:
    """For each old shape that is gone: the new one in its place, or None if it was removed."""
    changes = {one: None for one in old if one not in new}
    for kind, *span in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "replace":
            gone = [one for one in old[span[0] : span[1]] if one in changes]
            come = [one for one in new[span[2] : span[3]] if one not in old]
            for one in come[: len(gone)]:
                gone.remove(nearest := min(gone, key=partial(_distance, one)))
                changes[nearest] = one
    return changes


def _distance(one: Any, other: Any) -> float:
    return math.dist(*([fmean(axis) for axis in zip(*corners, strict=True)] for corners in (one, other)))
