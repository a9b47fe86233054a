import av
import numpy as np
import pytest

from fightcam.errors import VideoError
from fightcam.video.writer import VideoWriter


def picture(level=120, width=64, height=48):
    return np.full((height, width, 3), level, np.uint8)


def decode(path):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]


def test_irregular_frames_keep_their_times(tmp_path):
    times = [100.0, 100.04, 100.3, 100.31, 101.5, 101.6]
    with VideoWriter(tmp_path / "out.mp4") as writer:
        for index, time_s in enumerate(times):
            writer.write(picture(40 * index), time_s)
    frames = decode(tmp_path / "out.mp4")
    assert [time_s + 100 for time_s, _ in frames] == pytest.approx(times, abs=1e-4)
    assert [bgr.mean() for _, bgr in frames] == pytest.approx([40 * index for index in range(6)], abs=4)
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        assert container.duration / av.time_base == pytest.approx(1.7, abs=0.01)


def test_a_clock_that_stalls_or_resets_loses_no_frame(tmp_path):
    with VideoWriter(tmp_path / "out.mp4") as writer:
        for time_s in (5.0, 5.1, 5.1, 0.0, 0.1):
            writer.write(picture(), time_s)
    assert [time_s for time_s, _ in decode(tmp_path / "out.mp4")] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])


def test_odd_and_changing_sizes_are_written(tmp_path):
    with VideoWriter(tmp_path / "odd: 100%.mp4") as writer:
        writer.write(picture(width=65, height=47), 0)
        writer.write(picture(width=128, height=96), 0.1)
    assert [bgr.shape for _, bgr in decode(tmp_path / "odd: 100%.mp4")] == [(48, 66, 3)] * 2


def test_a_failure_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "out.mp4"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), VideoWriter(path) as writer:
        writer.write(picture(), 0)
        raise KeyboardInterrupt
    with pytest.raises(VideoError, match="no frames"), VideoWriter(path):
        pass
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["missing/out.mp4", "."])
def test_an_unwritable_path_is_refused_before_any_work(tmp_path, name):
    with pytest.raises(VideoError, match="cannot write the video"):
        VideoWriter(tmp_path / name).__enter__()
