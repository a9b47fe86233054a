"""Who does what, and when, in the simulated scene."""

import bisect
import math
from collections.abc import Iterator

import numpy as np

from fightcam.sources.demo_people import Pose

DURATION_S = 20.0
BRAWL_START_S = 7.0
BRAWL_END_S = 13.0

_WALK_M_PER_S = 0.7
_SETTLE_S = 0.6  # to get up to speed, or to stop
_STRIDE_M = 1.1
_BLOW_S = (0.26, 0.4)

Keys = list[tuple[float, Pose]]


class Script:
    """One person waits by the door. Two more meet, all three brawl, and each leaves the way they came."""

    def __init__(self, random: np.random.Generator) -> None:
        left, right = _trade_blows(random)
        self._parts = (
            _Part(Pose(-0.55, 0, 0), 6.0, left),
            _Part(Pose(0.55, 0, math.pi), 6.3, right),
            _Part(Pose(0.1, 1.3, math.pi), 4.4, _wade_in(random)),
        )

    def poses(self, time_s: float) -> list[Pose]:
        return [part.pose(time_s) for part in self._parts]


class _Part:
    def __init__(self, standing: Pose, arrives_s: float, brawl: Keys) -> None:
        self._standing = standing
        self._turned = standing._replace(heading=standing.heading - math.pi)
        keys = [(arrives_s, standing), (BRAWL_START_S, standing), *brawl, (BRAWL_END_S, standing)]
        keys += [(BRAWL_END_S + 0.3, standing), (BRAWL_END_S + 1.4, self._turned)]
        self._times = [time_s for time_s, _ in keys]
        self._poses = np.array([pose for _, pose in keys])

    def pose(self, time_s: float) -> Pose:
        if time_s < self._times[0]:
            return _walk(self._standing, time_s - self._times[0])
        if time_s >= self._times[-1]:
            return _walk(self._turned, time_s - self._times[-1])
        index = bisect.bisect_right(self._times, time_s) - 1
        part = (time_s - self._times[index]) / (self._times[index + 1] - self._times[index])
        eased = part * part * (3 - 2 * part)
        return Pose(*(self._poses[index] * (1 - eased) + self._poses[index + 1] * eased).tolist())


def _walk(standing: Pose, since_s: float) -> Pose:
    """The pose of somebody who walks ahead, `since_s` after standing still, or before if negative."""
    pace = math.tanh(abs(since_s) / _SETTLE_S)
    walked_m = math.copysign(_WALK_M_PER_S * _SETTLE_S * math.log(math.cosh(since_s / _SETTLE_S)), since_s)
    phase = 2 * math.pi * walked_m / _STRIDE_M
    swing, lift = pace * math.sin(phase), pace * math.cos(phase)
    stance = standing.left_foot_forward * (1 - pace)
    return standing._replace(
        x=standing.x + walked_m * math.cos(standing.heading),
        hips=standing.hips - 0.025 * swing**2,
        left_hand_forward=standing.left_hand_forward - 0.12 * swing,
        right_hand_forward=standing.right_hand_forward + 0.12 * swing,
        left_foot_forward=stance + 0.25 * swing,
        left_foot_up=0.06 * max(lift, 0),
        right_foot_forward=-stance - 0.25 * swing,
        right_foot_up=0.06 * max(-lift, 0),
    )


def _blows(random: np.random.Generator) -> Iterator[tuple[float, str]]:
    time_s = BRAWL_START_S
    while (time_s := time_s + random.uniform(*_BLOW_S)) < BRAWL_END_S - 0.3:
        yield time_s, random.choice(["punch", "shove", "kick", "grapple"], p=[0.3, 0.15, 0.45, 0.1])


def _trade_blows(random: np.random.Generator) -> tuple[Keys, Keys]:
    """Key poses of the pair: one attacks, the other reels back, and both stagger and wheel about."""
    pair: tuple[Keys, Keys] = ([], [])
    x, turn, attacker = 0.0, 0.0, 0
    for time_s, move in _blows(random):
        x = 0.8 * x + (1 - 2 * attacker) * random.uniform(0.02, 0.08)
        turn = 0.5 * turn + random.normal(0, 0.4 if move == "grapple" else 0.18)
        half_gap = {"punch": 0.4, "shove": 0.54, "kick": 0.58, "grapple": 0.3}[move]
        for person, side in enumerate((-half_gap, half_gap)):
            heading = turn + person * math.pi + random.normal(0, 0.3)
            stance = _stance(random, Pose(x + side * math.cos(turn), side * math.sin(turn), heading))
            pair[person].append((time_s, (_attack if person == attacker else _recoil)(random, stance, move)))
        if random.random() < 0.7:
            attacker = 1 - attacker
    return pair


def _wade_in(random: np.random.Generator) -> Keys:
    """Key poses of the third person, who lunges at the pair from behind and is thrown back."""
    keys = []
    for time_s, move in _blows(random):
        place = Pose(random.normal(0.15, 0.12), random.uniform(1.0, 1.3), math.pi + random.normal(0.6, 0.35))
        keys.append(
            (time_s, (_attack if random.random() < 0.5 else _recoil)(random, _stance(random, place), move))
        )
    return keys


def _stance(random: np.random.Generator, pose: Pose) -> Pose:
    step = random.choice([-1, 1]) * random.uniform(0.22, 0.46)
    return pose._replace(
        hips=random.uniform(0.66, 0.92),
        left_hand_forward=random.uniform(-0.2, 0.4),
        left_hand_up=random.uniform(-0.4, 0.3),
        right_hand_forward=random.uniform(-0.2, 0.4),
        right_hand_up=random.uniform(-0.4, 0.3),
        left_foot_forward=step - 0.08,
        left_foot_up=random.uniform(0, 0.1),
        right_foot_forward=-step - 0.08,
    )


def _attack(random: np.random.Generator, pose: Pose, move: str) -> Pose:
    if move == "kick":
        return pose._replace(lean=-0.42, left_foot_forward=0.8, left_foot_up=0.75, right_foot_forward=-0.1)
    pose = pose._replace(lean=random.uniform(0.3, 0.78))
    left, right = (True, False) if random.random() < 0.5 else (False, True)
    if left or move != "punch":
        pose = pose._replace(left_hand_forward=0.58, left_hand_up=random.uniform(-0.1, 0.25))
    if right or move != "punch":
        pose = pose._replace(right_hand_forward=0.58, right_hand_up=random.uniform(-0.1, 0.25))
    return pose


def _recoil(random: np.random.Generator, pose: Pose, move: str) -> Pose:
    doubled_over = move in ("grapple", "kick")
    return pose._replace(lean=random.uniform(0.5, 1.05) if doubled_over else random.uniform(-0.6, -0.2))
