"""Benchmarks. Run each from the repository's root, as in: python -m scripts.bench.whole"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))  # for its RTSP camera, broker and fake board
