"""Draws the simulated scene's people: jointed, shaded and in patterned clothes."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from fightcam.frames import Image
from fightcam.sources.demo_street import WIDTH, pixels_per_metre, project

Colour = tuple[float, float, float]
Point = tuple[float, float]

_THIGH_M, _UPPER_ARM_M, _TORSO_M = 0.45, 0.3, 0.52
_SUBPIXEL_BITS = 4


class Pose(NamedTuple):
    """A drawn person, in metres and radians. Hands count from the shoulders, feet from below the hips."""

    x: float
    depth: float
    heading: float
    """0 faces right, and pi faces left."""

    hips: float = 0.94
    lean: float = 0.03
    left_hand_forward: float = 0.03
    left_hand_up: float = -0.57
    right_hand_forward: float = 0.03
    right_hand_up: float = -0.57
    left_foot_forward: float = 0.06
    left_foot_up: float = 0.0
    right_foot_forward: float = -0.06
    right_foot_up: float = 0.0


class Outfit(NamedTuple):
    top: Colour
    pattern: Colour
    trousers: Colour
    skin: Colour
    hair: Colour


OUTFITS = (
    Outfit((48, 52, 150), (30, 30, 84), (84, 58, 40), (128, 156, 200), (28, 32, 44)),
    Outfit((214, 212, 204), (160, 140, 120), (42, 42, 44), (92, 120, 166), (22, 22, 24)),
    Outfit((70, 104, 88), (52, 78, 66), (70, 76, 86), (136, 164, 204), (60, 92, 128)),
)


def draw_person(canvas: Image, pose: Pose, outfit: Outfit) -> None:
    scale = pixels_per_metre(pose.depth)
    ground = project(pose.x, pose.depth, 0)
    if not -scale < ground[0] < WIDTH + scale:
        return
    cos, sin = math.cos(pose.heading), math.sin(pose.heading)

    def place(point: Point, left: float = 0.0) -> Point:
        forward, up = point
        return project(pose.x + forward * cos - left * sin, pose.depth + forward * sin + left * cos, up)

    hips = (0.0, pose.hips)
    spine = (math.sin(pose.lean), math.cos(pose.lean))
    shoulders = (spine[0] * _TORSO_M, pose.hips + spine[1] * _TORSO_M)

    def leg(side: float, forward: float, up: float) -> None:
        knee, ankle = _reach(hips, (forward, up + 0.05), _THIGH_M, bend=1)
        toe = (ankle[0] + 0.14, ankle[1] - 0.02)
        hip_at, knee_at, ankle_at, toe_at = (place(joint, 0.11 * side) for joint in (hips, knee, ankle, toe))
        _limb(canvas, ankle_at, toe_at, 0.08 * scale, (30, 30, 32))
        _limb(canvas, knee_at, ankle_at, 0.125 * scale, outfit.trousers, _shade(outfit.trousers, 0.7))
        _limb(canvas, hip_at, knee_at, 0.17 * scale, outfit.trousers, _shade(outfit.trousers, 0.7))

    def arm(side: float, forward: float, up: float) -> None:
        elbow, hand = _reach(shoulders, (shoulders[0] + forward, shoulders[1] + up), _UPPER_ARM_M, bend=-1)
        shoulder_at, elbow_at, hand_at = (place(joint, 0.21 * side) for joint in (shoulders, elbow, hand))
        _limb(canvas, elbow_at, hand_at, 0.075 * scale, outfit.skin)
        _limb(canvas, shoulder_at, elbow_at, 0.105 * scale, _shade(outfit.top, 0.85), outfit.pattern)

    left = (1, pose[5:7], pose[9:11])
    right = (-1, pose[7:9], pose[11:13])
    far, near = (left, right) if cos > 0 else (right, left)
    _cast_shadow(canvas, ground, scale)
    arm(far[0], *far[1])
    leg(far[0], *far[2])
    leg(near[0], *near[2])
    chest, waist = (shoulders[0] - 0.07 * spine[0], shoulders[1] - 0.07 * spine[1]), (0.0, pose.hips + 0.1)
    neck = (shoulders[0] + 0.14 * spine[0], shoulders[1] + 0.14 * spine[1])
    _limb(canvas, place(shoulders), place(neck), 0.09 * scale, _shade(outfit.skin, 0.8))
    _limb(canvas, place(waist), place(chest), (0.29 + 0.1 * abs(sin)) * scale, outfit.top, outfit.pattern)
    head = (shoulders[0] + 0.24 * spine[0], shoulders[1] + 0.24 * spine[1])
    _stroke(canvas, place(head), place((head[0] - 0.01, head[1] + 0.02)), 0.2 * scale, outfit.hair)
    _limb(
        canvas,
        place((head[0] + 0.03, head[1])),
        place((head[0] + 0.04, head[1] - 0.05)),
        0.14 * scale,
        outfit.skin,
    )
    arm(near[0], *near[1])


def _reach(root: Point, target: Point, bone: float, bend: int) -> tuple[Point, Point]:
    """The middle joint and the end of a limb of two equal bones that reaches for `target`."""
    forward, up = target[0] - root[0], target[1] - root[1]
    direction = math.atan2(up, forward)
    length = min(math.hypot(forward, up), 2 * bone)
    upper = direction + bend * math.acos(length / (2 * bone))
    return (
        (root[0] + bone * math.cos(upper), root[1] + bone * math.sin(upper)),
        (root[0] + length * math.cos(direction), root[1] + length * math.sin(direction)),
    )


def _limb(
    canvas: Image, start: Point, end: Point, width: float, colour: Colour, folds: Colour | None = None
) -> None:
    _stroke(canvas, start, end, width, _shade(colour, 0.72))
    _stroke(canvas, (start[0] - 1, start[1] - 1), (end[0] - 1, end[1] - 1), 0.65 * width, colour)
    if folds is None:
        return
    along = (end[0] - start[0], end[1] - start[1])
    half = 0.42 * width / max(math.hypot(*along), 1.0)
    for position, slant in ((0.08, 0.1), (0.35, -0.07), (0.6, 0.05), (0.9, -0.1)):
        x, y = start[0] + position * along[0], start[1] + position * along[1]
        dx, dy = -along[1] * half + slant * along[0], along[0] * half + slant * along[1]
        _stroke(canvas, (x - dx, y - dy), (x + dx, y + dy), width / 9, folds)


def _stroke(canvas: Image, start: Point, end: Point, width: float, colour: Colour) -> None:
    unit = 1 << _SUBPIXEL_BITS
    ends = [(round(x * unit), round(y * unit)) for x, y in (start, end)]
    cv2.line(canvas, ends[0], ends[1], colour, max(1, round(width)), cv2.LINE_AA, _SUBPIXEL_BITS)


def _shade(colour: Colour, factor: float) -> Colour:
    return colour[0] * factor, colour[1] * factor, colour[2] * factor


def _cast_shadow(canvas: Image, ground: Point, scale: float) -> None:
    x, y = ground
    left, right = max(0, int(x - scale)), min(WIDTH, int(x + scale))
    top, bottom = int(y - 0.25 * scale), min(len(canvas), int(y + 0.25 * scale))
    if right <= left:
        return
    across = np.exp(-(((np.arange(left, right) - x) / (0.42 * scale)) ** 2))
    down = np.exp(-(((np.arange(top, bottom) - y) / (0.11 * scale)) ** 2))
    light = (255 - 110 * np.outer(down, across)).astype(np.uint8)
    patch = canvas[top:bottom, left:right]
    patch[:] = cv2.multiply(patch, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), scale=1 / 255)
