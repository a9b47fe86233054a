from functools import partial
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fightcam.errors import DataError
from fightcam.training.cache import cached_features
from fightcam.training.dataset import Clip, load_clips
from fightcam.training.folds import scene_folds
from fightcam.training.metrics import AlarmRate

CLEAN = "file,label,scene,set\nv/a.mp4,fight,café,s\nv/b.mp4,normal,007,s\n"


@pytest.fixture
def table(tmp_path):
    (tmp_path / "v").mkdir()
    (tmp_path / "v/a.mp4").touch()
    (tmp_path / "v/b.mp4").touch()
    return tmp_path / "clips.csv"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "My clips\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("file,label", "File,LABEL").replace("fight", "Fight").replace("/", "\\"),
    ],
)
def test_a_table_as_people_save_it(table, text):
    table.write_bytes(text.encode())
    assert load_clips(table.parent) == [
        Clip(table.parent / "v/a.mp4", True, "s", "café"),
        Clip(table.parent / "v/b.mp4", False, "s", "007"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("normal", "calm").encode(), "line 3: label is 'calm'"),
        (CLEAN.replace("b.mp4", "c.mp4").encode(), "line 3: no file named"),
        (CLEAN.replace("b.mp4", "a.mp4").encode(), "line 3: .* twice"),
        (CLEAN.replace("007", "").encode(), "line 3: scene is empty"),
        (CLEAN.replace("007", "Café").encode(), "line 3: .* use one spelling"),
        (CLEAN.replace("007", "0,7").encode(), "line 3: more cells"),
        (CLEAN.replace("label", "kind").encode(), "no header row"),
        (CLEAN.encode("cp1252"), "save it as CSV UTF-8"),
    ],
)
def test_a_mistake_is_named(table, content, message):
    table.write_bytes(content)
    with pytest.raises(DataError, match=message):
        load_clips(table)


def test_a_subfolder_is_one_scene_across_both_labels(tmp_path):
    for name in ("fight/bar/1.mp4", "normal/bar/1.mp4", "fight/2.mp4", "normal/2.mp4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert sorted(clip.scene for clip in load_clips(tmp_path)) == [
        "bar",
        "bar",
        "fight/2.mp4",
        "normal/2.mp4",
    ]


@given(
    st.lists(
        st.builds(Clip, st.just(Path()), st.booleans(), st.sampled_from("xy"), st.sampled_from("abcdefgh"))
    ),
    st.integers(2, 9),
)
def test_folds_hold_each_clip_out_once_and_never_split_a_scene(clips, count):
    assume(len({clip.scene for clip in clips}) > 1)
    folds = scene_folds(clips, count)
    assert sorted(index for _, held in folds for index in held) == list(range(len(clips)))
    for kept, held in folds:
        assert len(held) and len(kept) + len(held) == len(clips)
        assert not {clips[i].scene for i in kept} & {clips[i].scene for i in held}


def measured_size(calls, path):
    calls.append(path)
    return {"n": path.stat().st_size}


def test_the_cache_follows_content_and_definition(tmp_path):
    path, calls = tmp_path / "clip", []

    def size(definition):
        return cached_features([path], partial(measured_size, calls), definition, jobs=1)[0]["n"]

    path.write_text("a")
    assert (size({"v": 1}), size({"v": 1}), len(calls)) == (1, 1, 1)
    path.write_text("ab")
    assert (size({"v": 1}), size({"v": 2}), len(calls)) == (2, 2, 3)


def test_the_interval_matches_the_poisson_table():
    assert AlarmRate(0, 3600).interval == pytest.approx((0, 3.689), abs=1e-3)
    assert AlarmRate(5, 7200).interval == pytest.approx((1.623 / 2, 11.668 / 2), abs=1e-3)
