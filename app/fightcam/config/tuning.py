"""The settings that the page edits, and how two sets of changes to them are merged."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import Field

from fightcam.config.fields import Corners, Number, Section
from fightcam.config.schema import Config


class Tuning(Section):
    """The threshold, zones and masks. The schema's limits are checked when they are saved."""

    threshold: Number | None = Field()
    zones: dict[str, Corners]
    ignore: tuple[Corners, ...]
    masks: tuple[Corners, ...]

    @classmethod
    def of(cls, config: Config) -> Self:
        detection = config.detection
        return cls(
            threshold=detection.threshold,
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
            added = [one for one in mine if one not in old and one not in other]
            if added and any(one not in mine and one not in other for one in old):
                clashes.append(what)
            return (*(one for one in other if one in mine or one not in old), *added)

        zones = {
            name: pick(
                f"the zone {name!r}", base.zones.get(name), self.zones.get(name), theirs.zones.get(name)
            )
            for name in base.zones | theirs.zones | self.zones
        }
        values: Mapping[str, Any] = {
            "threshold": pick("the threshold", base.threshold, self.threshold, theirs.threshold),
            "zones": {name: corners for name, corners in zones.items() if corners},
            "ignore": shapes("an ignored area", base.ignore, self.ignore, theirs.ignore),
            "masks": shapes("a privacy mask", base.masks, self.masks, theirs.masks),
        }
        return self.model_copy(update=values), clashes
