"""The simulated scene's background, and how its metres map to pixels."""

import cv2
import numpy as np

from fightcam.frames import Floats, Image

WIDTH, HEIGHT = 640, 480
_WALL_FOOT = 272
_CAMERA_DISTANCE_M = 11.0
_HORIZON, _GROUND_BELOW_HORIZON, _PIXELS_PER_M = -280, 690, 150


def pixels_per_metre(depth: float) -> float:
    return _PIXELS_PER_M * _CAMERA_DISTANCE_M / (_CAMERA_DISTANCE_M + depth)


def project(x: float, depth: float, height: float) -> tuple[float, float]:
    """The pixel of a point `x` metres right of, `depth` behind and `height` above the scene's middle."""
    scale = pixels_per_metre(depth)
    return WIDTH / 2 + x * scale, _HORIZON + _GROUND_BELOW_HORIZON * scale / _PIXELS_PER_M - height * scale


def draw_street() -> Image:
    random = np.random.default_rng(0)
    street = np.full((HEIGHT, WIDTH, 3), (112, 118, 122), np.uint8)
    _pave(street, random)
    _build_wall(street, random)
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    light = 1.12 - 0.4 * (((columns - 330) / 420) ** 2 + ((rows - 290) / 400) ** 2)
    wear = 0.05 * _grain(random, 40) + 0.03 * _grain(random, 7) + 0.035 * _grain(random, 2)
    lit = cv2.GaussianBlur(street, (0, 0), 0.7) * (light + wear)[..., None]
    street = lit.clip(0, 250).astype(np.uint8)
    street[-30:] //= 3
    cv2.putText(
        street,
        "SIMULATED SCENE",
        (12, HEIGHT - 10),
        cv2.FONT_HERSHEY_SIMPLEX,
        0.5,
        (235,) * 3,
        1,
        cv2.LINE_AA,
    )
    return street


def _grain(random: np.random.Generator, size: int) -> Floats:
    coarse = random.standard_normal((HEIGHT // size, WIDTH // size), np.float32)
    return np.asarray(cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC), np.float32)


def _pave(street: Image, random: np.random.Generator) -> None:
    for row, depth in enumerate(np.arange(-2.6, 5.0, 0.7)):
        for x in np.arange(-6.0, 6.0, 0.7) + 0.35 * (row % 2):
            corners = [(x, depth), (x + 0.68, depth), (x + 0.68, depth + 0.66), (x, depth + 0.66)]
            slab = np.array([project(across, back, 0) for across, back in corners], np.int32)
            colour = np.array([146, 152, 156]) + random.normal(0, 5)
            cv2.fillConvexPoly(street, slab, colour.tolist(), cv2.LINE_AA)
    cv2.ellipse(street, (556, 420), (48, 17), 0, 0, 360, (84, 88, 92), -1, cv2.LINE_AA)
    cv2.ellipse(street, (556, 420), (37, 12), 0, 0, 360, (108, 112, 116), 1, cv2.LINE_AA)


def _build_wall(street: Image, random: np.random.Generator) -> None:
    street[:_WALL_FOOT] = (112, 120, 132)
    for row, top in enumerate(range(0, _WALL_FOOT - 12, 12)):
        for left in range(-16 * (row % 2), WIDTH, 32):
            colour = np.array([78, 94, 138]) * random.normal(1, 0.08)
            cv2.rectangle(street, (left, top), (left + 30, top + 10), colour.tolist(), -1)
    street[_WALL_FOOT - 20 : _WALL_FOOT] = (92, 97, 102)
    top, paint = 26, (48, 58, 40)
    for left, right, bottom in ((24, 196, 178), (264, 376, _WALL_FOOT - 3), (444, 616, 178)):
        glow = np.linspace((120, 178, 206), (58, 84, 104), bottom - top)
        street[top:bottom, left:right] = glow[:, None]
        for bar in np.linspace(left, right, (right - left) // 80 + 1).astype(int).tolist():
            cv2.line(street, (bar, top), (bar, bottom), paint, 4)
        cv2.line(street, (left, top + 36), (right, top + 36), paint, 4)
        cv2.rectangle(street, (left, top), (right, bottom), paint, 7)
    for middle in (228, 412):
        for across, up in random.normal(0, 10, (80, 2)).astype(int).tolist():
            leaf = np.array([52, 104, 62]) * random.uniform(0.6, 1.3)
            cv2.circle(street, (middle + across, 216 + up), 5, leaf.tolist(), -1, cv2.LINE_AA)
        cv2.rectangle(street, (middle - 16, 240), (middle + 16, _WALL_FOOT + 8), (66, 70, 76), -1)
