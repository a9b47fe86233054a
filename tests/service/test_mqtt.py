import json
import signal
import socketserver
import subprocess
import threading
from contextlib import ExitStack
from datetime import datetime

import cv2
import numpy as np
import pytest

from fightcam.config.schema import Config
from fightcam.config.sections.mqtt import MqttConfig
from fightcam.errors import OutputError
from fightcam.outputs import broker as broker_module
from fightcam.outputs import mqtt
from fightcam.outputs.broker import Connection
from support.broker import Broker, Subscriber
from support.camera import FIGHT, Camera
from support.clock import timeline
from support.waiting import wait_for


def online(heard):
    wait_for(lambda: heard.last("available") == "online")


def pairs(events):
    return [(event["id"], event["event_type"]) for event in events]


def test_a_fight_is_one_start_and_one_end(tmp_path, broker, heard):
    with Camera(tmp_path, mqtt=broker.settings) as camera:
        online(heard)
        raised = camera.fight()
    heard.catch_up()

    start, end = heard.events()
    assert pairs([start, end]) == [(raised.id, "fight_start"), (raised.id, "fight_end")]
    assert (start["camera"], start["box"]) == ("door", [0.2, 0.3, 0.3, 0.5])
    assert start["score"] == pytest.approx(FIGHT, abs=0.01)
    assert datetime.fromisoformat(start["time"]) == raised.time
    assert not (start["delayed"] or start["test"] or start["simulated"])
    assert end["reason"] == "over" and end["duration_s"] > 0
    assert heard.texts("fightcam/door/fight") == ["OFF", "ON", "OFF"]
    assert {m.qos for m in heard.messages if m.topic == "fightcam/door/event"} == {1}
    assert not [m for m in heard.messages if m.topic.endswith("snapshot")]
    with Subscriber(broker) as newcomer:
        newcomer.catch_up()
    retained = {m.topic.removeprefix("fightcam/door/"): m.payload for m in newcomer.messages if m.retained}
    assert json.loads(retained.pop("health"))["status"] == "ok"
    assert retained.pop("homeassistant/device/fightcam_door/config")
    assert retained == {
        "available": b"offline",
        "fight": b"OFF",
        "armed": b"ON",
        "threshold": b"0.5",
        "snooze": b"0",
        "acknowledged": b"OFF",
    }
    assert camera.service.store.waiting() == []


def test_events_wait_for_the_broker_across_a_restart(tmp_path, broker, heard):
    broker.stop()
    with Camera(tmp_path, mqtt=broker.settings) as first:
        first.fight()
        first.fight()
        wait_for(lambda: "cannot be reached" in first.problems.get("mqtt", ""))
    broker.start()
    with Camera(tmp_path, mqtt=broker.settings) as second:
        wait_for(lambda: len(heard.events()) == 4)
        second.fight()
    heard.catch_up()

    raised = [json.loads(event.model_dump_json()) for event in first.events + second.events]
    assert heard.events() == [event | {"delayed": index < 4} for index, event in enumerate(raised)]
    assert heard.texts("fight") == ["OFF", "ON", "OFF"]  # only the fight of the second run


def test_a_late_event_does_not_turn_fight_on(tmp_path, broker, heard):
    with Camera(tmp_path, mqtt=broker.settings | {"delayed_after_s": 1}) as camera:
        online(heard)
        broker.stop()
        camera.fight()
        timeline.sleep(1.1)
        broker.start()
        wait_for(lambda: len(heard.events()) == 2 and "mqtt" not in camera.problems)
    assert [event["delayed"] for event in heard.events()] == [True, True]
    assert "ON" not in heard.texts("fight")


def test_a_fight_that_outlasts_the_outage_turns_fight_on(tmp_path, broker, heard):
    broker.stop()
    with Camera(tmp_path, mqtt=broker.settings) as camera:
        camera.start_fight()
        broker.start()
        wait_for(lambda: heard.last("fight") == "ON" and heard.events())
        camera.end_fight()
        wait_for(lambda: heard.last("fight") == "OFF")


