"""Makes models/upright.npz: linear weights that say which quarter turn of a picture is the upright one.

It prints how the camera's check does on scenes that are held out, as they are and in each other turn.
"""

from collections import defaultdict
from itertools import islice, takewhile
from pathlib import Path

import click
import numpy as np
from sklearn.linear_model import Ridge

from fightcam.camera.movers import MoverFinder
from fightcam.camera.view_check import (
    FEWEST_VIEWS,
    TURNED_LEAD,
    VIEW_STEP_S,
    is_enough,
    turned_appearances,
    turned_lead,
)
from fightcam.detection.zones import WatchedArea
from fightcam.frames import Floats
from fightcam.sources.file import read_video
from fightcam.training.dataset import load_clips

SETS = (
    "surveillance",
    "vioperu",
    "ut-interaction",
    "calm",
    "lively",
    "scuffles",
    "cctv-actions",
    "shops",
    "street",
)
VIEWS_OF_A_SCENE, SECONDS_OF_A_CLIP, FOLDS, RIDGE = 100, 20, 5, 600


def views_of(clip: Path) -> list[Floats]:
    finder, viewed_s, views = MoverFinder(WatchedArea()), -np.inf, []
    for frame in takewhile(lambda frame: frame.time_s < SECONDS_OF_A_CLIP, read_video(clip)):
        if (mover := finder.push(frame)) and frame.time_s - viewed_s >= VIEW_STEP_S:
            viewed_s = frame.time_s
            views.append(turned_appearances(frame, mover.box))
    return views


def seen_at_once(ratings: Floats) -> Floats:
    """The rows that the camera takes before it only glances."""
    return next((ratings[:count] for count in range(len(ratings)) if is_enough(ratings[:count])), ratings)


def fit(scenes: list[Floats]) -> Floats:
    rows = np.concatenate(scenes)
    weights = np.concatenate([np.full(4 * len(one), len(one) ** -0.7) for one in scenes])
    scale = rows.std(axis=(0, 1)) + 0.02
    centred = ((rows - rows.mean(axis=1, keepdims=True)) / scale).reshape(len(weights), -1)
    ridge = Ridge(RIDGE, fit_intercept=False).fit(
        centred, np.tile([0.75, -0.25, -0.25, -0.25], len(rows)), weights
    )
    return (ridge.coef_ / scale).astype(np.float32)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
def main(data: Path, output: Path) -> None:
    views: dict[str, list[Floats]] = defaultdict(list)
    for clip in load_clips(data, SETS):
        if (room := VIEWS_OF_A_SCENE - len(views[clip.scene])) > 0:
            views[clip.scene] += islice(views_of(clip.path), room)
    scenes = [np.array(one) for _, one in sorted(views.items()) if one]
    leads = []
    for fold in range(FOLDS):
        weights = fit([one for index, one in enumerate(scenes) if index % FOLDS != fold])
        tested = [one @ weights for one in scenes[fold::FOLDS] if len(one) >= FEWEST_VIEWS]
        leads += [
            [turned_lead(seen_at_once(np.roll(one, turns, axis=1))) for turns in range(4)] for one in tested
        ]
    called_turned = (np.array(leads) > TURNED_LEAD).sum(axis=0).tolist()
    click.echo(f"Of {len(leads)} scenes, called turned after 0, 1, 2 and 3 quarter turns: {called_turned}")
    np.savez_compressed(output, allow_pickle=False, weights=fit(scenes))


if __name__ == "__main__":
    main()
