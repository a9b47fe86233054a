"""Small synthetic footage with known motion. It is for tests of the plumbing, never for accuracy."""

import cv2
import numpy as np

from fightcam.frames import Frame
from fightcam.sources.demo import BRAWL_START_S, FPS, demo_frames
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


def reference_pictures(count, side=224):
    """Looks at the simulated scene's walkers, at its brawl, and at coloured noise."""
    frames = list(demo_frames())
    for start_s in (2, BRAWL_START_S + 2):
        shown = frames[round(start_s * FPS) :: 2][:count]
        yield np.array([cv2.resize(f.bgr(), (side,) * 2, interpolation=cv2.INTER_AREA) for f in shown])
    rng = np.random.default_rng(0)
    planes = [texture(rng, (side,) * 2, 4) for _ in range(3 * count)]
    yield np.moveaxis(np.reshape(planes, (count, 3, side, side)), 1, -1)


def flickering_brawl():
    """At 13 frames a second and under rolling bands: the versions of the features differ on both."""
    frames = [frame for frame in demo_frames() if BRAWL_START_S - 2 <= frame.time_s < BRAWL_START_S + 4]
    rows = np.linspace(0, 6 * np.pi, len(frames[0].gray))[:, None]
    return as_frames(
        ((f.gray * (0.97 + 0.03 * np.sin(rows + i))).astype(np.uint8) for i, f in enumerate(frames)), 13
    )
