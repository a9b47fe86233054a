"""Whatever the owner does, no picture that leaves is unmasked, and none that was deleted is left."""

import base64
import io
import random
import shutil
import zipfile

import cv2
import numpy as np
import pytest

from fightcam.sources.file import read_video
from fightcam.web.access import Access
from fightcam.web.app import create_app
from support.broker import Broker, Subscriber
from support.camera import Camera, Site
from support.command import fightcam
from support.page import PASSWORD, logged_in_client
from support.receivers import Http
from support.waiting import wait_for

RECORD = {"enabled": True, "pre_roll_s": 0.1, "post_roll_s": 0.1, "min_free_mb": 0}
WEB = {"password": PASSWORD}
STRIPS = [[[x, 0], [x + 0.2, 0], [x + 0.2, 1], [x, 1]] for x in (0.2, 0.4, 0.6)]


def client_of(camera):
    return logged_in_client(create_app(camera.service, Access(PASSWORD)))


def recorded(camera, *name):
    event_id = camera.fight(*name).id
    wait_for(lambda: (one := camera.service.store.get(event_id)) and one.end and one.provenance.clip_sha256)
    return event_id


def black_strips(content, folder):
    """How many of STRIPS a JPEG has, or each frame of an MP4."""
    if content.startswith(b"\xff\xd8"):
        pictures = [cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)]
    else:
        (folder / "seen.mp4").write_bytes(content)
        pictures = [frame.bgr() for frame in read_video(folder / "seen.mp4")]
    (count,) = {sum(one[:116, x + 4 : x + 28].max() < 24 for x in (32, 64, 96)) for one in pictures}
    return count


def handed_over(client, event_id):
    replies = [
        client.get(f"/api/events/{event_id}/{kind}") for kind in ("snapshot", "clip", "download", "bundle")
    ]
    assert [reply.status_code for reply in replies] == [200] * 4
    with zipfile.ZipFile(io.BytesIO(replies.pop().data)) as bundle:
        return [reply.data for reply in replies] + [
            bundle.read(one) for one in bundle.namelist() if one[-4:] in (".mp4", ".jpg")
        ]


