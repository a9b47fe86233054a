"""CPU time of the pre-fight watcher beside OpenCV's MOG2, on the opening of each video at 320x240."""

import time
from itertools import takewhile
from pathlib import Path

import click
import cv2
import numpy as np

from fightcam.frames import Frame
from fightcam.phases.live import PreFightWatcher
from fightcam.phases.observer import STEP_S
from fightcam.sources.file import read_video

_SECONDS = 10


@click.command(help=__doc__)
@click.argument("videos", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(videos: tuple[Path, ...]) -> None:
    cv2.setNumThreads(1)
    click.echo("ms per frame: MOG2, watcher, watcher per analysed frame")
    for video in videos:
        frames = [
            Frame(np.asarray(cv2.resize(frame.gray, (320, 240)), np.uint8), frame.time_s)
            for frame in takewhile(lambda frame: frame.time_s < _SECONDS, read_video(video))
        ]
        mog2_s = watcher_s = float("inf")
        for _ in range(3):
            mog2, watcher = cv2.createBackgroundSubtractorMOG2(), PreFightWatcher()
            start = time.process_time()
            for frame in frames:
                mog2.apply(frame.gray)
            middle = time.process_time()
            for frame in frames:
                watcher.push(frame)
            mog2_s, watcher_s = min(mog2_s, middle - start), min(watcher_s, time.process_time() - middle)
        analysed = min(len(frames), frames[-1].time_s / STEP_S)
        times_s = (mog2_s / len(frames), watcher_s / len(frames), watcher_s / analysed)
        click.echo("".join(f"{seconds * 1000:7.2f}" for seconds in times_s) + f"  {video.name}")


if __name__ == "__main__":
    main()
