"""How many hard cuts `fightcam shots` finds in gray reels of real clips, and how many it makes up."""

import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click

from fightcam.frames import Frame
from fightcam.motion.sampler import resized
from fightcam.shots.cuts import mark_cuts
from fightcam.sources.file import read_video
from fightcam.training.dataset import Clip, load_clips

FRAMES, FPS, SHAPE = 40, 25, (240, 320)


def measure(name: str, clips: list[Clip]) -> None:
    joins = set()

    def reel() -> Iterator[Frame]:
        count = 0
        for clip in clips:
            joins.add(count)
            for frame in islice(read_video(clip.path), FRAMES):
                yield Frame(resized(frame.gray, SHAPE), count / FPS)
                count += 1

    starts = [small_frame.starts_shot for small_frame in mark_cuts(reel())]
    found = {index for index, starts_shot in enumerate(starts) if starts_shot}
    right, others = len(found & joins) - 1, len(found - joins)
    click.echo(f"{name}: {right} of {len(joins) - 1} cuts; {others} others in {len(starts)} frames")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    for name in ("surveillance", "vioperu", "ut-interaction", "violent-flows"):
        clips = load_clips(data, [name])
        measure(f"{name}, shuffled", random.Random(0).sample(clips, len(clips)))
    measure(
        "surveillance, scene by scene",
        sorted(load_clips(data, ["surveillance"]), key=lambda clip: clip.scene),
    )


if __name__ == "__main__":
    main()
