"""A dead card: backup, restore, and clips that outlive their list."""

import io
import json
import shutil
import time
import zipfile

import pytest

from fightcam.clock import Clock
from fightcam.evidence.peak_store import PeakStore
from fightcam.web.access import Access
from fightcam.web.app import create_app
from support.bar import Bar
from support.camera import Camera
from support.command import fightcam, json_lines
from support.page import PASSWORD, logged_in_client
from support.verifier import TOY
from support.waiting import wait_for

RECORDING = {"enabled": True, "post_roll_s": 0, "min_free_mb": 0}


def recorded(camera):
    fight = camera.fight()
    return wait_for(
        lambda: (event := camera.service.store.get(fight.id)) and event.provenance.clip_sha256 and event
    )


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_card_gets_everything_from_a_backup_made_while_it_ran(tmp_path):
    (card := tmp_path / "card").mkdir()
    (card / "broker.txt").write_text("secret")
    bar, backup, config = (
        Bar(card, mqtt={"password_file": "broker.txt"}),
        tmp_path / "b.zip",
        card / "fightcam.yaml",
    )
    with bar.running():
        assert bar.commotion(2)
        (event,) = wait_for(lambda: [one for one in bar.store.recent() if one.provenance.clip_sha256])
        bar.store.mark(event.id, "false_alarm")
        peaks = PeakStore(bar.store, "door")
        peaks.add_lesson(time.time(), {peak.number: peak.label for peak in peaks.peaks(TOY.id)})
        bar.camera.service.camera().update_budget(per_week=3)
        wait_for((card / "store/commands.json").exists)
        fightcam("backup", backup, "--config", config, "--clips")
        assert (
            "Stop fightcam first"
            in fightcam("restore", backup, "--config", config, "--force", status=1).stderr
        )
        certificate, clip = (card / "store/tls.pem").read_text(), event.clip.read_bytes()
    assert backup.stat().st_mode & 0o077 == 0
    shutil.rmtree(card)
    fightcam("restore", backup, "--config", config)
    with bar.running():
        (again,) = bar.store.recent()
        assert (again.id, again.label, again.clip.read_bytes()) == (event.id, "false_alarm", clip)
        assert not bar.commotion(2) and bar.camera.service.camera().budget.per_week == 3
        assert (card / "store/tls.pem").read_text() == certificate


@pytest.fixture
def backup(tmp_path):
    """From the page, with one event."""
    with Camera(tmp_path / "old", mqtt={"host": "127.0.0.1", "port": 1}, evidence=RECORDING) as camera:
        recorded(camera)
        page = logged_in_client(create_app(camera.service, Access(PASSWORD)))
        (path := tmp_path / "b.zip").write_bytes(page.get("/api/backup").data)
        assert camera.service.store.waiting() and not list((tmp_path / "old/store").glob(".backup*"))
    return path


def test_restoring_replaces_nothing_unless_told_and_then_keeps_what_was_there(tmp_path, backup):
    with Camera(tmp_path / "new", name="other") as camera:
        camera.fight(), camera.fight()
    before, arguments = (
        contents(tmp_path / "new"),
        ("restore", backup, "--config", tmp_path / "new/fightcam.yaml"),
    )
    assert "is whole" in fightcam(*arguments, "--check").stdout
    assert "store/events.db" in fightcam(*arguments, status=1).stderr and contents(tmp_path / "new") == before
    fightcam(*arguments, "--force")
    assert set(before.values()) <= set(contents(tmp_path / "new").values())
    (event,) = json_lines(fightcam("events", "--json", *arguments[2:]))
    assert event["camera"] == "door" and camera.service.store.waiting() == []
    assert "--force" in fightcam("backup", backup, *arguments[2:], status=1).stderr


def rewritten(content, name, change):
    with zipfile.ZipFile(io.BytesIO(content)) as old, io.BytesIO() as file:
        with zipfile.ZipFile(file, "w") as new:
            for one in old.namelist():
                if (data := change(old.read(one)) if one == name else old.read(one)) is not None:
                    new.writestr(one, data)
        return file.getvalue()


def test_a_damaged_or_newer_backup_is_refused_whole(tmp_path, backup):
    whole = backup.read_bytes()
    for content, words in (
        (whole[:-99], "damaged or cut short"),
        (whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:], "damaged"),
        (rewritten(whole, "fightcam.yaml", lambda text: text + b"#"), "has been changed"),
        (rewritten(whole, "storage/events.db", lambda _: None), "damaged"),
        (
            rewritten(whole, "manifest.json", lambda text: json.dumps(json.loads(text) | {"version": 2})),
            "newer",
        ),
    ):
        backup.write_bytes(content)
        assert words in fightcam("restore", backup, "--config", tmp_path / "new/f.yaml", status=1).stderr
    assert not (tmp_path / "new").exists()


def test_a_new_card_lists_the_clips_on_the_old_disk_and_lets_them_expire(tmp_path, monkeypatch):
    monkeypatch.setattr(Clock, "synchronised", lambda _: True)
    evidence = RECORDING | {"path": tmp_path / "disk"}
    with Camera(tmp_path / "old", evidence=evidence) as camera:
        fresh, old, old_fight = (recorded(camera).id for _ in range(3))
        camera.service.store.mark(old_fight, "fight")
    for event_id in (old, old_fight):
        for file in list((tmp_path / "disk").glob(f"{event_id}.*")):
            file.rename(file.with_name(f"2020{file.name[4:]}"))
    old, old_fight = f"2020{old[4:]}", f"2020{old_fight[4:]}"
    with Camera(tmp_path / "new", evidence=evidence) as camera:
        store, page = camera.service.store, logged_in_client(create_app(camera.service, Access(PASSWORD)))
        wait_for(lambda: store.get(old))
        camera.pass_time(35)
        wait_for(lambda: store.get(old).clip_state == "expired")
        listed = {one["id"]: (one["clip"], one["label"]) for one in page.get("/api/events").json["events"]}
        assert listed == {fresh: ("kept", None), old: ("expired", None), old_fight: ("kept", "fight")}
        assert all(page.get(f"/api/events/{fresh}/{part}").data for part in ("clip", "snapshot", "bundle"))
        assert page.delete(f"/api/events/{fresh}").status_code == 200 and camera.events == []
