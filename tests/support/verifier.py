"""A network whose verdict a test chooses, and a model whose head believes it."""

import threading
from functools import cache

import numpy as np

from fightcam.detection.detector import EXAMPLES, load_fight_model
from fightcam.detection.verifier.candidates import Candidate, Look
from fightcam.detection.verifier.embedder import make_embedder
from fightcam.detection.verifier.head import Head
from fightcam.detection.verifier.rule import EvidenceRule
from fightcam.detection.zones import WatchedArea
from fightcam.detection.zoom import Zoom
from fightcam.frames import Box
from fightcam.learning.references import reference_arrays
from fightcam.motion.sampler import resized
from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, demo_frames
from fightcam.training.export import save_model
from fightcam.training.fight.classifiers import Svm
from fightcam.training.fight.fitting import FittedDetector
from support.clock import timeline

_MOST = 4
TOY = make_embedder("toy")
RULE = EvidenceRule(every_s=1, averages=[([1], -0.2), ([0.6, 0.4], 0)])
HEAD = Head(TOY, RULE, {}, np.zeros(1), np.ones(1), _MOST * np.eye(TOY.width)[0], np.zeros(()))


def embedding(margin):
    """One to which HEAD gives this margin."""
    row = np.zeros(TOY.width, np.float32)
    row[:2] = margin, np.sqrt(_MOST**2 - margin**2)
    return row


def look(time_s, motion_margin=1.0):
    box = Box(0.1, 0.2, 0.3, 0.4)
    return Look(
        Candidate((time_s - 0.7, time_s), (box, box), time_s, motion_margin, box, "door"),
        (),
        Zoom(WatchedArea()),
        TOY,
    )


def model_with(head):
    """The shipped motion stage, with this head."""
    shipped = load_fight_model()
    evidence = np.linspace(-1, 3, 100)  # of fights that are like nothing that `embedding` gives
    rows = np.tile(np.eye(head.embedder.compared_width)[-1], (100, 1)) if head else None
    parts = (
        Svm.from_model(shipped),
        shipped.array(EXAMPLES),
        None,
        head,
        reference_arrays(evidence, 100, rows),
    )
    fitted = FittedDetector(shipped.card.features, *parts)
    return fitted.model(shipped.threshold)


def write_model(path, head=HEAD):
    save_model(model_with(head), path)
    return path


@cache
def brawl_pictures():
    frames = [(frame.time_s, resized(frame.gray, (240, 320))) for frame in list(demo_frames())[::2]]
    brawl = [picture for time_s, picture in frames if BRAWL_START_S + 1 <= time_s < BRAWL_END_S - 1]
    return brawl + brawl[-2:0:-1]


class FakeNetwork:
    def __init__(self, margin):
        self.margin = margin
        self.looks = self.look_s = 0
        self.loaded = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def load(self, embedder):
        self.loaded.append(embedder)
        return self

    def __call__(self, pictures):
        timeline.wait(self.may_answer)
        timeline.sleep(self.look_s)
        self.looks += 1
        return embedding(self.margin)
