import pytest

from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, FPS, demo_frames
from support.video import write_video


@pytest.fixture(scope="package")
def brawl(tmp_path_factory):
    """Drawn, so the tests turn the verifier off. It begins after 2 s."""
    frames = (frame.bgr() for frame in demo_frames() if BRAWL_START_S - 2 <= frame.time_s < BRAWL_END_S)
    return write_video(tmp_path_factory.mktemp("search") / "brawl.mp4", frames, FPS)
