import queue

import numpy as np
import pytest

from fightcam.camera.capture import Capture
from fightcam.clock import Clock
from fightcam.frames import Frame
from fightcam.sources.live import Source
from support.waiting import wait_for


@pytest.mark.parametrize(("batch_s", "dropped"), [(0.67, 0), (0, 8)])
def test_frames_grow_stale_but_a_batch_outlasts_the_end_of_its_rest(batch_s, dropped):
    times = queue.SimpleQueue()
    frames = (Frame(np.zeros((8, 8), np.uint8), time_s) for time_s in iter(times.get, None))
    capture = Capture(Source("a stream", lambda: frames, finite=True), Clock())
    capture.source.batch_window.span_s = (0, batch_s)
    capture.start()
    for index in range(1, 15):
        times.put(index * 0.051)
    wait_for(lambda: capture.frames == 14)
    capture.source.batch_window.span_s = (0, 0)  # the first of them has turned out suspicious
    times.put(15 * 0.051)
    times.put(None)
    wait_for(lambda: capture.ended)
    assert capture.dropped == dropped
