"""Who does what, and when, in the simulated scene."""

import bisect
import math

import numpy as np

from fightcam.sources.demo_people import Pose

DURATION_S = 20.0
BRAWL_START_S = 7.0
BRAWL_END_S = 13.0

_MEET_S, _PART_S = 6.0, 14.4
_WALK_M_PER_S = 0.85
_STRIDE_M = 1.1
_APART_M = 0.55  # from the middle, when the two stand face to face

Pair = tuple[Pose, Pose]


class Script:
    """Two people meet, brawl and part, while a third passes behind them."""

    def __init__(self, random: np.random.Generator) -> None:
        facing = (Pose(-_APART_M, 0, 0), Pose(_APART_M, 0, math.pi))
        turned = (Pose(-_APART_M, 0, -math.pi), Pose(_APART_M, 0, 0))
        keys = [(_MEET_S, facing), (BRAWL_START_S, facing), *_brawl(random), (BRAWL_END_S, facing)]
        keys += [(BRAWL_END_S + 0.3, facing), (_PART_S, turned)]
        self._times = [time_s for time_s, _ in keys]
        self._keys = np.array([pair for _, pair in keys])

    def poses(self, time_s: float) -> list[Pose]:
        passer_by = _walk(5.3 - 0.55 * time_s, 2.6, math.pi, 0.55 * time_s, 0.7)
        if _MEET_S <= time_s < _PART_S:
            index = bisect.bisect_right(self._times, time_s) - 1
            part = (time_s - self._times[index]) / (self._times[index + 1] - self._times[index])
            eased = part * part * (3 - 2 * part)
            pair = self._keys[index] * (1 - eased) + self._keys[index + 1] * eased
            return [*(Pose(*pose) for pose in pair.tolist()), passer_by]

        arriving = time_s < _MEET_S
        away_s = _MEET_S - time_s if arriving else time_s - _PART_S
        pace = math.tanh(away_s / 0.6)
        away_m = _WALK_M_PER_S * 0.6 * math.log(math.cosh(away_s / 0.6))
        walked_m = -away_m if arriving else away_m
        first, second = (0.0, math.pi) if arriving else (math.pi, 0.0)
        return [
            _walk(-_APART_M - away_m, 0, first, walked_m, pace),
            _walk(_APART_M + away_m, 0, second, walked_m + 0.3, pace),
            passer_by,
        ]


def _walk(x: float, depth: float, heading: float, walked_m: float, pace: float) -> Pose:
    phase = 2 * math.pi * walked_m / _STRIDE_M
    swing, lift = pace * math.sin(phase), pace * math.cos(phase)
    stance = 0.06 * (1 - pace)
    return Pose(
        x,
        depth,
        heading,
        hips=0.94 - 0.025 * swing**2,
        left_hand_forward=0.03 - 0.12 * swing,
        right_hand_forward=0.03 + 0.12 * swing,
        left_foot_forward=stance + 0.25 * swing,
        left_foot_up=0.06 * max(lift, 0),
        right_foot_forward=-stance - 0.25 * swing,
        right_foot_up=0.06 * max(-lift, 0),
    )


def _brawl(random: np.random.Generator) -> list[tuple[float, Pair]]:
    """Key poses: one goes for the other, who reels back, and the pair staggers and wheels about."""
    keys: list[tuple[float, Pair]] = []
    time_s, x, turn, attacker = BRAWL_START_S, 0.0, 0.0, 0
    while (time_s := time_s + random.uniform(0.2, 0.32)) < BRAWL_END_S - 0.3:
        move = random.choice(["punch", "shove", "kick", "grapple"], p=[0.4, 0.2, 0.12, 0.28])
        x = 0.8 * x + (1 - 2 * attacker) * random.uniform(0.15, 0.4)
        turn = 0.5 * turn + random.normal(0, 0.7 if move == "grapple" else 0.3)
        half_gap = {"punch": 0.33, "shove": 0.45, "kick": 0.48, "grapple": 0.24}[move]
        pair = []
        for person, side in enumerate((-half_gap, half_gap)):
            heading = turn + person * math.pi + random.normal(0, 0.35)
            stance = _stance(random, Pose(x + side * math.cos(turn), side * math.sin(turn), heading))
            pair.append(
                _attack(random, stance, move) if person == attacker else _recoil(random, stance, move)
            )
        keys.append((time_s, (pair[0], pair[1])))
        if random.random() < 0.6:
            attacker = 1 - attacker
    return keys


def _stance(random: np.random.Generator, pose: Pose) -> Pose:
    step = random.choice([-1, 1]) * random.uniform(0.15, 0.42)
    return pose._replace(
        hips=random.uniform(0.7, 0.88),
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
        return pose._replace(lean=-0.35, left_foot_forward=0.8, left_foot_up=0.75, right_foot_forward=-0.1)
    pose = pose._replace(lean=random.uniform(0.25, 0.65))
    left, right = (True, False) if random.random() < 0.5 else (False, True)
    if left or move != "punch":
        pose = pose._replace(left_hand_forward=0.58, left_hand_up=random.uniform(-0.1, 0.25))
    if right or move != "punch":
        pose = pose._replace(right_hand_forward=0.58, right_hand_up=random.uniform(-0.1, 0.25))
    return pose


def _recoil(random: np.random.Generator, pose: Pose, move: str) -> Pose:
    doubled_over = move in ("grapple", "kick")
    return pose._replace(lean=random.uniform(0.4, 0.9) if doubled_over else random.uniform(-0.5, -0.15))
