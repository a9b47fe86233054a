"""Prints every window's score for some videos, or compares two such lists from different processors."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from fightcam.detection.detector import Detector, load_fight_model
from fightcam.motion.native import BACKENDS
from fightcam.sources.file import read_video

TOLERANCE = 0.01


def measure(videos: list[Path]) -> dict[str, Any]:
    detector = Detector(load_fight_model())
    scores = [assessment.score for video in videos for assessment in detector.assess(read_video(video))]
    return {"backend": BACKENDS[0], "scores": scores}


def compare(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    if theirs["backend"] != "neon":
        sys.exit(f"error: the arm64 root used the {theirs['backend']} back end")
    if len(set(ours["scores"])) < 2:
        sys.exit("error: the videos are too short or too still to compare anything")
    gap = max(abs(a - b) for a, b in zip(ours["scores"], theirs["scores"], strict=True))
    print(
        f"{len(ours['scores'])} windows, scores from {min(ours['scores']):.3f} to {max(ours['scores']):.3f}: "
        f"neon differs from {ours['backend']} by at most {gap:.1e}"
    )
    if not gap <= TOLERANCE:
        sys.exit(f"error: that is more than {TOLERANCE}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--against", type=Path, help="what this script printed in the arm64 root")
    arguments = parser.parse_args()
    ours = measure(arguments.videos)
    if arguments.against:
        compare(ours, json.loads(arguments.against.read_bytes()))
    else:
        print(json.dumps(ours))


if __name__ == "__main__":
    main()
