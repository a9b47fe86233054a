"""Learns what a missed fight looks like from a clip that the owner sends."""

import time
from itertools import takewhile
from pathlib import Path

from fightcam.camera.camera import Camera
from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.verifier.candidates import Look
from fightcam.detection.verifier.lines import ModelledLine
from fightcam.detection.verifier.sizes import Size
from fightcam.errors import DataError, VideoError
from fightcam.frames import Floats
from fightcam.learning.peaks import Peak, peaks_of
from fightcam.sources.file import read_video, video_duration_s, with_lead_in

LONGEST_S = 60.0
_LOOK_S = 60.0


def strongest_peak(camera: Camera, clip: Path) -> Peak:
    """The running verifier looks at it, in turn with the cameras."""
    size, line = camera.verifier_size, camera.setup.line.queue.line()
    if size is None:
        raise DataError("Nothing can be learnt while the verifier is not running.")

    def embed(look: Look, _: Size) -> Floats:
        line.ask(look)
        give_up_at = time.monotonic() + _LOOK_S
        while not (answer := line.answer(0)):
            if time.monotonic() > give_up_at or not line.busy:
                raise DataError("The verifier does not answer.")
            time.sleep(0.02)
        return answer.embedding

    model = load_fight_model(camera.config.detection.model)
    detector = Detector(model, line=ModelledLine(size, embed), glances=False)
    try:
        if (video_duration_s(clip) or 0) > LONGEST_S:
            raise DataError(f"The clip is over {LONGEST_S:g} s long. Cut it to the fight.")
        frames = takewhile(lambda frame: frame.time_s <= LONGEST_S, with_lead_in(read_video(clip)))
        peaks = peaks_of(
            (one for one in detector.assess(frames) if one.look), camera.status().rules, lowest=0
        )
    except VideoError as error:
        raise DataError(str(error).replace(str(clip), "The clip")) from error
    if not peaks:
        raise DataError(
            "Nothing in the clip moves enough like a fight to get a look, so it cannot be taught."
        )
    return max(peaks, key=lambda peak: peak.score)
