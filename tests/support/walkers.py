"""Drawn people whose places are known, for tests of tracks and phases."""

import cv2
import numpy as np

from fightcam.frames import Frame

WIDTH, HEIGHT = 320, 240
DARK, LIGHT = 35, 215


def pictures(script, duration_s, fps=10, seed=0, noise=2.0):
    """`script(t)` gives (x, grey, flail) for each person, back to front. `flail` is the arms' reach."""
    random = np.random.default_rng(seed)
    ground = cv2.GaussianBlur(random.normal(120, 25, (HEIGHT, WIDTH)).astype(np.float32), (0, 0), 3)
    grain = random.normal(0, noise, (HEIGHT + 16, WIDTH)).astype(np.float32)
    for index in range(round(duration_s * fps)):
        picture = ground.copy()
        for x, grey, flail in script(index / fps):
            _draw(picture, round(x), grey, random.uniform(-flail, flail, (2, 2)))
        top = random.integers(16)
        yield (picture + grain[top : top + HEIGHT]).clip(0, 255).astype(np.uint8)


def frames(script, duration_s, fps=10, **options):
    return [
        Frame(gray, index / fps) for index, gray in enumerate(pictures(script, duration_s, fps, **options))
    ]


def passing(t):
    return [(30 + 50 * t, DARK, 0), (290 - 50 * t, LIGHT, 0)]


def brawl(t):
    """A stroll for 2 s, a rush for 1 s, blows for 2 s, and then they back away."""
    apart = np.interp(t, [0, 2, 3, 5, 7], [140, 110, 16, 16, 120])
    flail = 35 if 3 <= t < 5 else 0
    shove = 6 * np.sin(11 * t) if flail else 0
    return [(160 - apart + shove, DARK, flail), (160 + apart + shove, LIGHT, flail)]


def _draw(picture, x, grey, hands):
    stride = round(10 * np.sin(x / 7))
    cv2.circle(picture, (x, 90), 8, grey, -1)
    cv2.rectangle(picture, (x - 10, 98), (x + 10, 135), grey, -1)
    for stripe in range(x - 7, x + 10, 7):
        cv2.line(picture, (stripe, 100), (stripe, 133), grey + (30 if grey < 128 else -30), 2)
    for side, (dx, dy) in zip((-1, 1), hands, strict=True):
        cv2.line(picture, (x, 135), (x + side * stride, 170), grey, 7)
        cv2.line(picture, (x, 105), (round(x + dx), round(112 + dy)), grey, 6)
