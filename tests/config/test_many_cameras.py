from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.config.cut_off import ConfigRevision, why_cut_off
from fightcam.config.edit import Edit, save_tuning
from fightcam.config.loader import ConfigError, load_config, parse_config
from fightcam.config.tuning import Tuning

SITE = """\
camera: {username: viewer, password: shared}
detection:
  threshold: 0.8
  zones: {all: [[0, 0], [1, 0], [1, 1]]}
privacy:
  masks: [[[0, 0], [0.1, 0], [0.1, 0.1]]]
gpio: {pin: 17}
cameras:
  door:  # the Pi's own
  yard:
    camera: {source: 'rtsp://yard/1', password: own}
    detection: {release_s: 9}
    gpio: {pin: null}
"""
A, B = [[0, 0], [1, 0], [1, 1]], [[0, 0], [0.1, 0], [0.1, 0.1]]


def parse(text):
    return parse_config(text, Path("f.yaml"))


def test_an_entry_overrides_single_keys():
    door, yard = parse(SITE).all_cameras.values()
    assert (door.name, door.camera.source, door.gpio.pin, door.detection.release_s) == (
        "door",
        "picamera",
        17,
        3,
    )
    assert (yard.camera.username, yard.camera.password.get_secret_value()) == ("viewer", "own")
    assert (yard.gpio.pin, yard.detection.threshold, yard.detection.release_s) == (None, 0.8, 9)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.8", "high", "line 3: detection.threshold"),
        ("release_s: 9", "release: 9", "line 12: cameras.yard.detection.release: unknown key"),
        ("release_s: 9", "release_s: -1", "line 12: cameras.yard.detection.release_s"),
        ("gpio: {pin: null}", "web: {port: 1}", "line 13: cameras.yard.web: holds for all cameras"),
        ("gpio: {pin: null}", "evidence: {path: a}", "line 13: cameras.yard.evidence.path: holds for all"),
        ("pin: null", "active_low: true", "line 13: cameras.yard.gpio.active_low: must be the same"),
        ("source: 'rtsp://yard/1', ", "", "line 11: cameras.yard.camera.source: needs a source of its own"),
        ("  yard:", "  back yard:", "line 10: cameras.back yard: must be 1 to 64 letters"),
        ("  yard:", "  Door:", "line 10: cameras.Door: Home Assistant could not tell"),
        ("  door:", "  door: picamera", "line 9: cameras.door: must hold keys"),
        (
            "  door:",
            "".join(f"  c{n}: {{camera: {{source: demo}}}}\n" for n in range(15)) + "  door:",
            "at most 16",
        ),
    ],
)
def test_each_mistake_is_named_once_on_its_own_line(old, new, message):
    with pytest.raises(ConfigError) as refusal:
        parse(SITE.replace(old, new))
    assert message in str(refusal.value) and len(refusal.value.mistakes) == 1


def test_removing_the_last_camera_is_an_edit_but_losing_them_all_is_a_cut():
    whole, fewer, none = (
        ConfigRevision(text, parse(text))
        for text in (SITE, SITE.split("  yard")[0], SITE.split("cameras")[0])
    )
    assert why_cut_off(whole, fewer) is None and "cameras" in why_cut_off(whole, none)


TUNINGS = st.fixed_dictionaries(
    {
        "threshold": st.sampled_from([None, 0.5, 0.8]),
        "zones": st.sampled_from([{}, {"all": A}, {"all": A, "till": B}, {"till": B}]),
        "ignore": st.just([]),
        "masks": st.sampled_from([[], [B], [A, B]]),
    }
)


@given(st.lists(st.tuples(st.sampled_from(["door", "yard"]), TUNINGS), min_size=1, max_size=3))
def test_the_page_saves_for_one_camera_alone(tmp_path_factory, edits):
    path = tmp_path_factory.mktemp("site") / "f.yaml"
    path.write_text(SITE)
    expected = {name: Tuning.of(camera) for name, camera in load_config(path).cameras.items()}
    for name, values in edits:
        expected[name] = save_tuning(path, Edit(base=expected[name].model_dump(), values=values), name)
        assert expected[name] == Tuning(**values)
    assert {name: Tuning.of(camera) for name, camera in load_config(path).cameras.items()} == expected
    assert "# the Pi's own" in path.read_text()
