"""A network whose verdict a test chooses, and a model whose heads believe it."""

import threading
from functools import cache

import numpy as np

from fightcam.detection.detector import EXAMPLES, load_fight_model
from fightcam.detection.verifier.candidates import Candidate, Look
from fightcam.detection.verifier.head import Head, Prompts
from fightcam.detection.verifier.sizes import EMBEDDING_WIDTH, FULL, SIZES, VIDEO, VIDEO_WIDTH
from fightcam.detection.zones import Site
from fightcam.frames import Box
from fightcam.motion.sampler import resized
from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, demo_frames
from fightcam.training.export import save_model
from fightcam.training.fight.classifiers import Svm
from fightcam.training.fight.fitting import Fitted

_MOST = 4
_AXES = np.eye(2, VIDEO_WIDTH)
HEAD = Head(
    *(np.zeros(1), np.ones(1), _AXES, np.ones(2), np.zeros(2), _MOST * _AXES[0], np.zeros(()), np.zeros(2)),
    Prompts(_AXES, _AXES),
)
HEADS = dict.fromkeys(SIZES.values(), HEAD)


def embedding(margin):
    """One to which HEAD gives this margin."""
    row = np.zeros(EMBEDDING_WIDTH, np.float32)
    row[VIDEO][:2] = margin, np.sqrt(_MOST**2 - margin**2)
    return row


def look(time_s, suspicion=1.0):
    return Look(
        Candidate((time_s - 0.7, time_s), time_s, suspicion, Box(0.1, 0.2, 0.3, 0.4), "door"), (), Site()
    )


def write_model(path):
    """The shipped motion stage, with HEADS."""
    shipped = load_fight_model()
    fitted = Fitted(shipped.card.features, Svm.from_model(shipped), shipped.array(EXAMPLES), None, HEADS)
    save_model(fitted.model(shipped.threshold), path)
    return path


@cache
def brawl_pictures():
    frames = [(frame.time_s, resized(frame.gray, (240, 320))) for frame in list(demo_frames())[::2]]
    brawl = [picture for time_s, picture in frames if BRAWL_START_S + 1 <= time_s < BRAWL_END_S - 1]
    return brawl + brawl[-2:0:-1]


class FakeNetwork:
    size, look_s = FULL, 0.01

    def __init__(self, margin):
        self.margin = margin
        self.looks = 0
        self.loaded = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def load(self, choice):
        self.loaded.append(choice)
        return self

    def embed(self, pictures):
        self.may_answer.wait()
        self.looks += 1
        return embedding(self.margin)
