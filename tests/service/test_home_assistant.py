"""Against Home Assistant's own MQTT integration; docs/testing.md says how to install it."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from support.camera import Camera
from support.waiting import free_port, wait_for

ROOT = Path(__file__).parents[2]
PYTHON = os.environ.get("FIGHTCAM_HASS_PYTHON")

pytestmark = pytest.mark.skipif(not PYTHON, reason="FIGHTCAM_HASS_PYTHON names no Home Assistant")


@pytest.fixture
def hass(tmp_path, broker):
    folder = tmp_path / "hass"
    folder.mkdir()
    page = (ROOT / "docs/home-assistant.md").read_text()
    for index, text in enumerate(re.findall(r"```yaml\n(alias:.*?)```", page, re.DOTALL)):
        (folder / f"automation-{index}.yaml").write_text(text.replace("minutes: 5", "seconds: 2"))
    command = [PYTHON, "-P", ROOT / "tests/support/hass.py", folder, str(broker.port), str(free_port())]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log, **pipes) as process:

        def ask(*call):
            print(json.dumps(call or None), file=process.stdin, flush=True)
            answer = process.stdout.readline()
            assert answer, (folder / "log").read_text()
            return json.loads(answer)

        try:
            ask()
            yield ask
        finally:
            process.kill()
    assert not re.findall(
        r"(?:ERROR|WARNING):homeassistant\.(?!components\.mqtt\.client)(?:components|helpers\.template).*",
        (folder / "log").read_text(),
    )


def test_the_device_its_commands_and_the_example_automation(tmp_path, broker, hass):
    def state(entity):
        return hass().get(entity.replace(".", ".front_door_"), {}).get("state")

    def titles():
        return [one["title"] for one in hass()["notifications"] if "attention" not in one["title"]]

    settings = broker.settings | {"allow_commands": True, "send_snapshots": True}
    with Camera(tmp_path, name="front-door", mqtt=broker.settings) as camera:
        wait_for(lambda: (state("binary_sensor.armed"), state("sensor.threshold")) == ("on", "0.5"))
        camera.edit(mqtt=settings)
        wait_for(lambda: (state("switch.armed"), state("number.threshold")) == ("on", "0.5"))
        wait_for(lambda: state("binary_sensor.armed") is None and state("binary_sensor.health") == "off")

        start = camera.start_fight()
        wait_for(lambda: titles() == ["Possible fight"] and state("image.snapshot").startswith("20"))
        assert hass()["event.front_door_event"]["id"] == start.id
        hass("button", "press", {"entity_id": "button.front_door_acknowledge"})
        wait_for(lambda: state("binary_sensor.acknowledged") == "on")
        camera.end_fight()
        wait_for(lambda: state("binary_sensor.fight") == "off")
        camera.service.camera().test_alarm()
        wait_for(
            lambda: titles() == ["Possible fight", "Test alarm"] and state("binary_sensor.fight") == "off"
        )

        hass("number", "set_value", {"entity_id": "number.front_door_snooze", "value": 30})
        wait_for(lambda: (state("switch.armed"), state("number.snooze")) == ("off", "30"))
        hass("number", "set_value", {"entity_id": "number.front_door_threshold", "value": 0.65})
        hass("switch", "turn_off", {"entity_id": "switch.front_door_armed"})
        wait_for(lambda: (state("switch.armed"), state("number.threshold")) == ("off", "0.65"))
        camera.service.health.report("too_dark", "Too dark.")
        wait_for(lambda: hass()["binary_sensor.front_door_health"]["summary"] == "Too dark.")
        wait_for(lambda: "Too dark." in [one["message"] for one in hass()["notifications"]])
        last_event = state("event.event")
    wait_for(lambda: state("binary_sensor.fight") == "unavailable")

    with Camera(tmp_path, name="front-door", mqtt={"host": "127.0.0.1", "port": free_port()}) as camera:
        camera.fight()  # nothing listens there, so these two events will be late
    with Camera(tmp_path, name="front-door", mqtt=settings | {"delayed_after_s": 1}) as camera:
        wait_for(lambda: titles()[2:] == ["Possible fight (late)"])
        assert (state("event.event"), state("binary_sensor.fight")) == (last_event, "off")

        broker.stop()
        late = camera.fight()
        time.sleep(1.1)
        broker.start()
        wait_for(lambda: titles()[3:] == ["Possible fight (late)"])
        extras = [one["data"] for one in hass()["notifications"] if "data" in one][-1]
        assert (extras["tag"], extras["priority"], extras["ttl"]) == (late.id, "high", 0)
        assert extras["image"].endswith("front_door_snapshot")
