"""The `detection`, `privacy` and `phases` sections."""

from typing import Annotated, Literal

from pydantic import Field

from fightcam.config.fields import Corners, FilePath, Number, Section
from fightcam.detection.episodes import EpisodeRules

VerifierChoice = Literal["auto", "full", "light", "off"]

_RULES = EpisodeRules(threshold=1.0)


class DetectionConfig(Section):
    """What counts as a fight. Polygons are lists of [x, y] corners, as fractions from the top left."""

    threshold: Number | None = Field(
        default=None,
        gt=0,
        le=1,
        description="The score that counts as fighting. Lower catches more fights and raises more false "
        "alarms. By default, the one stored in the model.",
        examples=[0.95],
    )
    false_alarms_per_week: Number | None = Field(
        default=None,
        ge=0.1,
        le=1000,
        description="If set, the camera keeps its own threshold at this budget, in small daily moves that "
        "start from threshold.",
        examples=[2],
    )
    min_duration_s: Number = Field(
        default=_RULES.min_duration_s,
        ge=0,
        le=60,
        description="Seconds that the score must stay at the threshold before the alert. Longer is quieter.",
    )
    release_s: Number = Field(
        default=_RULES.release_s,
        ge=0,
        le=300,
        description="Seconds below the threshold before a fight has ended.",
    )
    cooldown_s: Number = Field(
        default=_RULES.cooldown_s,
        ge=0,
        le=3600,
        description="Seconds after a fight has ended before the next alert.",
    )
    model: FilePath | None = Field(
        default=None,
        description="A model made by fightcam train. By default, the shipped one.",
        examples=["my-model.tflite"],
    )
    verifier: VerifierChoice = Field(
        default="auto",
        description="auto lets a video network check suspicious motion, and off leaves the decision to "
        "motion. full and light mean the same as auto.",
    )
    zones: dict[Annotated[str, Field(min_length=1, max_length=64)], Corners] = Field(
        default={},
        max_length=16,
        description="Named polygons. If any is set, only fights inside one count, and events name it.",
        examples=[{"door": [[0.0, 0.0], [0.5, 0.0], [0.5, 1.0], [0.0, 1.0]]}],
    )
    ignore: tuple[Corners, ...] = Field(
        default=(),
        max_length=32,
        description="Polygons whose motion is ignored, such as a television.",
        examples=[[[[0.8, 0.0], [1.0, 0.0], [1.0, 0.2], [0.8, 0.2]]]],
    )

    def rules(self, model_threshold: float) -> EpisodeRules:
        return EpisodeRules(
            self.threshold or model_threshold, self.min_duration_s, self.release_s, self.cooldown_s
        )


class PrivacyConfig(Section):
    """What nobody may see."""

    masks: tuple[Corners, ...] = Field(
        default=(),
        max_length=32,
        description="Polygons painted black in every picture that is shown, stored or sent. Fights there are "
        "still detected unless detection.ignore covers them too.",
        examples=[[[[0.0, 0.0], [0.2, 0.0], [0.2, 0.3], [0.0, 0.3]]]],
    )


class PhasesConfig(Section):
    """Early warning from how people move towards each other."""

    enabled: bool = Field(
        default=False,
        description="Publish advisory pre_fight events over MQTT. They never switch the GPIO line.",
    )
