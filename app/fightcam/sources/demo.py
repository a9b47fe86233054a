"""A simulated street: people walk, brawl and part.

It shows the pipeline at work without a camera. It is never used for training or for accuracy figures.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from fightcam.frames import Frame, Image
from fightcam.sources.demo_people import OUTFITS, draw_person
from fightcam.sources.demo_script import BRAWL_END_S, BRAWL_START_S, DURATION_S, Script
from fightcam.sources.demo_street import HEIGHT, WIDTH, draw_street

__all__ = ["BRAWL_END_S", "BRAWL_START_S", "DURATION_S", "FPS", "HEIGHT", "WIDTH", "demo_frames"]

FPS = 20
_SHUTTER_S = 1 / 50
_EXPOSURES = 3  # drawings averaged over the shutter time, which blurs fast limbs
_NOISE_LEVELS = 4
_NOISE_MARGIN = 64
_PEOPLE_ROWS = slice(70, 450)


def demo_frames(seed: int = 0) -> Iterator[Frame]:
    """One pass of the scene, as fast as it can be drawn. `seed` picks the blows and the sensor noise."""
    random = np.random.default_rng(seed)
    script = Script(random)
    street = draw_street()
    noise = random.integers(0, _NOISE_LEVELS, (HEIGHT + _NOISE_MARGIN, WIDTH + _NOISE_MARGIN, 1), np.uint8)
    noise = noise.repeat(3, axis=2)
    for index in range(round(DURATION_S * FPS)):
        time_s = index / FPS
        picture = street.copy()
        picture[_PEOPLE_ROWS] = _expose(street, script, time_s)
        top, left = random.integers(_NOISE_MARGIN, size=2)
        cv2.add(picture, noise[top : top + HEIGHT, left : left + WIDTH], dst=picture)
        yield Frame(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8), time_s, picture.copy)


def _expose(street: Image, script: Script, time_s: float) -> Image:
    exposures = _EXPOSURES if BRAWL_START_S <= time_s <= BRAWL_END_S else 1
    mean = street[_PEOPLE_ROWS].copy()
    for index in range(exposures):
        canvas = street.copy()
        people = zip(script.poses(time_s + _SHUTTER_S * index / exposures), OUTFITS, strict=True)
        for pose, outfit in sorted(people, key=lambda person: -person[0].depth):
            draw_person(canvas, pose, outfit)
        weight = 1 / (index + 1)
        cv2.addWeighted(mean, 1 - weight, canvas[_PEOPLE_ROWS], weight, 0, dst=mean)
    return mean
