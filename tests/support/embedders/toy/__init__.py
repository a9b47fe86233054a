"""An embedder of 16 numbers, which knows only colours. Nothing in fightcam names it."""

import cv2
import numpy as np

from fightcam.detection.verifier.embedder import Embedder


def hues(pictures):
    hue, saturation, _ = cv2.split(cv2.cvtColor(np.vstack(pictures), cv2.COLOR_BGR2HSV))
    return np.histogram(hue, 16, (0, 180), weights=saturation / 255 / hue.size)[0].astype(np.float32)


class Toy(Embedder):
    side: int = 24

    @property
    def width(self):
        return 16

    @property
    def modelled_look_s(self):
        return 0.4

    def fetch(self):
        return "this file"

    def load(self, threads):
        return hues

    def crop(self, frames, box, boxes):
        height, width = frames[-1].gray.shape
        top, left = int(box.y * height), int(box.x * width)
        part = np.s_[top : top + int(box.height * height) + 1, left : left + int(box.width * width) + 1]
        return np.array([cv2.resize(frame.bgr()[part], (self.side,) * 2) for frame in frames[-2:]])

    def embed(self, network, pictures):
        return network(pictures)


EMBEDDER = Toy
