import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import EpisodeRules, find_episodes
from fightcam.web.scores import alert_times, peaks

stretches = st.lists(
    st.tuples(
        st.sampled_from([0.1, 0.5, 0.9, np.nan]), st.integers(1, 40), st.sampled_from([0.1, 0.1, 0.13, 2.0])
    ),
    max_size=14,
)
seconds = st.sampled_from([0, 0.2, 1, 3, 5])
rules = st.builds(EpisodeRules, st.sampled_from([0.3, 0.5, 0.8]), seconds, seconds, seconds)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(stretches, rules)
def test_the_shortcut_finds_what_every_score_would(stretches, rules):
    scores = np.array([score for score, length, _ in stretches for _ in range(length)])
    times = np.cumsum([step for _, length, step in stretches for _ in range(length)])
    episodes = find_episodes(map(Assessment, times, scores), rules)
    assert alert_times(times, scores, rules) == [episode.start_s for episode in episodes]


def test_one_high_score_in_an_hour_stays_visible():
    times = np.arange(36000) / 10
    scores = np.full(36000, 0.1)
    scores[18001] = 0.9
    assert peaks(times, scores, 0, 3600) == [0.1] * 150 + [0.9] + [0.1] * 149


def test_time_without_scores_is_a_gap():
    times, scores = np.array([-5, 0.1, 0.3, 1.0]), np.array([0.9, 0.2, np.nan, 0.4])
    assert peaks(times, scores, 0, 1) == [0.2, None, None, 0.4]
    assert peaks(times[:0], scores[:0], 0, 0) == [None]
