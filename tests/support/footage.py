"""Small synthetic footage with known motion. It is for tests of the plumbing, never for accuracy."""

import cv2
import numpy as np

from fightcam.frames import Frame
from support.video import write_video


def texture(rng, shape, blur=1.5):
    smooth = cv2.GaussianBlur(rng.normal(size=shape), (0, 0), blur)
    return np.clip(128 + 40 * smooth / smooth.std(), 0, 255).astype(np.uint8)


def patch_pictures(seed, erratic, count=24, shape=(96, 128)):
    """A textured patch on a textured wall, which glides along or jerks about."""
    rng = np.random.default_rng(seed)
    wall, patch = texture(rng, shape), texture(rng, (30, 24))
    for index in range(count):
        x, y = rng.integers((47, 30), (54, 37)) if erratic else (10 + index % 90, 33)
        picture = wall.copy()
        picture[y : y + 30, x : x + 24] = patch
        yield picture


def as_frames(pictures, fps=10):
    return [Frame(picture, index / fps) for index, picture in enumerate(pictures)]


def write_clips(folder, per_label=4):
    for label in ("fight", "normal"):
        (folder / label).mkdir(parents=True)
        for index in range(per_label):
            write_video(
                folder / label / f"{index}.mp4", patch_pictures([index, len(label)], label == "fight"), 10
            )
    return folder
