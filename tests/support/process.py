"""The real command line in a process of its own, with a fake GPIO board.

    python -m support.process BOARD_FOLDER real|held|painted|hanging ARGUMENTS...

`held` is real, but its looks wait for the file that LOOKS_WAIT_FOR names. `painted` reads scores from the
picture. `hanging` adds a Pi camera that fails and then never closes.
"""

import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path


@contextmanager
def fightcam(board, *arguments, mode="painted", env=None, **options):
    command = [sys.executable, "-m", "support.process", board.folder, mode, *map(str, arguments)]
    env = (
        os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "OPENBLAS_NUM_THREADS": "1"} | (env or {})
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(command, env=env, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def finished(board, *arguments, timeout_s=120, **options):
    with fightcam(board, *arguments, **options) as process:
        output, errors = process.communicate(timeout=timeout_s)
    return subprocess.CompletedProcess(arguments, process.returncode, output, errors)


def _held_network(embedder):
    from fightcam.detection.verifier.embedder import load_live
    from support.waiting import wait_for

    network = load_live(embedder)
    return lambda pictures: wait_for(Path(os.environ["LOOKS_WAIT_FOR"]).exists) and network(pictures)


def _main(folder, mode):
    from fightcam.camera import reader
    from fightcam.camera.setup import Factories
    from fightcam.cli.app import main
    from fightcam.cli.commands import run
    from support.camera import PaintedDetector, Scene
    from support.gpio import FakeBoard
    from support.picamera import FakePiCamera

    FakeBoard(folder).install()
    if mode == "held":
        run.Service = partial(run.Service, factories=Factories(network=_held_network))
    elif mode != "real":
        run.Service = partial(run.Service, factories=Factories(detector=lambda *_: (PaintedDetector(), 0.5)))
    if mode == "hanging":
        device = FakePiCamera(Scene().draw)
        device.delivering = False
        device.may_close.clear()
        sys.modules.update(device.modules())
        reader.HANG_S = 2.0
    main()


if __name__ == "__main__":
    _main(sys.argv.pop(1), sys.argv.pop(1))
