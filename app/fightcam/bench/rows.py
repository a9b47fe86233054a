"""The work that `fightcam bench` times, and the frames that it times it on."""

from collections.abc import Callable, Iterable

import cv2

from fightcam.bench.paper_numpy import NumpyPaperStep
from fightcam.bench.timing import FrameFunction, Workload
from fightcam.detection.detector import Detector, load_fight_model
from fightcam.frames import Frame, Image
from fightcam.motion import paper
from fightcam.motion.sampler import MIN_STEP_S, resized


def bench_clip(frames: Iterable[Frame], length_s: float) -> list[Frame]:
    """The start of a video at 320x240, thinned to the frames that the detector would take."""
    clip: list[Frame] = []
    for frame in frames:
        if frame.time_s > length_s:
            break
        if not clip or frame.time_s - clip[-1].time_s >= MIN_STEP_S:
            clip.append(Frame(resized(frame.gray, paper.SHAPE).copy(), frame.time_s))
    return clip


def on_pixels(work: Callable[[Image], object]) -> FrameFunction:
    return lambda frame: work(frame.gray)


def product_rows() -> dict[str, Workload]:
    model = load_fight_model()
    return {
        "detector": lambda: Detector(model).push,
        "opencv_mog2": lambda: on_pixels(cv2.createBackgroundSubtractorMOG2().apply),
        "paper_native": lambda: on_pixels(paper.PaperStep().push),
        "paper_numpy": lambda: on_pixels(NumpyPaperStep().push),
    }