def test_the_outbox_keeps_the_newest(tmp_path, broker, heard):
    broker.stop()
    settings = broker.settings | {"outbox_size": 2}
    with Camera(tmp_path, mqtt=settings) as camera:
        camera.fight()
        last = camera.fight()
    assert [event.id for event in camera.service.store.waiting()] == [last.id, last.id]
    assert len(camera.service.store.recent()) == 2


def test_a_broker_that_hangs_delays_neither_the_relay_nor_loses_the_event(
    tmp_path, broker, heard, board, monkeypatch
):
    monkeypatch.setattr(broker_module, "_ANSWER_S", 1.0)
    with Camera(tmp_path, mqtt=broker.settings, gpio={"pin": 17, "mode": "hold"}) as camera:
        online(heard)
        broker.signal(signal.SIGSTOP)
        try:
            start = camera.fight()
            wait_for(lambda: board.levels() == [0, 1, 0] and "mqtt" in camera.problems)
        finally:
            broker.signal(signal.SIGCONT)
        wait_for(lambda: (start.id, "fight_end") in pairs(heard.events()))
        wait_for(lambda: (heard.last("fight"), heard.last("available")) == ("OFF", "online"))
    assert pairs(heard.events())[0] == (start.id, "fight_start")


def test_commands_are_off_until_allowed(tmp_path, broker, heard):
    with Camera(tmp_path, mqtt=broker.settings) as camera:
        online(heard)
        heard.publish("fightcam/door/armed/set", "OFF")
        camera.fight()
        wait_for(lambda: len(heard.events()) == 2)
    assert heard.texts("armed") == ["ON"]


@pytest.mark.parametrize("allowed", [False, True])
def test_a_huge_retained_message_never_reaches_the_camera(tmp_path, broker, heard, caplog, allowed):
    for topic in ("fightcam/door/armed/set", "homeassistant/status"):
        heard.publish(topic, b"x" * 3_000_000, retain=True)
    with Camera(tmp_path, mqtt=broker.settings | {"allow_commands": allowed}) as camera:
        camera.fight()
        wait_for(lambda: len(heard.events()) == 2)
        heard.publish("fightcam/door/threshold/set", "0.6")
        wait_for(lambda: heard.last("threshold") == ("0.6" if allowed else "0.5"))
        assert not camera.problems and "ignored a command" not in caplog.text


@pytest.mark.parametrize(("refused", "waiting"), [("homeassistant/#", 0), ("fightcam/door/event", 2)])
def test_a_topic_that_the_acl_refuses_is_named_and_the_others_go_on(tmp_path, refused, waiting):
    with (
        Broker(tmp_path / "broker", acl=f"topic readwrite #\ntopic deny {refused}\n") as broker,
        Subscriber(broker) as heard,
        Camera(tmp_path, mqtt=broker.settings) as camera,
    ):
        camera.start_fight()
        wait_for(lambda: heard.last("fight") == "ON")
        camera.end_fight()
        wait_for(lambda: heard.last("fight") == "OFF" and heard.health()["problems"] == ["mqtt"])
        assert (
            f"refuses {refused.rstrip('#')}" in camera.problems["mqtt"] and "ACL" in camera.problems["mqtt"]
        )
    assert len(camera.service.store.waiting()) == waiting


def test_a_broker_that_hangs_up_on_pictures_still_gets_the_events(tmp_path):
    with (
        Broker(tmp_path / "broker", extra=["max_packet_size 1500"]) as broker,
        Subscriber(broker) as heard,
        Camera(tmp_path, mqtt=broker.settings | {"send_snapshots": True, "home_assistant": False}) as camera,
    ):
        camera.fight()
        wait_for(lambda: "fight_end" in [event["event_type"] for event in heard.events()])
    assert not json.loads(heard.last("last_fight"))["has_snapshot"]


