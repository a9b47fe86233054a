"""`scan` of a mostly empty recording, beside decoding it and beside a scan that skips nothing.

The recording is real fights, each after its first picture has been held with sensor noise.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import cv2

from fightcam.search.scanner import Scanner, Viewer
from fightcam.search.settings import ScanSettings

from .scan import cpu_s, decode
from .streams import FPS, SIZES
from .waking import fight_clips, programmes

_SAME_S = 3.0


def write_recording(path: Path, clips: list[Path], still_s: float, height: int) -> None:
    ((packets, _),) = programmes(clips, 1, still_s, height).values()
    command = ["ffmpeg", "-v", "error", "-r", str(FPS), "-f", "h264", "-i", "-", "-c", "copy", str(path)]
    subprocess.run(command, input=b"".join(packets), check=True)


def alerts_s(path: Path, name: str, viewer: Viewer | None, decoding_s: float) -> list[float]:
    scanner, started_s = Scanner(ScanSettings.load(None, None, None, None)), time.process_time()
    result = scanner.scan(path, viewer).result
    ratio = (time.process_time() - started_s) / decoding_s
    print(f"{name}: {ratio:.2f} of decoding; {len(result.events)} fights in {result.duration_s / 60:.1f} min")
    return [fight.alert_s for fight in result.events]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--clips", type=int, default=12, help="taken at random, with a fixed seed")
    parser.add_argument("--still", type=float, default=290, help="seconds before each fight")
    parser.add_argument("--height", type=int, choices=SIZES, default=360)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recording.mp4")
        write_recording(path, fight_clips(options.data, options.clips), options.still, options.height)
        decoding_s = cpu_s(lambda: decode(path))
        print(f"decoding: {decoding_s:.1f} s of CPU")
        skipping = alerts_s(path, "scan", None, decoding_s)
        whole = alerts_s(path, "every frame", lambda *_: None, decoding_s)
    apart_s = [abs(one - other) for one in skipping for other in whole if abs(one - other) < _SAME_S]
    print(f"{len(apart_s)} by both, at most {max(apart_s, default=0):.2f} s apart")


if __name__ == "__main__":
    main()
