import cv2
import numpy as np
import pytest

from fightcam.motion import paper
from fightcam.motion.camera_motion import CameraBlurRemover, line_blur


def scene(seed):
    rng = np.random.default_rng(seed)
    picture = np.full(paper.SHAPE, 120, np.uint8)
    for x, y, radius, level in rng.integers((0, 0, 2, 30), (320, 240, 14, 225), (500, 4)).tolist():
        cv2.circle(picture, (x, y), radius, level, -1, cv2.LINE_AA)
    return picture


def panned(picture, dx, dy):
    """The sharp view after a pan, and the mean of the views during an exposure around it."""
    views = [
        cv2.warpAffine(
            picture, np.array([[1, 0, dx * t], [0, 1, dy * t]]), None, borderMode=cv2.BORDER_REFLECT
        )
        for t in np.linspace(0.5, 1.5, 41)
    ]
    return views[20], np.mean(views, axis=0).round().astype(np.uint8)


@pytest.mark.parametrize(("dx", "dy"), [(8, 0), (0, -6), (5, 5), (-7, 4)])
def test_a_pan_is_sharpened(dx, dy):
    sharp, blurred = panned(scene(0), dx, dy)
    remover = CameraBlurRemover(paper.SHAPE)
    remover.push(scene(0))
    assert cv2.norm(remover.push(blurred), sharp) < 0.8 * cv2.norm(blurred, sharp)


def test_a_still_camera_keeps_the_blur_of_what_moves():
    after = scene(0)
    after[80:160, 120:200] = panned(after, 8, 0)[1][80:160, 120:200]
    remover = CameraBlurRemover(paper.SHAPE)
    remover.push(scene(0))
    assert remover.push(after) is after


def test_cuts_and_blank_frames_pass_unchanged():
    remover = CameraBlurRemover(paper.SHAPE)
    blanks = [np.full(paper.SHAPE, level, np.uint8) for level in (0, 0, 255)]
    for frame in [*map(scene, range(30)), *blanks, scene(0)]:
        assert remover.push(frame) is frame


def test_the_step_sees_less_lost_power_only_when_asked():
    def deceleration(**options):
        step = paper.PaperStep(**options)
        step.push(scene(0))
        return step.push(panned(scene(0), 8, 0)[1])[paper.PROFILES][paper.ANGLES :].mean()

    assert deceleration(deblur=True) < 0.9 * deceleration()


def test_a_line_blur_is_centred_and_keeps_brightness():
    blur = line_blur(6.5, -3)
    assert blur.sum() == pytest.approx(1)
    np.testing.assert_allclose(blur, blur[::-1, ::-1], atol=1e-7)
