from itertools import accumulate

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fightcam.detection.assessment import AnsweredLook, Assessment
from fightcam.sources.live import Source
from fightcam.web.access import Access
from fightcam.web.app import create_app
from fightcam.web.scores import peaks
from support.camera import Camera, Scene
from support.page import PASSWORD, logged_in_client

stretches = st.lists(
    st.tuples(
        st.sampled_from([0.1, 0.35, 0.5, 0.9]),
        st.integers(1, 40),
        st.sampled_from([0.1, 0.1, 0.13, 1.9]),
        st.sampled_from([None, 0.4, 0.4, 2.5]),
    ),
    min_size=2,
    max_size=14,
)
"""Each is a score, a number of frames, their spacing, and the age of the look that gave the score, if any."""
seconds = st.sampled_from([0, 0.2, 1, 3, 5])
rules = st.fixed_dictionaries(
    {"threshold": st.sampled_from([0.3, 0.5, 0.8])}
    | dict.fromkeys(("min_duration_s", "release_s", "cooldown_s"), seconds)
)


@settings(max_examples=40)
@given(stretches, rules)
@example([(0.9, 10, 0.1, 0.4), (0.5, 40, 0.1, 0.4)] * 3, {"threshold": 0.8, "release_s": 1, "cooldown_s": 0})
def test_the_what_if_finds_the_alerts_of_the_live_run(tmp_path_factory, stretches, rules):
    steps = [(score, step_s, age_s) for score, count, step_s, age_s in stretches for _ in range(count)]
    scene, script = Scene(), iter(steps)

    def push(frame):
        score, _, age_s = next(script)
        look = age_s and AnsweredLook(frame.time_s - age_s - 0.7, frame.time_s - age_s)
        return Assessment(frame.time_s, score, look=look)

    frames = (scene.frame(time_s) for time_s in accumulate(step_s for _, step_s, _ in steps))
    source = Source("a script", lambda: frames, finite=True, can_wait=True)
    camera = Camera(tmp_path_factory.mktemp("run"), source=source, detection=rules)
    camera.detector.push = push
    with camera:
        camera.join()
    assert camera.service.camera().status().analysed_frames == len(steps)
    page = logged_in_client(create_app(camera.service, Access(PASSWORD)))
    what_if = page.get(f"/api/what-if?threshold={rules['threshold']}").json
    raised = camera.service.store.database.read("SELECT alert_s FROM events ORDER BY number")
    assert what_if["alerts"] == pytest.approx([time_s / what_if["span_s"] for (time_s,) in raised], abs=1e-4)


def test_one_high_score_in_an_hour_stays_visible():
    times = np.arange(36000) / 10
    scores = np.full(36000, 0.1)
    scores[18001] = 0.9
    assert peaks(times, scores, 0, 3600) == [0.1] * 150 + [0.9] + [0.1] * 149


def test_time_without_scores_is_a_gap():
    times, scores = np.array([-5, 0.1, 0.3, 1.0]), np.array([0.9, 0.2, np.nan, 0.4])
    assert peaks(times, scores, 0, 1) == [0.2, None, None, 0.4]
    assert peaks(times[:0], scores[:0], 0, 0) == [None]
