"""Drawn shots to edit into test films. Discs glide in a calm shot and jerk about in a violent one."""

import cv2
import numpy as np

from fightcam.frames import Frame

FPS = 25
SHAPE = (120, 160)


def backdrop(seed, shape=SHAPE):
    random = np.random.default_rng(seed)
    coarse, fine = (
        cv2.resize(random.uniform(0, 1, (*cells, 1)), shape[::-1], interpolation=cv2.INTER_CUBIC)
        for cells in ((5, 6), (30, 40))
    )
    tint = random.uniform(0.8, 1, 3)
    return ((30 + 180 * coarse + 40 * fine)[..., None] * tint).clip(30, 255).astype(np.uint8)


def shot(seed, count, violent=False):
    """`count` BGR pictures. `violent` may also be the range of pictures that are."""
    random = np.random.default_rng(seed)
    background = backdrop(seed)
    places = random.uniform((40, 40), (120, 80), (4, 2))
    glide = random.uniform(-0.5, 0.5, 2)
    jerking = range(count * violent) if isinstance(violent, bool) else violent
    pictures = []
    for index in range(count):
        picture = background.copy()
        jerks = random.normal(0, 5, places.shape) * (index in jerking)
        for number, (x, y) in enumerate(places + jerks + glide * 40 * np.sin(index / 40)):
            cv2.circle(picture, (round(x), round(y)), 9, (40 + 200 * (number % 2),) * 3, -1, cv2.LINE_AA)
        pictures.append(picture)
    return pictures


def faded(pictures, gains):
    return [(picture * gain).astype(np.uint8) for picture, gain in zip(pictures, gains, strict=True)]


def boxed(pictures, rows=0, columns=0):
    return [np.pad(picture, ((rows, rows), (columns, columns), (0, 0))) for picture in pictures]


def as_frames(pictures):
    for index, picture in enumerate(pictures):
        yield Frame(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), index / FPS, picture.copy)
