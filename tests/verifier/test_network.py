from pathlib import Path

import numpy as np
import pytest

from fightcam.detection.verifier import network
from fightcam.detection.verifier.head import unit_rows
from fightcam.detection.verifier.network import Network, load_network
from fightcam.detection.verifier.sizes import FULL, LIGHT, SIZES, VIDEO
from support.footage import reference_pictures


@pytest.mark.parametrize("size", SIZES.values(), ids=SIZES)
def test_the_converted_network_agrees_with_the_original(size):
    """scripts/models/reference_embedding.py stored PyTorch's answers. Eight-bit weights cost up to 0.02."""
    original = np.load(Path(__file__).with_name("original.npz"))[size.name]
    converted = np.array(list(map(Network(size).embed, reference_pictures(size))))
    for part in (slice(VIDEO.start), VIDEO):
        cosines = unit_rows(converted[:, part]) @ unit_rows(original[:, part]).T
        assert cosines.diagonal().min() > 0.98
        assert cosines.argmax(axis=1).tolist() == [0, 1, 2]
        assert cosines[0, 2] < 0.9


def test_a_look_of_one_size_leaves_no_trace_in_the_next_of_the_other():
    shared, pictures = Network(FULL), [next(iter(reference_pictures(size))) for size in (FULL, LIGHT)]
    alone = [Network(FULL).embed(one) for one in pictures]
    for one, expected in zip(2 * pictures, 2 * alone, strict=True):
        np.testing.assert_array_equal(shared.embed(one), expected)


@pytest.mark.parametrize(("light_s", "size"), [(1.3, FULL), (2, LIGHT)])
def test_auto_takes_the_full_size_unless_a_look_is_very_slow(monkeypatch, light_s, size):
    monkeypatch.setattr(network.Network, "time_look", lambda _, timed: {LIGHT: light_s, FULL: 9}[timed])
    assert load_network("auto").size == size
    assert load_network("light").size == LIGHT
