import io
import re
import threading
import zipfile

import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from fightcam.sources.file import read_video
from fightcam.training.dataset import load_clips
from fightcam.web.access import FAILURES_PER_ADDRESS, Access
from fightcam.web.app import create_app
from support.clock import timeline
from support.page import MQTT_PASSWORD, PASSWORD, logged_in_client
from support.waiting import free_port, wait_for

SQUARE = [[0.3, 0.4], [0.7, 0.4], [0.7, 0.9], [0.3, 0.9]]


def private_routes(app, event_id="20260101-000000-00000000"):
    for rule in app.url_map.iter_rules():
        if rule.rule != "/login" and rule.endpoint != "static":
            (method,) = rule.methods - {"HEAD", "OPTIONS"}
            yield method, re.sub("<.*?>", event_id, rule.rule)


def save(owner, **changes):
    settings = owner.get("/api/settings").json
    edit = {"values": settings["values"] | changes, "base": settings["values"]}
    return owner.put("/api/settings", json=edit)


def picture(owner):
    return cv2.imdecode(np.frombuffer(owner.get("/api/picture").data, np.uint8), cv2.IMREAD_COLOR)


def test_every_route_needs_the_login(app):
    answers = {path: app.test_client().open(path, method=method) for method, path in private_routes(app)}
    assert answers.pop("/").location == "login"
    assert {"/metrics", "/api/picture", "/api/export"} <= set(answers)
    assert {path: answer.status_code for path, answer in answers.items()} == dict.fromkeys(answers, 401)


