"""Makes models/ordinary.npz: regions and looks of normal footage that the shipped model rates highly."""

from pathlib import Path

import click
import numpy as np

from fightcam.detection.detector import load_fight_model
from fightcam.detection.verifier.head import look_type, read_head
from fightcam.training.dataset import load_clips
from fightcam.training.fight.clip_features import observe_clips
from fightcam.training.fight.fitting import margin_by
from fightcam.training.fight.looks import embed_candidates, propose
from fightcam.training.fight.mining import mine

SETS = ("calm", "lively", "vioperu", "shops")
REGIONS, BLOCKS, LOOKS = 1000, 10, 160


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
def main(data: Path, output: Path) -> None:
    model, rng = load_fight_model(), np.random.default_rng(0)
    clips = [clip for clip in load_clips(data, SETS) if not clip.is_fight]
    observed_clips = observe_clips(clips, model.card.features, 0)
    examples = mine(observed_clips, margin_by(model), rng)
    chosen = rng.choice(
        len(examples.weights), REGIONS, replace=False, p=examples.weights / examples.weights.sum()
    )
    blocks = np.split(
        examples.features[np.sort(chosen)], BLOCKS
    )  # in order, so that the halves share few scenes
    arrays = {"regions_to_learn": np.vstack(blocks[::2]), "regions_to_stay_above": np.vstack(blocks[1::2])}

    head = read_head(model)
    assert head is not None
    best = {
        one.clip: max(found, key=lambda c: c.motion_margin)
        for one in observed_clips
        if (found := propose(one, model, head.rule))
    }
    kept = sorted(best, key=lambda clip: -best[clip].motion_margin)[:LOOKS]
    looks = embed_candidates(head.embedder, {clip: [best[clip]] for clip in kept}, ["colour"]).values()
    stored = {name: rows.astype(np.float16) for name, rows in arrays.items()}
    rows = np.concatenate([one.rows("colour") for one in looks])
    stored[head.embedder.id] = rows.astype(look_type(head.embedder.width, "<f2"))
    np.savez_compressed(output, allow_pickle=False, **stored)


if __name__ == "__main__":
    main()
