"""Teaches a model's head from a few clips of one site, as marks on the camera would."""

from collections.abc import Sequence
from copy import copy

from fightcam.config.schema import Config
from fightcam.detection.detector import EXAMPLES, Detector
from fightcam.detection.model import Model
from fightcam.detection.scorer import APPEARANCE_WEIGHTS
from fightcam.errors import ModelError
from fightcam.frames import with_lead_in
from fightcam.learning.footage import Footage
from fightcam.learning.references import stored_references
from fightcam.learning.site_model import SiteModel
from fightcam.progress import with_progress
from fightcam.sources.decoding import turned
from fightcam.sources.file import read_video
from fightcam.training.dataset import Clip
from fightcam.training.fight.classifiers import Svm
from fightcam.training.fight.embeddings import cached_client
from fightcam.training.fight.fitting import FittedDetector


def play(model: Model, clips: Sequence[Clip], config: Config) -> SiteModel:
    """What a camera with these settings makes of the clips, whose labels become marks.

    Raises ModelError if such a camera could not learn from them.
    """
    detection, rules = config.detection, config.detection.rules(model.threshold)
    if model.card.verifier is None or detection.verifier == "off":
        raise ModelError(
            "only the verifier can be taught, and it is turned off or the model has none; "
            "fit the threshold with fightcam calibrate instead"
        )
    if not model.has_array("svm_centres"):
        raise ModelError(f"{model.name}: only an SVM model can be adapted")
    detector, footage = (
        Detector(copy(model), detection.zones, detection.ignore, cached_client()),
        Footage(rules),
    )
    for clip in with_progress(clips, "Looking"):
        frames = (turned(frame, config.camera.rotation) for frame in with_lead_in(read_video(clip.path)))
        if clip.is_fight:
            footage.watch_fight(str(clip.path), detector.assess(frames))
        else:
            footage.watch(str(clip.path), detector.assess(frames), "false_alarm")
    return SiteModel.of(model, True, rules.threshold, footage.peaks, footage.activity)


def adapted(base: Model, site: SiteModel, clip_count: int) -> Model:
    """`base` with the lesson of all the marks in `site`, which `play` gave for it."""
    assert site.head is not None
    appearance = base.array(APPEARANCE_WEIGHTS) if base.has_array(APPEARANCE_WEIGHTS) else None
    fitted = FittedDetector(
        base.card.features,
        Svm.from_model(base),
        base.array(EXAMPLES),
        appearance,
        site.head.taught(site.taught(site.marks).lesson),
        stored_references(base),
    )
    count = base.card.details.get("adapted_clips", 0) + clip_count
    return fitted.model(base.threshold, base.card.details | {"adapted_clips": count})
