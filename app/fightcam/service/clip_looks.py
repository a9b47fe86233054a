"""Has the running verifier look at a clip, in turn with the cameras, to learn from it."""

from collections.abc import Iterable
from copy import copy
from itertools import takewhile
from pathlib import Path

from fightcam.camera.camera import Camera
from fightcam.detection.detector import Detector
from fightcam.detection.verifier.candidates import Look
from fightcam.detection.verifier.client import OfflineClient
from fightcam.errors import DataError, NetworkError, VideoError
from fightcam.frames import Floats, Frame, with_lead_in
from fightcam.learning.peaks import Peak, strongest_peak
from fightcam.sources.decoding import turned
from fightcam.sources.file import read_video, video_duration_s

MAX_CLIP_S = 60.0


def clip_peak(camera: Camera, frames: Iterable[Frame], priority_penalty: float = 0.0) -> Peak | None:
    """The highest peak in the frames, within the camera's zones; None if nothing gets a look.

    Raises NetworkError if the verifier stops.
    """
    setup = camera.setup
    client = setup.client.queue.client(priority_penalty)

    def embed(look: Look) -> Floats:
        client.ask(look)
        while not (answer := client.answer(0)):
            if not (client.is_available and client.busy):
                raise NetworkError("The verifier does not answer.")
            camera.clock.sleep(0.02)
        return answer.embedding

    detection = setup.config.detection
    detector = Detector(copy(setup.detector.model), detection.zones, detection.ignore, OfflineClient(embed))
    if detector.embedder != camera.embedder:
        raise NetworkError("The verifier or the model has just changed. Try again.")
    return strongest_peak(detector.assess(frames), camera.status().rules)


def uploaded_peak(camera: Camera, clip: Path) -> Peak:
    """The highest peak of a missed fight that the owner uploads. Raises FightcamError for the page."""
    if camera.embedder is None:
        raise DataError("Nothing can be learnt while the verifier is not running.")
    try:
        if (video_duration_s(clip) or 0) > MAX_CLIP_S:
            raise DataError(f"The clip is over {MAX_CLIP_S:g} s long. Cut it to the fight.")
        frames = takewhile(lambda frame: frame.time_s <= MAX_CLIP_S, with_lead_in(read_video(clip)))
        peak = clip_peak(camera, (turned(frame, camera.config.camera.rotation) for frame in frames))
    except VideoError as error:
        raise DataError(str(error).replace(str(clip), "The clip")) from error
    if peak is None:
        detection = camera.config.detection
        where = "the watched part of the clip" if detection.zones or detection.ignore else "the clip"
        raise DataError(
            f"Nothing in {where} moves enough like a fight to get a look, so it cannot be taught."
        )
    return peak
