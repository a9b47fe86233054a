"""No event is lost, reordered or left open, whatever happens to the store."""

import json
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest
from click.testing import CliRunner

from fightcam import worker
from fightcam.cli.app import cli
from fightcam.clock import Clock
from fightcam.evidence import store
from fightcam.evidence.store import EventStore
from fightcam.health import Health
from support.camera import CALM, FIGHT, Camera, footage, write_config
from support.process import fightcam, finished
from support.video import write_video
from support.waiting import wait_for


@contextmanager
def locked(folder):
    with closing(sqlite3.connect(folder / "store/events.db", timeout=30)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


def pairs(heard):
    return list(dict.fromkeys((event["id"], event["event_type"]) for event in heard.events()))


def test_a_kill_while_the_store_is_locked(tmp_path, board, broker, heard):
    pictures = (frame.bgr() for frame in footage((2, CALM), (40, FIGHT)).frames())
    video = write_video(tmp_path / "a.mp4", pictures, fps=10)
    events = EventStore(tmp_path / "store", tmp_path)
    with fightcam(
        board, "run", "-c", write_config(tmp_path, mqtt=broker.settings), "--source", video
    ) as process:
        wait_for(lambda: heard.last("available") == "online" and events.database.exists)
        with locked(tmp_path):
            (first,) = wait_for(heard.events)
            process.kill()
            process.wait()
    with Camera(tmp_path, keep_file=True) as camera:
        with locked(tmp_path):
            second = camera.fight()
        wait_for(lambda: len(pairs(heard)) == 4)

    assert pairs(heard) == [
        (one, kind) for one in (first["id"], second.id) for kind in ("fight_start", "fight_end")
    ]
    assert [(one.id, one.end.reason) for one in events.oldest_first()] == [
        (first["id"], "interrupted"),
        (second.id, "over"),
    ]
    assert not (tmp_path / "store/unstored.json").exists()


def test_new_events_wait_for_a_backlog_that_is_locked_but_the_alarm_does_not(tmp_path, broker, heard):
    broker.stop()
    with Camera(tmp_path, mqtt=broker.settings) as camera:
        old = camera.fight()
    broker.start()
    camera = Camera(tmp_path, keep_file=True)
    with closing(sqlite3.connect(tmp_path / "store/events.db")) as db:
        db.execute("BEGIN EXCLUSIVE")
        with camera:
            new = camera.start_fight()
            wait_for(lambda: heard.last("fight") == "ON")
            db.rollback()
            wait_for(lambda: len(pairs(heard)) == 3)
            assert wait_for(lambda: camera.service.store.get(new.id)).end is None
    assert pairs(heard)[:3] == [(old.id, "fight_start"), (old.id, "fight_end"), (new.id, "fight_start")]


def test_pictures_follow_their_event_onto_a_slow_disk(tmp_path, monkeypatch):
    """After a kill between the two, the pictures would be listed as a fight that nobody was told of."""
    add, files_before = EventStore.add, []

    def add_slowly(events, entry, *more):
        if entry.event.event_type == "fight_start":
            time.sleep(0.5)
            files_before.append(list((tmp_path / "store/media").iterdir()))
        add(events, entry, *more)

    monkeypatch.setattr(EventStore, "add", add_slowly)
    with Camera(tmp_path, evidence={"enabled": True, "post_roll_s": 0, "min_free_mb": 5}) as camera:
        wait_for(lambda: camera.service.store.database.exists and (tmp_path / "store/media").exists())
        start = camera.fight()
        wait_for(lambda: (event := camera.service.store.get(start.id)) and event.snapshot and event.clip)
    assert files_before == [[]]


def test_a_folder_that_is_deleted_and_made_again_is_used(tmp_path):
    with Camera(tmp_path, evidence={"enabled": True, "post_roll_s": 0, "min_free_mb": 5}) as camera:
        wait_for(lambda: camera.service.store.database.exists and (tmp_path / "store/media").exists())
        (tmp_path / "store").rename(tmp_path / "old")
        shutil.rmtree(tmp_path / "old")
        (tmp_path / "store").mkdir()
        start = camera.fight()
        wait_for(lambda: (event := camera.service.store.get(start.id)) and event.end and event.clip)
        wait_for(lambda: not camera.problems)


def test_arming_is_kept_while_the_store_is_damaged(tmp_path):
    with Camera(tmp_path, web={"password": "open sesame"}) as camera:
        camera.service.camera().set_armed(False)
    (tmp_path / "store/events.db").write_bytes(b"x" * 999)
    with Camera(tmp_path, keep_file=True) as camera:
        assert not camera.service.camera().status().armed
        camera.service.camera().set_armed(True)
    (tmp_path / "store/events.db").unlink()
    assert Camera(tmp_path, keep_file=True).service.camera().status().armed


@pytest.mark.parametrize(
    "damage",
    ["started = '{'", "ended = x'ff'", "started = CAST(x'ff' AS TEXT), ended = NULL", "clip_start_s = 'x'"],
)
def test_a_damaged_row_is_named_and_the_rest_are_listed(tmp_path, caplog, monkeypatch, damage):
    monkeypatch.setattr(store, "_PAGE", 2)
    with Camera(tmp_path, source=footage(*[(0.5, FIGHT), (0.5, CALM)] * 5)) as camera:
        camera.join()
    ids = [event.id for event in camera.events[::2]]
    with closing(sqlite3.connect(tmp_path / "store/events.db")) as db, db:
        db.execute(f"UPDATE events SET {damage} WHERE number = 2")
    with Camera(tmp_path, keep_file=True) as camera:
        ids.append(camera.fight().id)

    def listed(*options):
        result = CliRunner().invoke(
            cli, ["events", "-c", str(tmp_path / "fightcam.yaml"), "--json", *options]
        )
        return [json.loads(line)["id"] for line in result.stdout.splitlines()]

    assert listed() == [ids[0], *ids[2:]] and listed("--last=3") == ids[3:]
    assert "row 2 is damaged" in caplog.text


def test_a_full_queue_names_what_it_drops(caplog, monkeypatch):
    monkeypatch.setattr(worker, "_CAPACITY", 1)
    idle = worker.Worker("mqtt", Health(), Clock())
    for event in ("first", "second"):
        idle.submit(print, event)
    assert "second is dropped" in caplog.text and "first" not in caplog.text


def test_a_second_instance_refuses_to_start(tmp_path, board):
    config = write_config(tmp_path, camera={"source": "demo"})
    copy = shutil.copy(config, tmp_path / "copy.yaml")
    with fightcam(board, "run", "--config", config) as first:
        wait_for((tmp_path / "status.txt").exists)
        for file in (config, copy):
            second = finished(board, "run", "--config", file)
            assert second.returncode == 1 and "already running" in second.stderr
        assert first.poll() is None