@pytest.mark.parametrize("seed", range(4))
def test_the_rule_holds_after_any_sequence(tmp_path, monkeypatch, seed):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    steps = ["record", "mask", "rename", "move", "export", "delete"] * 2
    random.Random(seed).shuffle(steps)
    name, masks, kept, deleted, out = "door", [], [], [], tmp_path / "out"

    def cameras():
        own = {"camera": {"source": "rtsp://door"}, "privacy": {"masks": list(masks)}}
        return {name: own} | Site.entries({"yard": {}})

    def export():
        fightcam("events", "--config", tmp_path / "fightcam.yaml", "--export", out)

    with Http() as phone:
        phone.status = lambda body: 503
        notify = {"urls": [phone.apprise], "send_snapshots": True}
        with Site(tmp_path, {"door": {}, "yard": {}}, evidence=RECORD, web=WEB, notify=notify) as site:
            client = client_of(site)
            for number, step in enumerate(["record", *steps]):
                if step == "record":
                    site.scenes[name] = site.scenes["door"]
                    wait_for(lambda name=name: site[name].status().analysed_frames > 10)
                    kept.append(recorded(site, name))
                    site.service.store.mark(kept[-1], "false_alarm")
                elif step == "move":
                    site.edit(evidence=RECORD | {"path": f"disk-{number}"})
                elif step == "export":
                    export()
                elif step == "delete" and kept:
                    deleted.append(kept.pop(0))
                    assert (
                        client.delete(f"/api/events/{deleted[-1]}{'/pictures' * (number % 2)}").status_code
                        == 200
                    )
                elif step in ("mask", "rename"):
                    masks, name = (
                        (STRIPS[: len(masks) + 1], name) if step == "mask" else (masks, f"door-{number}")
                    )
                    site.edit(cameras=cameras())
            phone.status = lambda body: 200
            site.service.camera(name).test_alarm()
            wait_for(lambda: len(phone.taken) == 4)
            site.edit(cameras=Site.entries({"yard": {}}))
            export()
            leaving = [content for event_id in kept for content in handed_over(client, event_id)]
            refused = [
                client.get(f"/api/events/{one}/{kind}") for one in deleted for kind in ("snapshot", "clip")
            ]

    leaving += [path.read_bytes() for path in out.rglob("*.mp4")]
    leaving += [base64.b64decode(one["base64"]) for body in phone.taken for one in body["attachments"]]
    assert kept and {black_strips(content, tmp_path) for content in leaving} == {2}
    assert {reply.status_code for reply in refused} == {404}
    assert not [path for event_id in deleted for path in tmp_path.rglob(f"*{event_id}*")]
    assert not [
        body for body in phone.taken for one in deleted if one in body["message"] and body["attachments"]
    ]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_deleted_snapshot_is_sent_neither_to_the_phone_nor_to_the_broker(tmp_path, monkeypatch, restarts):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Http() as phone, Broker(tmp_path / "broker", persistent=True) as broker, Subscriber(broker) as heard:
        phone.status = lambda body: 429
        broker.stop()
        outputs = {
            "notify": {"urls": [phone.apprise], "send_snapshots": True},
            "mqtt": broker.settings | {"send_snapshots": True},
        }

        def recover():
            phone.status = lambda body: 200
            broker.start()
            wait_for(lambda: len(phone.taken) == len(heard.texts("last_fight")) == 2)

        with Camera(tmp_path, evidence=RECORD, web=WEB, **outputs) as camera:
            gone, _ = recorded(camera), recorded(camera)
            assert client_of(camera).delete(f"/api/events/{gone}").status_code == 200
            wait_for(lambda: not list(tmp_path.rglob(f"*{gone}*")))
            restarts or recover()
        if restarts:
            with Camera(tmp_path, keep_file=True):
                recover()
    assert [len(body["attachments"]) for body in phone.taken] == [0, 1]
    assert ['"has_snapshot": true' in text for text in heard.texts("last_fight")] == [False, True]
    assert not list(tmp_path.glob("store/snapshots/*"))


def test_a_camera_renamed_while_off_keeps_its_masks_and_stays_disarmed(tmp_path):
    with Site(tmp_path, {"door": {}, "yard": {}}, evidence=RECORD, web=WEB) as site:
        event_id = recorded(site, "door")
        site.service.store.mark(event_id, "false_alarm")
        site["door"].set_armed(False)
    moved = {"gate": {"camera": {"source": "rtsp://door"}, "privacy": {"masks": STRIPS}}, "yard": {}}
    renamed = Site(tmp_path, moved, evidence=RECORD, web=WEB)
    fightcam("events", "--config", tmp_path / "fightcam.yaml", "--export", tmp_path / "out")
    assert black_strips((tmp_path / f"out/normal/{event_id}.mp4").read_bytes(), tmp_path) == 3
    with renamed as site:
        assert [one.status().armed for one in site.service.cameras.values()] == [False, True]
        site.edit(cameras={"porch": moved["gate"]} | Site.entries({"yard": {}}))
        assert [one.status().armed for one in site.service.cameras.values()] == [False, True]


def test_pictures_that_were_deleted_while_their_disk_was_away_go_when_it_is_back(tmp_path):
    with Camera(tmp_path, evidence=RECORD | {"path": "old"}, web=WEB) as camera:
        event_id = recorded(camera)
        camera.edit(evidence=RECORD | {"path": "new"})
        wait_for((tmp_path / "new").exists)
        shutil.move(tmp_path / "old", tmp_path / "away")
        assert client_of(camera).delete(f"/api/events/{event_id}").status_code == 200
    shutil.move(tmp_path / "away", tmp_path / "old")
    (other := tmp_path / "old/20270101-000000-00000000.mp4").write_bytes(b"another device's")
    with Camera(tmp_path, evidence=RECORD | {"path": "new", "max_size_mb": 1e-6}):
        wait_for(lambda: list((tmp_path / "old").iterdir()) == [other])