@pytest.mark.parametrize(
    "headers",
    [
        {"X-CSRF-Token": "stale"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_no_change_is_taken_from_another_site(app, owner, camera, headers):
    changes = [(method, path) for method, path in private_routes(app) if method != "GET"]
    assert len(changes) >= 5
    for method, path in changes:
        assert owner.open(path, method=method, json={"armed": False}, headers=headers).status_code == 403
    assert camera.service.camera().status().armed


def test_the_cookie_is_guarded_and_dies_at_logout(app, owner):
    behind_tls = {"Origin": "https://localhost"}
    cookie = (
        app.test_client()
        .post("/login", data={"password": PASSWORD}, headers=behind_tls)
        .headers["Set-Cookie"]
    )
    assert {"HttpOnly", "Secure", "SameSite=Lax"} <= set(cookie.split("; "))
    copy = app.test_client()
    copy.set_cookie("fightcam-door", owner.get_cookie("fightcam-door").value)
    assert copy.get("/api/state").status_code == 200
    owner.post("/api/logout")
    assert copy.get("/api/state").status_code == 401


def test_the_form_and_metrics_share_one_limit_for_each_caller(app):
    def status(password, peer, forwarded):
        caller = {"environ_base": {"REMOTE_ADDR": peer}, "headers": {"X-Forwarded-For": forwarded}}
        return app.test_client().post("/login", data={"password": password}, **caller).status_code

    for attempt in range(FAILURES_PER_ADDRESS):
        assert status("wrong", "192.0.2.1", f"192.0.2.{attempt + 10}") == 403
    assert status(PASSWORD, "192.0.2.1", "192.0.2.99") == 429
    assert status(PASSWORD, "127.0.0.1", "192.0.2.1") == 429
    assert status(PASSWORD, "127.0.0.1", "192.0.2.2") == 303
    scrape = app.test_client().get(
        "/metrics", auth=("any", PASSWORD), environ_base={"REMOTE_ADDR": "192.0.2.1"}
    )
    assert scrape.status_code == 429


def test_no_answer_holds_a_secret_or_may_be_cached(app, owner, camera):
    event = camera.fight()
    camera.edit("  password: broker", "  pasword: broker")
    wait_for(lambda: "config" in camera.service.health.problems)
    paths = {path for method, path in private_routes(app, event.id) if method == "GET"}
    answers = [owner.get(path) for path in paths - {"/api/backup"}]  # which is there to keep them
    answers.append(save(owner, threshold=0.5))
    assert "pasword" in answers[-1].json["error"]
    for answer in answers:
        assert MQTT_PASSWORD.encode() not in answer.data
        assert b"correct horse" not in answer.data
        assert answer.headers["Cache-Control"] == "no-store"


def test_bad_requests_get_a_reason_and_change_nothing(owner, camera):
    before = camera.path.read_text()
    answers = [
        (owner.put("/api/armed", json={"armed": "no"}), 400),
        (owner.put("/api/armed", data="{"), 400),
        (owner.put("/api/settings", data="[" * 100_000), 400),
        (owner.put("/api/settings", data=" " * 200_000), 413),
        (owner.put("/api/settings", json={"values": {}}), 400),
        (owner.get("/api/events?until=soon"), 409),
        (owner.get("/api/events?before=" + "9" * 30), 400),
        (save(owner, threshold=2), 422),
        (owner.get("/api/what-if?threshold=nan"), 400),
        (owner.put("/api/events/nothing/label", json={"label": "fight"}), 404),
        (owner.get("/api/export"), 404),
    ]
    assert [answer.status_code for answer, _ in answers] == [status for _, status in answers]
    assert all(answer.json["error"] for answer, _ in answers)
    assert camera.path.read_text() == before


def test_a_privacy_mask_hides_picture_and_heat_at_once(owner, camera):
    def warmth():
        blue, _, red = picture(owner)[140:160, 150:170].mean(axis=(0, 1))
        return red - blue

    wait_for(lambda: warmth() > 80)
    assert save(owner, masks=[SQUARE]).status_code == 200
    masked = picture(owner)
    assert masked[104:208, 104:216].max() < 8
    assert masked[104:208, :88].mean() > 60


def test_nothing_is_drawn_while_nobody_watches(owner, camera):
    camera.play(*[0.1] * 20)
    owner.get("/metrics")
    owner.get("/api/state")
    camera.play(*[0.1] * 20)
    assert camera.heat_calls == 0
    picture(owner)
    wait_for(lambda: camera.heat_calls)


def test_marked_clips_export_as_training_folders(owner, camera, tmp_path):
    fight, false_alarm, damaged = events = [camera.fight() for _ in range(3)]
    for event, label in zip(events, ("fight", "false_alarm", "fight"), strict=True):
        owner.put(f"/api/events/{event.id}/label", json={"label": label})
    damaged.clip.write_bytes(b"damaged")
    with owner.get("/api/export") as download:
        assert owner.get("/api/export").status_code == 409
        zipfile.ZipFile(io.BytesIO(download.data)).extractall(tmp_path / "marked")
    clips = load_clips(tmp_path / "marked")
    assert {clip.path.stem: clip.is_fight for clip in clips} == {fight.id: True, false_alarm.id: False}
    assert all(len(list(read_video(clip.path))) > 5 for clip in clips)
    assert damaged.id in (tmp_path / "marked/skipped.txt").read_text()
    assert owner.get("/api/export").status_code == 200


def test_only_files_of_the_store_are_served(owner, camera):
    event = camera.fight()
    part = owner.get(f"/api/events/{event.id}/clip", headers={"Range": "bytes=4-7"})
    assert (part.status_code, part.data, part.mimetype) == (206, b"ftyp", "video/mp4")
    owner.put(f"/api/events/{event.id}/label", json={"label": "false_alarm"})
    event.clip.unlink()
    event.clip.symlink_to(camera.path)
    paths = (
        f"/api/events/{event.id}/clip",
        "/api/export",
        "/api/events/..%2Fevents.db/clip",
        "/static/../app.py",
    )
    assert [owner.get(path).status_code for path in paths] == [404] * 4


def test_metrics_follow_the_camera(app, camera):
    camera.fight()
    text = app.test_client().get("/metrics", auth=("prometheus", PASSWORD)).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {
        (sample.name.removeprefix("fightcam_"), *sample.labels.values()): sample.value for sample in samples
    }
    assert values["events_total", "fight_start"] == 1
    assert (values["score",], values["score_peak",], values["threshold",]) == (0.1, 0.9, 0.7)
    assert values["frames_total",] >= 40 > values["dropped_frames_total",]
    assert values["frame_rate_hertz",] > 0
    assert values["stage_seconds_count", "detector"] >= 40
    assert values["stage_seconds_sum", "detector"] > 0
    assert ("broker_connected",) not in values


def test_metrics_name_each_of_several_cameras(app, camera):
    camera.edit("storage:", "cameras:\n  door:\n  yard: {camera: {source: demo}}\nstorage:")
    wait_for(lambda: camera.service.config.cameras)
    camera.service.camera("yard").set_armed(False)
    text = app.test_client().get("/metrics", auth=("any", PASSWORD)).text
    assert 'fightcam_armed{camera="door"} 1.0\nfightcam_armed{camera="yard"} 0.0\n' in text
    assert text.count("# TYPE fightcam_armed ") == 1


def test_a_pictures_age_is_that_of_its_frame(owner, camera, monkeypatch):
    held = threading.Event()
    monkeypatch.setattr(camera, "push", lambda frame, push=camera.push: timeline.wait(held) and push(frame))
    timeline.sleep(3)
    ages = [float(owner.get(f"/api/{kind}").headers["X-Age-Ms"]) for kind in ("picture", "thumbnail")]
    held.set()
    assert min(ages) > 2500


def test_a_page_that_is_closing_does_not_send_anybody_to_the_login(camera):
    access = Access(PASSWORD)
    client = logged_in_client(create_app(camera.service, access))
    access.close_all()
    assert client.get("/api/cameras").status_code == 503


def test_a_save_does_not_apply_a_file_that_was_refused_as_cut_off(owner, camera):
    start = camera.path.read_text()
    whole = f"{start}notify:\n  webhook: http://127.0.0.1:{free_port()}/\n"
    whole += "privacy:\n  masks: [[[0, 0], [1, 0], [1, 1]]]\n"
    camera.path.write_text(whole)
    wait_for(lambda: camera.path.with_name(".fightcam.yaml.last-good").read_text() == whole)
    camera.path.write_text(start)
    wait_for(lambda: "config" in camera.service.health.problems)
    base = owner.get("/api/settings").json["values"]
    refusal = owner.put("/api/settings", json={"base": base, "values": base | {"threshold": 0.6}})
    assert "looks cut off" in refusal.json["error"] and camera.service.config.privacy.masks
    assert camera.path.read_text() == start
