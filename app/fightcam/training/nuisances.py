"""What real cameras suffer, laid over footage. Training uses them, and so does the nuisance benchmark.

Each takes frames, a random generator and a strength: 1 is harsh, and about 0.3 is mild.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fightcam.frames import Frame

Nuisance = Callable[[Iterable[Frame], Generator, float], Iterator[Frame]]


def _frame(pixels: NDArray[Any], time_s: float) -> Frame:
    return Frame(np.clip(pixels, 0, 255).astype(np.uint8), time_s)


def _wobble(rng: Generator, low_hz: float, high_hz: float) -> Callable[[float], float]:
    """A smooth, irregular swing with an RMS of about 0.7."""
    waves = [(2 * math.pi * rng.uniform(low_hz, high_hz), rng.uniform(0, 2 * math.pi)) for _ in range(3)]
    return lambda time_s: sum(math.sin(speed * time_s + phase) for speed, phase in waves) / math.sqrt(3)


def lights(frames: Iterable[Frame], rng: Generator, strength: float) -> Iterator[Frame]:
    """A lamp or infrared switches every second or few, over all or part of the picture."""
    gain: Any = 1.0
    next_s, lit = rng.uniform(0.3, 1.5), False
    for frame in frames:
        if frame.time_s >= next_s:
            next_s, lit, gain = frame.time_s + rng.uniform(0.5, 3), not lit, 1.0
            if lit:
                across = np.linspace(-1, 1, frame.gray.shape[1], dtype=np.float32) * rng.choice([-1, 1])
                reach = np.clip(across * rng.uniform(2, 30) + 0.5, 0, 1) if rng.random() < 0.6 else 1.0
                gain = np.float32(3 ** (strength * rng.choice([-1, 0.7]) * reach))
        yield _frame(frame.gray * np.float32(gain), frame.time_s)


def hunting(frames: Iterable[Frame], rng: Generator, strength: float) -> Iterator[Frame]:
    """Exposure swings up and down."""
    swing = _wobble(rng, 0.3, 2.5)
    for frame in frames:
        yield _frame(frame.gray * np.float32(math.exp(0.35 * strength * swing(frame.time_s))), frame.time_s)


def bands(frames: Iterable[Frame], rng: Generator, strength: float) -> Iterator[Frame]:
    """Mains lamps roll dark bands through the picture."""
    count, speed_hz = rng.uniform(1.5, 5), rng.uniform(1, 6) * rng.choice([-1, 1])
    for frame in frames:
        turns = count * np.linspace(0, 1, len(frame.gray), dtype=np.float32) + speed_hz * frame.time_s
        gains = 1 - 0.125 * strength * (1 + np.sin(2 * np.pi * turns))
        yield _frame(frame.gray * gains[:, None], frame.time_s)


def darkness(frames: Iterable[Frame], rng: Generator, strength: float) -> Iterator[Frame]:
    """A dim picture under sensor noise."""
    gain, grain = np.float32(0.15**strength), rng.uniform(1, 2)
    for frame in frames:
        height, width = frame.gray.shape
        noise = rng.standard_normal((round(height / grain), round(width / grain)), np.float32)
        yield _frame(frame.gray * gain + 8 + cv2.resize(noise, (width, height)) * 14 * strength, frame.time_s)


def rain(frames: Iterable[Frame], rng: Generator, strength: float) -> Iterator[Frame]:
    """Bright streaks, new in every frame."""
    slant, length, count = rng.uniform(-0.4, 0.4), rng.uniform(0.05, 0.2), rng.uniform(40, 160) * strength
    for frame in frames:
        height, width = frame.gray.shape
        layer = np.zeros_like(frame.gray)
        for x, y, size, light in rng.random((round(count), 4)):
            start, drop = (int(x * width), int((1.1 * y - 0.1) * height)), (0.5 + size) * length * height
            end = (int(start[0] + slant * drop), int(start[1] + drop))
            cv2.line(layer, start, end, (20 + 50 * light + 40 * strength * light,), 1, cv2.LINE_AA)
        yield Frame(np.asarray(cv2.add(frame.gray, layer), np.uint8), frame.time_s)


def _near_lens(frame: Frame, cover: NDArray[Any], shade: float) -> Frame:
    """Lays an out-of-focus shape, drawn at quarter size, over the picture."""
    alpha = cv2.resize(cv2.GaussianBlur(cover, (0, 0), 0.8), frame.gray.shape[::-1]).astype(np.float32) / 255
    return _frame(frame.gray + alpha * (np.float32(shade) - frame.gray), frame.time_s)


def _quarter(frame: Frame) -> NDArray[np.uint8]:
    return np.zeros((frame.gray.shape[0] // 4, frame.gray.shape[1] // 4), np.uint8)


def insect(frames: Iterable[Frame], rng: Generator, strength: float) -> Iterator[Frame]:
    """A blurred spot darts about one place."""
    (x, y), reach, radius = rng.uniform(0.15, 0.85, 2), rng.uniform(0.03, 0.25), rng.uniform(0.03, 0.09)
    across, down, shade = _wobble(rng, 0.2, 2.5), _wobble(rng, 0.2, 2.5), rng.choice([20, 230, 255])
    for frame in frames:
        cover = _quarter(frame)
        height, width = cover.shape
        centre = (
            int(16 * width * (x + reach * across(frame.time_s))),
            int(16 * height * (y + reach * down(frame.time_s))),
        )
        cv2.circle(cover, centre, int(16 * height * radius * strength), (220,), -1, cv2.LINE_AA, 4)
        yield _near_lens(frame, cover, shade)


def web(frames: Iterable[Frame], rng: Generator, strength: float) -> Iterator[Frame]:
    """Lit threads swing from the edge of the picture."""
    threads = [
        (rng.uniform(0, 1), rng.uniform(-0.5, 0.5), rng.uniform(0.4, 1.1), _wobble(rng, 0.3, 2))
        for _ in range(1 + round(3 * strength * rng.random()))
    ]
    for frame in frames:
        cover = _quarter(frame)
        height, width = cover.shape
        for x, lean, length, swing in threads:
            tip = x + lean + 0.08 * strength * swing(frame.time_s)
            ends = (int(16 * width * x), 0), (int(16 * width * tip), int(16 * height * length))
            cv2.line(cover, *ends, (80 + 150 * strength,), 1, cv2.LINE_AA, 4)
        yield _near_lens(frame, cover, 240)


def shake(frames: Iterable[Frame], rng: Generator, strength: float) -> Iterator[Frame]:
    """The mount shakes and twists."""
    across, down, twist = (_wobble(rng, 0.5, 6) for _ in range(3))
    reach = 0.015 * strength * rng.uniform(0.4, 1)
    for frame in frames:
        height, width = frame.gray.shape
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), 30 * reach * twist(frame.time_s), 1.03)
        motion[:, 2] += reach * width * across(frame.time_s), reach * width * down(frame.time_s)
        moved = cv2.warpAffine(frame.gray, motion, (width, height), borderMode=cv2.BORDER_REFLECT)
        yield Frame(np.asarray(moved, np.uint8), frame.time_s)


def foliage(frames: Iterable[Frame], rng: Generator, strength: float) -> Iterator[Frame]:
    """Part of the picture sways like branches, each patch in its own time."""
    grid = (2, *(rng.integers(5, 20) * np.array([3, 4]) // 3))
    speeds = 2 * np.pi * rng.uniform(0.3, rng.uniform(1, 4), (3, *grid))
    phases = rng.uniform(0, 2 * np.pi, speeds.shape)
    rows, columns = np.indices(grid[1:]) / np.reshape(grid[1:], (2, 1, 1)) - rng.random((2, 1, 1))
    reach = 0.012 * strength * (np.hypot(rows, columns) < rng.uniform(0.15, 0.45))
    places = None
    for frame in frames:
        height, width = frame.gray.shape
        if places is None:
            places = np.dstack(list(np.indices((height, width), np.float32)[::-1]))
        sway = np.sin(speeds * frame.time_s + phases).sum(axis=0) * reach * width / math.sqrt(3)
        offsets = cv2.resize(np.dstack(sway).astype(np.float32), (width, height))
        bent = cv2.remap(frame.gray, places + offsets, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        yield Frame(np.asarray(bent, np.uint8), frame.time_s)


def stutter(frames: Iterable[Frame], rng: Generator, strength: float) -> Iterator[Frame]:
    """Frames are repeated, dropped, and stamped a little early or late."""
    shown, stuck_until_s, drops, last_s = None, -1.0, False, -1.0
    for frame in frames:
        if shown is None or frame.time_s >= stuck_until_s:
            shown = frame.gray
            if rng.random() < 0.25 * strength:
                stuck_until_s, drops = (
                    frame.time_s + rng.uniform(0.05, 0.1 + 0.25 * strength),
                    rng.random() < 0.5,
                )
        elif drops:
            continue
        last_s = max(last_s + 1e-3, frame.time_s + rng.uniform(-0.015, 0.015) * strength)
        yield Frame(shown, last_s)


NUISANCES: dict[str, Nuisance] = {
    nuisance.__name__: nuisance
    for nuisance in (lights, hunting, bands, darkness, rain, insect, web, shake, foliage, stutter)
}
