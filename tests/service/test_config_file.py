"""What is followed beside the YAML file, and which version counts as the last good one."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fightcam.config.cut_off import ConfigRevision, why_cut_off
from fightcam.config.edit import Edit, EditError, save_tuning
from fightcam.config.loader import ConfigError, load_config, parse_config
from fightcam.config.tuning import Tuning
from fightcam.detection.model import shipped_model_path
from fightcam.service import doctor
from fightcam.service.supervisor import Service
from support.camera import Camera, Scene, write_config
from support.command import fightcam
from support.video import write_video
from support.waiting import free_port, wait_for

WHOLE = """name: door
mqtt:
  host: broker.local
gpio:
  pin: 17
privacy:
  masks:
  - [[0, 0], [1, 0], [1, 1]]
"""
AS_IF_DELETED = [WHOLE.partition(lost)[0].strip() for lost in ("privacy", "masks", "- [[")]
BLIND = {
    "zones": {"door": [[0.1, 0.1], [0.4, 0.1], [0.4, 0.9]]},
    "ignore": [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]],
}


def version(text):
    return ConfigRevision(text, parse_config(text, Path("fightcam.yaml")))


def last_good(folder):
    return json.loads((folder / ".fightcam.yaml.last-good").read_text())


@given(st.integers(0, len(WHOLE) - 2))
def test_a_file_cut_off_anywhere_is_refused_unless_only_its_last_setting_is_gone(length):
    assume(WHOLE[:length].strip() not in AS_IF_DELETED)
    try:
        assert why_cut_off(version(WHOLE), version(WHOLE[:length]))
    except ConfigError as error:
        assert error.mistakes


@pytest.mark.parametrize(
    "edited",
    [
        WHOLE.replace("gpio:\n  pin: 17\n", ""),
        WHOLE.replace("[1, 1]", "[0, 1]"),
        WHOLE.rstrip(),
        "name: door\n...\n",
        "name: door\n# nothing else\n",
        *(f"{text}\n" for text in AS_IF_DELETED),
    ],
)
def test_an_edit_is_not_taken_for_a_cut(edited):
    assert why_cut_off(version(WHOLE), version(edited)) is None


def test_a_half_written_file_leaves_the_outputs_and_the_last_good_copy(tmp_path):
    for text in (WHOLE, "name: door\n"):
        (tmp_path / "fightcam.yaml").write_text(text)
        camera = Camera(tmp_path, keep_file=True)
    assert camera.service.config.gpio.pin == 17 and "looks cut off" in camera.problems["config"]
    assert (tmp_path / ".fightcam.yaml.last-good").read_text() == WHOLE


def test_check_config_and_the_camera_agree_on_a_deleted_line_and_on_a_cut(tmp_path):
    path, webhook = tmp_path / "fightcam.yaml", "notify:\n  webhook: http://127.0.0.1:1/\n"
    for text, is_cut in ((WHOLE + webhook, False), (f"{WHOLE}notify:\n", False), ("name: door\n", True)):
        path.write_text(text)
        assert ("looks cut off" in fightcam("check-config", path, status=int(is_cut)).stderr) == is_cut
        camera = Camera(tmp_path, keep_file=True)
        assert ("config" in camera.problems) == is_cut
    assert not camera.service.config.notify.webhook and camera.service.config.privacy.masks


@pytest.mark.parametrize(
    "detection", [{"threshold": 1}, {"ignore": [[[0, 0], [1, 0.004], [0.997, 1], [0, 1]]]}]
)
def test_a_camera_that_could_never_alert_fails_every_check(tmp_path, detection):
    path, key = write_config(tmp_path, detection=detection), f"detection.{next(iter(detection))}"
    assert key in fightcam("check-config", path, status=1).stderr
    assert next(doctor.examine(path))[1].verdict == "FAIL"
    assert key in Camera(tmp_path, keep_file=True).problems["config"]


def test_a_version_is_the_last_good_one_only_once_it_has_worked(tmp_path, broker):
    with Camera(tmp_path) as camera:
        camera.edit(mqtt={"host": "127.0.0.1", "port": free_port()})
        wait_for(lambda: "mqtt" in camera.problems)
        camera.pass_time(5)
        assert "mqtt" not in last_good(tmp_path)
        camera.edit(mqtt=broker.settings)
        wait_for(lambda: last_good(tmp_path).get("mqtt") == broker.settings)


def test_a_cut_off_video_is_a_bad_edit(tmp_path):
    scene = Scene()
    file = write_video(tmp_path / "a.mkv", [scene.draw() for _ in range(60)], fps=20)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    Service(write_config(tmp_path, camera={"source": "demo"}))
    service = Service(write_config(tmp_path, camera={"source": "a.mkv"}))
    assert "cut off" in service.health.problems["config"]
    assert service.config.camera.source == last_good(tmp_path)["camera"]["source"] == "demo"


@pytest.mark.parametrize("broken", [False, True])
def test_a_new_password_in_its_file_applies_even_beside_a_bad_edit(tmp_path, broken):
    (tmp_path / "secret").write_text("the old one")
    with Camera(tmp_path, web={"password_file": "secret"}) as camera:
        if broken:
            (tmp_path / "fightcam.yaml").write_text("web: [")
            wait_for(lambda: "config" in camera.problems)
        (tmp_path / "secret").write_text("the new one")
        wait_for(lambda: camera.service.config.web.password.get_secret_value() == "the new one")


def test_a_model_replaced_under_its_name_applies_and_doctor_tells_what_is_in_force(tmp_path):
    model = Path(shutil.copy(Path(__file__).parents[1] / "stored/v1/fight.tflite", tmp_path / "m.tflite"))
    with Camera(tmp_path, detection={"model": "m.tflite", "verifier": "off"}, network=print) as camera:
        before = camera.service.camera().status().model_threshold
        shutil.copy(shipped_model_path("fight"), model)
        wait_for(lambda: camera.service.camera().status().threshold != before)
        finding = next(f for name, f in doctor.examine(tmp_path / "fightcam.yaml") if name == "model")
        assert finding.detail.endswith(f"threshold {camera.service.camera().status().threshold:.4g}.")
        model.write_bytes(b"half a model")
        wait_for(lambda: "damaged" in camera.problems.get("config", ""))


def test_a_zone_inside_ignore_is_refused_but_a_camera_that_has_one_runs_and_can_be_mended(tmp_path):
    path = write_config(tmp_path, detection=BLIND)
    with pytest.raises(ConfigError, match=r"line \d+: detection\.zones\.door: lies wholly inside"):
        load_config(path)
    camera = Camera(tmp_path, keep_file=True)
    assert "wholly inside" in camera.problems["config"]
    base = Tuning.of(camera.service.config).model_dump()
    with pytest.raises(EditError, match="wholly inside"):
        save_tuning(path, Edit(base=base, values=base | {"threshold": 0.7}))
    save_tuning(path, Edit(base=base, values=base | {"ignore": []}))
    camera.service.config_file.reload()
    assert not camera.problems


def test_thousands_of_mistakes_give_a_short_message():
    with pytest.raises(ConfigError, match="more mistakes") as refusal:
        version("".join(f"k{index}: 1\n" for index in range(3000)))
    assert len(str(refusal.value)) < 6000
