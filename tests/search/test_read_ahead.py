from itertools import count, islice

import numpy as np
import pytest

from fightcam.errors import VideoError
from fightcam.frames import Frame
from fightcam.search.read_ahead import read_ahead


def test_every_frame_comes_in_order_before_the_error():
    def cut_off():
        yield from (Frame(np.zeros((8, 8), np.uint8), index) for index in range(200))
        raise VideoError("cut off")

    frames = read_ahead(cut_off())
    assert [frame.time_s for frame in islice(frames, 200)] == list(range(200))
    with pytest.raises(VideoError, match="cut off"):
        next(frames)


@pytest.mark.parametrize(("shape", "most"), [((8, 8), 70), ((4320, 8192), 12)])
def test_it_reads_only_a_little_ahead(shape, most):
    numbers, picture = count(), np.zeros(shape, np.uint8)
    frames = read_ahead(Frame(picture, number) for number in numbers)
    assert len(list(islice(frames, 10))) == 10
    frames.close()
    assert 10 <= next(numbers) <= most
