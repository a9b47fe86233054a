from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.detection.verifier.candidates import LOOK_FRAMES, Look
from fightcam.detection.verifier.embedder import make_embedder
from fightcam.detection.zones import WatchedArea
from fightcam.detection.zoom import Zoom
from fightcam.frames import WHOLE, Box, Frame
from support.verifier import look

MIDDLE = Box(0.4, 0.4, 0.2, 0.2)


def pictures(frames, boxes=(MIDDLE,) * LOOK_FRAMES, zoom=None, **fields):
    candidate = replace(look(1).candidate, box=boxes[-1], boxes=tuple(boxes))
    return Look(candidate, frames, zoom or Zoom(WatchedArea()), make_embedder(**fields)).pictures()


def test_a_look_is_in_colour_from_the_sharpest_picture_and_shows_nothing_ignored():
    picture = np.zeros((720, 1280, 3), np.uint8)
    picture[..., 2] = 200
    frames = [Frame(np.zeros((360, 640), np.uint8), 0, None, Frame(picture[..., 2], 0, picture.copy))]
    shown = pictures(
        frames * LOOK_FRAMES, zoom=Zoom(WatchedArea(ignore=[[(0.5, 0), (1, 0), (1, 1), (0.5, 1)]]))
    )
    assert shown.shape == (4, 224, 224, 3)
    assert (shown[:, :, :105] == (0, 0, 200)).all() and (shown[:, :, 119:] == 128).all()


@pytest.mark.parametrize("stray", [False, True], ids=["alone", "one box is around somebody else"])
def test_the_crop_moves_along_with_the_box(stray):
    frames, boxes = [], []
    for index in range(LOOK_FRAMES):
        frames.append(Frame(np.zeros((400, 400), np.uint8), index))
        frames[-1].gray[190:210, 130 + 5 * index : 150 + 5 * index] = 255
        boxes.append(Box(0.25 + index / 80, 0.4, 0.2, 0.2))
    if stray:
        boxes[2] = Box(0.8, 0, 0.2, 0.2)
    following, fixed = (pictures(frames, boxes, follows_box=follows) for follows in (True, False))
    assert (following == following[0]).all() and following[0, 112, 112].min() == 255
    assert (fixed[-1] == following[-1]).all() and fixed[0, 112, 112].max() == 0


def square(x, y, side):
    return [(x, y), (x + side, y), (x + side, y + side), (x, y + side)]


@given(
    st.floats(0, 1),
    st.floats(0, 1),
    st.floats(0.01, 1),
    st.sampled_from([(120, 160), (480, 640), (2160, 3840)]),
)
def test_a_window_holds_the_zones_and_gives_the_same_places_back(x, y, side, shape):
    zone = square(x * (1 - side), y * (1 - side), side)
    zoom = Zoom.onto_zones(WatchedArea({"gate": zone}), shape)
    inside = np.array(zoom.watched_area.zones["gate"])
    assert -1e-9 <= inside.min() <= inside.max() <= 1 + 1e-9
    assert zoom.to_picture(Box(*inside[0], *(inside[2] - inside[0]))) == pytest.approx((*zone[0], side, side))
    cut = zoom.crop(Frame(np.broadcast_to(np.uint8(0), shape), 0))
    assert cut.gray.size >= 0.9 * min(320 * 240, shape[0] * shape[1])
    assert cut.gray.size == pytest.approx(zoom.window.width * zoom.window.height * np.prod(shape), rel=0.02)


def test_without_zones_or_with_large_ones_the_whole_picture_is_analysed():
    for watched_area in (
        WatchedArea(),
        WatchedArea(ignore=[square(0, 0, 0.5)]),
        WatchedArea({"room": square(0.1, 0.1, 0.8)}),
    ):
        assert Zoom.onto_zones(watched_area, (1080, 1920)).window == WHOLE
