import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.transform import radon

from fightcam.errors import FightcamError
from fightcam.motion import paper, paper_reference
from fightcam.motion.paper import PaperStep, paper_features

FIRST, SECOND = np.random.default_rng(2).integers(0, 256, (2, *paper.SHAPE), np.uint8)


def measure(before, after):
    step = PaperStep()
    assert step.push(before) is None
    return step.push(after)


def test_reset_forgets_the_last_frame():
    step = PaperStep()
    step.push(SECOND)
    step.reset()
    assert step.push(FIRST) is None
    np.testing.assert_array_equal(step.push(SECOND), measure(FIRST, SECOND))


def test_a_result_outlives_the_next_frame():
    step = PaperStep()
    results = [step.push(frame) for frame in (FIRST, SECOND, SECOND)]
    np.testing.assert_array_equal(results[1], measure(FIRST, SECOND))


@pytest.mark.parametrize("view", [np.flipud, np.fliplr, np.asfortranarray])
def test_any_memory_layout_is_read_right(view):
    np.testing.assert_array_equal(measure(FIRST, view(SECOND)), measure(FIRST, view(SECOND).copy()))


@pytest.mark.parametrize("frame", [FIRST[:100], FIRST.T, FIRST.astype(np.float32)])
def test_other_shapes_and_types_are_refused(frame):
    with pytest.raises(ValueError, match="expected uint8"):
        PaperStep().push(frame)


def test_an_unknown_back_end_is_refused_with_the_choices():
    with pytest.raises(FightcamError, match="portable"):
        PaperStep("sse9")


def test_the_sheared_projections_are_a_radon_transform():
    """scikit-image interpolates on a square grid, so the two agree only on a smooth image."""

    def blob(u, v):
        return np.exp(-(((u * 0.8 + v * 0.6 - 0.1) / 0.15) ** 2) - ((v * 0.8 - u * 0.6) / 0.05) ** 2)

    ours = paper_reference.profile(blob(paper_reference.KX / 320, paper_reference.KY / 240))
    v, u = np.mgrid[-120:120, -120:120] / 240
    theirs = radon(blob(u, v) * (u * u + v * v < 0.25), 90 - np.degrees(paper_reference.RADIANS)).max(axis=0)
    np.testing.assert_allclose(ours, theirs / 240, rtol=0.02)


def test_agrees_with_the_reference_on_real_footage(data_dir):
    video = cv2.VideoCapture(str(min(data_dir.glob("hockey/fight/*.mp4"))))
    before, after = (cv2.resize(video.read()[1][:, :, 1], paper.SHAPE[::-1]) for _ in range(2))
    np.testing.assert_allclose(measure(before, after), paper_reference.measures(before, after), rtol=1e-3)


def test_features_are_three_histograms_and_outer_energy():
    measures = np.zeros((2, paper.MEASURE_COUNT), np.float32)
    measures[:, :6] = [[0, 7, 1.15, 1.3, 1, 2], [2, 7, 5, 1.3, 2, 6]]
    power = [0.5, 0, 0.5, 0]
    assert paper_features(measures).tolist() == [0.5, 0.5, 0, 0, *power, 0, 0, 0, 1, 4, 2]
    assert paper_features(measures, "axis_ratio").tolist() == [0, 0.5, 0, 0.5, *power, 0, 0, 1, 0, 4, 2]


@settings(max_examples=30)
@given(arrays(np.uint8, (4, 3, 4)), st.sampled_from(["kurtosis", "axis_ratio"]))
def test_any_frames_give_finite_features_whose_histograms_sum_to_one(blocks, variant):
    step = PaperStep()
    measures = np.array([step.push(np.kron(block, np.ones((80, 80), np.uint8))) for block in blocks][1:])
    assert np.isfinite(measures).all()
    np.testing.assert_allclose(paper_features(measures, variant)[:12].reshape(3, 4).sum(axis=1), 1, rtol=1e-6)