def test_a_broker_without_mqtt_5_is_spoken_to_in_3_1_1():
    levels = []

    class OldBroker(socketserver.BaseRequestHandler):
        def handle(self):
            levels.append(self.request.recv(999).partition(b"MQTT")[2][0])
            self.request.sendall(bytes([0x20, 2, 0, levels[-1] != 4]))
            self.request.recv(999)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), OldBroker) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        Connection(MqttConfig(host="127.0.0.1", port=server.server_address[1])).close()
        server.shutdown()
    assert levels == [5, 4]


@pytest.mark.parametrize("restart", [False, True])
def test_a_late_fight_comes_marked_with_its_picture_under_todays_masks(tmp_path, broker, heard, restart):
    broker.stop()
    sections = {
        "mqtt": broker.settings | {"send_snapshots": True, "delayed_after_s": 1},
        "evidence": {"enabled": restart, "min_free_mb": 5},
    }
    masks = {"masks": [[[0.5, 0], [1, 0], [1, 1], [0.5, 1]]]}
    with ExitStack() as running:
        camera = running.enter_context(Camera(tmp_path, **sections))
        start = camera.fight()
        if restart:
            running.close()
            running.enter_context(Camera(tmp_path, privacy=masks, **sections))
        else:
            camera.edit(privacy=masks)
            timeline.sleep(1.1)
        broker.start()
        told = json.loads(wait_for(lambda: heard.last("last_fight")))
    assert (told["id"], told["delayed"], told["has_snapshot"]) == (start.id, True, True)
    (message,) = [m for m in heard.messages if m.topic == "fightcam/door/snapshot"]
    picture = cv2.imdecode(np.frombuffer(message.payload, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert picture[:, 80:].max() < 8 and picture[:, :72].mean() > 100 and "ON" not in heard.texts("fight")


def test_home_assistant_hears_of_a_fight_that_it_was_away_for(tmp_path, broker, heard, monkeypatch):
    monkeypatch.setattr(mqtt, "_REJOINING_S", 0)
    with Camera(tmp_path, mqtt=broker.settings) as camera:
        online(heard)
        heard.publish("homeassistant/status", "offline")
        camera.watch()
        camera.fight()
        wait_for(lambda: len(heard.events()) == 2)
        for _ in range(2):
            heard.publish("homeassistant/status", "online")
        wait_for(lambda: len(heard.texts("available")) == 3)
    assert len(heard.texts("last_fight")) == 2


def test_a_forgotten_retained_command_is_ignored(tmp_path, broker, heard, caplog):
    heard.publish("fightcam/door/armed/set", "OFF", retain=True)
    heard.publish("fightcam/door/threshold/set", "1", retain=True)
    with Camera(tmp_path, mqtt=broker.settings | {"allow_commands": True}) as camera:
        wait_for(lambda: caplog.text.count("ignored a retained command") == 2)
        camera.fight()
    assert heard.texts("armed") == ["ON"]


def test_commands_take_effect_and_survive_a_restart(tmp_path, broker, heard, caplog):
    settings = broker.settings | {"allow_commands": True}
    with Camera(tmp_path, mqtt=settings) as camera:
        online(heard)
        for nonsense in ("nan", "0", "1.5", "high", b"\xff", "0." + "5" * 99):
            heard.publish("fightcam/door/threshold/set", nonsense)
        heard.publish("fightcam/door/armed/set", "maybe")
        heard.publish("fightcam/door/threshold/set", "0.75")
        wait_for(lambda: heard.texts("threshold") == ["0.5", "0.75"])
        assert caplog.text.count("ignored") == 7
        assert camera.start_fight().threshold == 0.75
        heard.publish("fightcam/door/armed/set", "OFF")
        wait_for(lambda: heard.last("armed") == heard.last("fight") == "OFF" and len(camera.events) == 2)
        assert camera.events[1].reason == "disarmed"

    with Camera(tmp_path, mqtt=settings) as camera:
        camera.scene.score = FIGHT
        camera.watch()
        status = camera.service.camera().status()
        assert (status.armed, status.rules.threshold, camera.events) == (False, 0.75, [])
        camera.edit(mqtt=broker.settings)  # closing the channel takes back what came through it
        wait_for(lambda: camera.kinds == ["fight_start"])
        assert camera.events[0].threshold == 0.5


def test_the_snapshot_is_masked(tmp_path, broker, heard):
    mask = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]
    with Camera(
        tmp_path, mqtt=broker.settings | {"send_snapshots": True}, privacy={"masks": [mask]}
    ) as camera:
        online(heard)
        camera.fight()
        (message,) = wait_for(lambda: [m for m in heard.messages if m.topic == "fightcam/door/snapshot"])
    picture = cv2.imdecode(np.frombuffer(message.payload, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert picture[:, 80:].max() < 8 and picture[:, :72].mean() > 100


def test_discovery_is_resent_for_home_assistant_and_follows_a_new_name(tmp_path, broker, heard):
    with Camera(tmp_path, mqtt=broker.settings) as camera:
        online(heard)
        heard.publish("homeassistant/status", "online")
        wait_for(lambda: len(heard.texts("fightcam_door/config")) == 2 and len(heard.texts("fight")) == 2)
        camera.edit(name="yard")
        wait_for(lambda: heard.last("yard/available") == "online")
    assert (heard.last("fightcam_door/config"), heard.last("door/available")) == ("", "offline")
    components = json.loads(heard.last("fightcam_yard/config"))["components"]
    topics = {value for part in components.values() for key, value in part.items() if key == "state_topic"}
    names = ("fight", "event", "last_fight", "acknowledged", "armed", "threshold", "health")
    assert topics == {f"fightcam/yard/{name}" for name in names}
    assert components["last_fight"]["default_entity_id"] == "sensor.yard_last_fight"
    assert not any("command_topic" in part for part in components.values())


def test_a_login(tmp_path, monkeypatch):
    with Broker(tmp_path, login=("cam", "0123 é")) as broker:
        with pytest.raises(OutputError, match="refused: Not authorized") as refusal:
            Connection(MqttConfig(**broker.settings, username="cam", password="wrong-one"))
        assert "wrong-one" not in str(refusal.value)
        monkeypatch.setenv("FIGHTCAM_MQTT_PASSWORD", "0123 é")
        connection = Connection(Config(mqtt=broker.settings | {"username": "cam"}).mqtt)
        connection.publish("proof", "in")
        connection.close()


def certificate(folder, name):
    key, crt = folder / f"{name}.key", folder / f"{name}.crt"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=broker -addext"
    command = ["openssl", *options.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", crt]
    subprocess.run(command, check=True, capture_output=True)
    return crt, key


def test_tls_verifies_the_authority_and_the_name(tmp_path):
    (crt, key), (stranger, _) = certificate(tmp_path, "ours"), certificate(tmp_path, "theirs")
    with Broker(tmp_path, certificate=crt, key=key) as broker, Subscriber(broker, ca_file=crt) as heard:
        good = broker.settings | {"tls": True, "ca_file": crt}
        for change, complaint in [
            ({"ca_file": stranger}, "not trusted"),
            ({"ca_file": None}, "not trusted"),
            ({"host": "localhost"}, "not trusted: Hostname mismatch"),
            ({"ca_file": key}, "not a PEM certificate"),
            ({"tls": False, "ca_file": None}, "Check mqtt.port and mqtt.tls"),
        ]:
            with pytest.raises(OutputError, match=complaint):
                Connection(MqttConfig(**good | change))
        with Camera(tmp_path, mqtt=good) as camera:
            camera.fight()
            wait_for(lambda: len(heard.events()) == 2)
