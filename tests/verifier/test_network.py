import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fightcam.detection.verifier.head import unit_rows
from fightcam.detection.verifier.xclip import weights
from fightcam.detection.verifier.xclip.network import XClipNetwork, split
from support.footage import reference_pictures


@pytest.mark.parametrize("frames", [4, 8])
def test_the_converted_network_agrees_with_the_original(frames):
    """scripts/models/reference_embedding.py stored PyTorch's answers. Eight-bit weights cost up to 0.02."""
    originals = np.split(np.load(Path(__file__).with_name("original.npz"))[str(frames)], [768, 1536], axis=1)
    outputs = map(split, map(XClipNetwork(), reference_pictures(frames)))
    converted = zip(
        *((tokens.mean(axis=0), tokens.std(axis=0), video) for tokens, video in outputs), strict=True
    )
    means, deviations, videos = (
        unit_rows(np.array(ours)) @ unit_rows(theirs).T
        for ours, theirs in zip(converted, originals, strict=True)
    )
    for cosines in (means, videos):
        assert cosines.diagonal().min() > 0.98
        assert cosines.argmax(axis=1).tolist() == [0, 1, 2]
        assert cosines[0, 2] < 0.9
    assert deviations.diagonal().min() > 0.9 and deviations.argmax(axis=1).tolist() == [0, 1, 2]


def test_neither_a_look_of_another_length_nor_more_threads_change_a_look():
    shared, pictures = XClipNetwork(threads=2), [next(reference_pictures(frames)) for frames in (8, 4)]
    alone = [XClipNetwork()(one) for one in pictures]
    for one, expected in zip(2 * pictures, 2 * alone, strict=True):
        np.testing.assert_array_equal(shared(one), expected)


OVERWRITE = """
import numpy as np
from fightcam.detection.verifier.xclip import network, weights
pictures, loaded = np.zeros((4, 224, 224, 3), np.uint8), network.XClipNetwork()
before = loaded(pictures)
weights.whole_file().write_bytes(b"")
assert (loaded(pictures) == before).all()
"""


def test_overwriting_the_weights_does_not_touch_a_process_that_runs_them(tmp_path):
    shutil.copytree(weights.whole_file().parent, tmp_path / "fightcam/network")
    subprocess.run(
        [sys.executable, "-c", OVERWRITE], env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}, check=True
    )
    assert [path.name for path in (tmp_path / "fightcam").iterdir()] == ["network"]


def test_a_full_disk_does_not_keep_it_from_loading(monkeypatch):
    monkeypatch.setattr(shutil, "copyfile", lambda source, _: Path("/dev/full").write_bytes(b"weights"))
    assert np.isfinite(XClipNetwork()(next(reference_pictures(4)))).all()
