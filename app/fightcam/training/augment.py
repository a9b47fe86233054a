"""The same clip as another camera might have seen it. Fights and normal clips get the same treatment."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.random import Generator

from fightcam.frames import Frame
from fightcam.motion.sampler import MIN_STEP_S
from fightcam.training.nuisances import NUISANCES


def augmented(frames: Iterable[Frame], rng: Generator, troubled: bool) -> Iterator[Frame]:
    """Changes pace, rate, size, side, tone, sharpness and compression; adds a nuisance if `troubled`."""
    frames = list(_reshot(_retimed(frames, rng), rng))
    if frames and rng.random() < 0.3:  # played twice: a jump cut, and a fight that goes on
        part = [frame for frame in frames if frame.time_s < frames[0].time_s + 4]
        length_s = part[-1].time_s - part[0].time_s + 0.1
        frames = part + [Frame(frame.gray, frame.time_s + length_s) for frame in part]
    if troubled:
        frames = NUISANCES[rng.choice(list(NUISANCES))](frames, rng, rng.uniform(0.2, 1))
    return iter(frames)


def _retimed(frames: Iterable[Frame], rng: Generator) -> Iterator[Frame]:
    pace = rng.uniform(0.88, 1.14)
    step_s = rng.choice([MIN_STEP_S, 0.095, 0.115, 0.155, 0.22], p=[0.36, 0.28, 0.2, 0.08, 0.08])
    due_s = rng.uniform(0, 0.07)
    for frame in frames:
        if (time_s := frame.time_s / pace) >= due_s:
            due_s = time_s + step_s
            yield Frame(frame.gray, time_s)


def _reshot(frames: Iterable[Frame], rng: Generator) -> Iterator[Frame]:
    zoom, side = 2 ** rng.uniform(-1, 0.25), rng.choice([-1, 1])
    place, blur, quality = rng.random(2), rng.uniform(-0.8, 1.0), int(rng.integers(35, 160))
    tones = np.linspace(0, 1, 256) ** (2 ** rng.uniform(-0.5, 0.5)) * rng.uniform(0.55, 1.1)
    table = np.clip(tones * 255, 0, 255).astype(np.uint8)
    backdrop = None
    for frame in frames:
        height, width = frame.gray.shape
        size = round(width * zoom), round(height * zoom)
        scaled = cv2.resize(frame.gray[:, ::side], size, interpolation=cv2.INTER_AREA)
        left, top = (
            int(share * abs(a - b)) for share, a, b in zip(place, size, (width, height), strict=True)
        )
        if zoom >= 1:
            picture = scaled[top : top + height, left : left + width]
        else:  # seen from further off, amid a still copy of the first frame
            if backdrop is None:
                margins = top, height - size[1] - top, left, width - size[0] - left
                backdrop = cv2.copyMakeBorder(scaled, *margins, cv2.BORDER_REFLECT)
            picture = backdrop.copy()
            picture[top : top + size[1], left : left + size[0]] = scaled
        picture = cv2.LUT(picture, table)
        if blur > 0.3:
            picture = cv2.GaussianBlur(picture, (0, 0), blur)
        if quality < 90:
            packed = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            picture = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
        yield Frame(np.asarray(picture, np.uint8), frame.time_s)
