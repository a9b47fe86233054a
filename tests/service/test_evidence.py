import shutil
import sqlite3
import threading
from contextlib import closing, suppress
from datetime import timedelta
from types import SimpleNamespace

import av
import numpy as np
import pytest

from fightcam.errors import OutputError
from fightcam.evidence import disks, recorder
from fightcam.evidence.clips import GrowingClip, finish_clip
from fightcam.evidence.store import EventStore
from fightcam.frames import Frame, Packet
from fightcam.sources.file import read_video
from fightcam.video.pictures import masked_picture, to_jpeg
from support.camera import CALM, FIGHT, Camera, Scene, footage
from support.clock import FakeClock, timeline
from support.waiting import wait_for

ON = {"enabled": True, "pre_roll_s": 0.2, "post_roll_s": 0.1, "min_free_mb": 5}
RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def recorded_fight(camera):
    event_id = camera.fight().id
    return wait_for(
        lambda: (event := camera.service.store.get(event_id)) and event.clip and event.end and event
    )


def play(folder, monkeypatch, *stretches, **sections):
    """Faster than real time, so the recorder's queues must be long enough to drop nothing."""
    monkeypatch.setattr(recorder, "_MAX_WAITING_FRAMES", 900)
    with Camera(folder, source=footage(*stretches), **sections) as camera:
        camera.join()
    return camera.service.store


def painted(clip):
    return [bool(frame.gray[4, 4] > 128) for frame in read_video(clip)]


def test_nothing_is_recorded_unless_the_owner_turns_it_on(tmp_path, monkeypatch):
    (event,) = play(tmp_path, monkeypatch, (2, CALM), (1, FIGHT), (2, CALM)).recent()
    assert (event.snapshot, event.clip, event.end.duration_s) == (None, None, 0.9)
    assert sorted(path.name for path in (tmp_path / "store").iterdir()) == ["events.db", "lock"]


def test_a_clip_has_its_pre_roll_post_roll_and_masks(tmp_path, monkeypatch):
    evidence = ON | {"pre_roll_s": 3.05, "post_roll_s": 1.95}
    stretches = ((6, CALM), (2, FIGHT), (6, CALM))
    store = play(tmp_path, monkeypatch, *stretches, evidence=evidence, privacy={"masks": [RIGHT_HALF]})
    (event,) = store.recent()

    assert painted(event.clip) == [False] * 30 + [True] * 20 + [False] * 20
    assert (event.clip_start_s, event.clip_alert_s) == pytest.approx((3.0, 3.1))
    with av.open(str(event.snapshot)) as snapshot:
        pictures = [next(snapshot.decode()).to_ndarray(format="bgr24")]
    pictures += [frame.bgr() for frame in read_video(event.clip)]
    assert all(picture[:, 82:].max() < 16 and picture[:, :72].mean() > 100 for picture in pictures)
    with av.open(str(event.clip)) as clip:
        codec = clip.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        assert clip.duration / 1e6 == pytest.approx(7.0, abs=0.15)
    content = event.clip.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat") and b"moof" not in content
    trace = dict(store.trace(event.id))
    assert (trace[-1.0], trace[0.0]) == pytest.approx((CALM, FIGHT), abs=0.01)
    assert {path.stat().st_mode & 0o007 for path in (event.clip, event.snapshot, store.path)} == {0}


def test_a_fight_that_starts_in_a_cooldown_keeps_its_beginning(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_MAX_PRE_ROLL_BYTES", 400_000)
    monkeypatch.setattr(recorder, "_JPEG_BYTES_PER_PIXEL", 20)
    stretches = ((1, FIGHT), (3, CALM), (2, FIGHT), (0.5, CALM), (28, FIGHT))
    rules = {"cooldown_s": 28, "release_s": 1}
    event, _ = play(
        tmp_path, monkeypatch, *stretches, evidence=ON | {"pre_roll_s": 1}, detection=rules
    ).recent()
    frames = list(read_video(event.clip))
    assert event.clip_alert_s > 26 and len(frames) < 200
    assert frames[0].gray[4, 4] < 128
    assert next(frame.time_s for frame in frames if frame.gray[4, 4] > 128) == pytest.approx(1, abs=0.7)


def test_nothing_from_a_disarmed_spell_is_recorded(tmp_path):
    with Camera(tmp_path, evidence=ON | {"pre_roll_s": 30}) as camera:
        camera.service.camera().set_armed(False)
        camera.scene.score = 0.4
        test = camera.service.camera().test_alarm()
        wait_for(lambda: len(camera.events) == 2)
        camera.scene.score = CALM
        camera.watch(30)
        camera.service.camera().set_armed(True)
        event = recorded_fight(camera)
    assert not [frame for frame in read_video(event.clip) if 80 < frame.gray[4, 4] < 130]
    assert camera.service.store.get(test.id).snapshot is None


def test_fights_that_fill_the_limit_stay_with_the_newest_clip_and_health_says_so(tmp_path):
    with Camera(tmp_path, evidence=ON) as camera:
        marked, plain = recorded_fight(camera), recorded_fight(camera)
        camera.service.store.mark(marked.id, "fight")
        camera.edit(evidence=ON | {"max_size_mb": 0.001})
        newest = recorded_fight(camera)
        wait_for(lambda: "max_size_mb" in camera.problems.get("evidence", "") and not plain.clip.exists())
    assert marked.clip.exists() and newest.clip.exists()

    camera.service.store.path.unlink()  # as when it is damaged
    with Camera(tmp_path, keep_file=True) as camera:
        recorded_fight(camera)
        wait_for(lambda: not newest.clip.exists())
    assert marked.clip.exists()


def test_a_long_fight_has_a_bounded_clip(tmp_path, monkeypatch):
    store = play(
        tmp_path, monkeypatch, (1, CALM), (9, FIGHT), evidence=ON | {"pre_roll_s": 0, "max_clip_s": 1.95}
    )
    assert painted(store.recent()[0].clip) == [True] * 22


@pytest.mark.parametrize("kept", [0, 0.001, 0.01, 0.3, 0.62, 0.99, 1])
@pytest.mark.parametrize("zeroed", [False, True])
def test_a_clip_cut_off_anywhere_is_rescued_up_to_there(tmp_path, kept, zeroed):
    part, scene = tmp_path / "a.part", Scene()
    clip = GrowingClip(part)
    for index in range(60):
        clip.write(Packet(to_jpeg(scene.draw(161, 121)), index / 10, True, "mjpeg"))
    clip.close()
    content = part.read_bytes()
    part.write_bytes(content[: round(len(content) * kept)].ljust(len(content) * zeroed, b"\0"))
    finish_clip(part)
    assert [path.name for path in tmp_path.iterdir()] == (["a.mp4"] if kept > 0.1 else [])
    if kept > 0.1:
        assert len(painted(tmp_path / "a.mp4")) == pytest.approx(60 * kept, abs=10)


def test_overlapping_masks_leave_no_gap_when_shrunk():
    frame = Frame(np.full((960, 1280), 255, np.uint8), 0)
    picture = masked_picture(frame, [RIGHT_HALF, [[0.6, 0.2], [0.9, 0.2], [0.9, 0.9]]], 640)
    assert picture.shape == (480, 640, 3) and not picture[:, 320:].any() and picture[:, :318].all()


def test_a_new_mask_also_covers_the_pre_roll(tmp_path):
    with Camera(tmp_path, evidence=ON | {"pre_roll_s": 30}) as camera:
        camera.watch()
        camera.edit(privacy={"masks": [RIGHT_HALF]})
        assert not camera.service.camera().live_picture().picture[:, 80:].any()
        event = recorded_fight(camera)
    assert all(frame.bgr()[:, 82:].max() < 16 for frame in read_video(event.clip))


def test_nothing_is_written_while_nothing_happens(tmp_path):
    def files():
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in tmp_path.rglob("*")}

    with Camera(tmp_path, evidence=ON) as camera:
        status = tmp_path / "status.txt"
        wait_for(
            lambda: (
                status.exists() and "working" in status.read_text() and (tmp_path / "store/media").exists()
            )
        )
        wait_for(lambda: camera.service._device.journal.owns_store)
        camera.watch()
        before = files()
        camera.watch(60)
        assert files() == before


def test_alerts_never_wait_for_a_disk_that_hangs(tmp_path, monkeypatch, broker, heard, board):
    disk_answers = threading.Event()
    monkeypatch.setattr(
        disks.Folder, "check", lambda _, real=disks.Folder.check: timeline.wait(disk_answers) and real(_)
    )
    with Camera(tmp_path, evidence=ON, mqtt=broker.settings, gpio={"pin": 17, "mode": "hold"}) as camera:
        start = camera.fight()
        wait_for(lambda: len(heard.events()) == 2 and board.levels() == [0, 1, 0])
        disk_answers.set()
        wait_for(lambda: (event := camera.service.store.get(start.id)) and event.clip)
    assert camera.service.store.waiting() == []


def test_a_full_disk_stops_recording_but_not_alerts(tmp_path, monkeypatch, broker, heard):
    with Camera(tmp_path, evidence=ON, mqtt=broker.settings) as camera:
        earlier = recorded_fight(camera)
        with monkeypatch.context() as patch:
            # SQLite's own limit on the file's size fails a write just as a full disk does.
            def connect(*arguments, real=sqlite3.connect, **options):
                db = real(*arguments, **options)
                db.execute("PRAGMA max_page_count = 1")
                return db

            patch.setattr(sqlite3, "connect", connect)
            patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
            wait_for(lambda: heard.health()["problems"] == ["evidence", "storage"])
            unrecorded = []
            while "database or disk is full" not in camera.problems["storage"]:
                unrecorded.append(camera.fight().id)
            wait_for(lambda: len(heard.events()) == 2 + 2 * len(unrecorded))
        wait_for(lambda: heard.health()["status"] == "ok")
        later = recorded_fight(camera)
    stored = camera.service.store.recent()[::-1]
    assert [event.id for event in stored] == [earlier.id, *unrecorded, later.id]
    assert stored[0].clip and not stored[1].clip


@pytest.mark.parametrize(("section", "code"), [("evidence", "evidence"), ("storage", "storage")])
def test_a_usb_disk_that_drops_out_is_not_replaced_by_the_sd_card(tmp_path, broker, heard, section, code):
    usb, unplugged = tmp_path / "usb", tmp_path / "unplugged"
    sections = {"evidence": ON, "mqtt": broker.settings}
    sections[section] = sections.get(section, {}) | {"path": "usb/fightcam"}
    with Camera(tmp_path, **sections) as camera:
        recorded_fight(camera)
        usb.rename(unplugged)
        usb.mkdir()  # the bare mount point
        wait_for(lambda: code in heard.health()["problems"])
        camera.fight()
        wait_for(lambda: len(heard.events()) == 4)
        camera.watch()
        assert list(usb.iterdir()) == []
        unplugged.rename(usb)
        wait_for(lambda: not camera.problems)
        recorded_fight(camera)
    assert len(camera.service.store.recent()) == 3


def test_a_disk_that_is_missing_at_boot_is_waited_for(tmp_path, monkeypatch):
    fstab = tmp_path / "fstab"
    fstab.write_text(
        f"# disks\n/dev/sda2 / ext4 defaults 0 1\nUUID=1 {tmp_path}/my\\040disk ext4 nofail 0 2\n"
    )
    monkeypatch.setattr(disks, "FSTAB", fstab)
    monkeypatch.setattr(disks, "_PLACES_FOR_DISKS", (tmp_path / "media",))
    monkeypatch.setattr(disks, "on_system_disk", lambda _: True)
    folders = [
        disks.Folder(tmp_path / place / "clips", "evidence.path") for place in ("my disk", "media/usb")
    ]
    for folder in folders:
        with pytest.raises(OutputError, match="is not mounted"):
            folder.check()
    assert list(tmp_path.iterdir()) == [fstab]
    assert disks.Folder(tmp_path / "elsewhere", "evidence.path").check() > 0

    monkeypatch.setattr(disks, "on_system_disk", lambda _: False)
    assert all(folder.check() > 0 for folder in folders)


@pytest.mark.parametrize("days", [365, -365])
def test_a_clock_that_jumps_a_year_changes_no_duration_and_loses_no_clip(tmp_path, days):
    clock = FakeClock()
    with Camera(tmp_path, clock=clock, evidence=ON) as camera:
        recorded_fight(camera)
        camera.start_fight()
        clock.time += timedelta(days=days)
        assert 0 < camera.end_fight().duration_s < 100
        recorded_fight(camera)
    clock.time -= timedelta(days=days)  # and back to the very second of the first clip
    with Camera(tmp_path, clock=clock, evidence=ON) as camera:
        last = recorded_fight(camera)
        recorded_fight(camera)
    events = camera.service.store.recent()
    assert len({event.clip for event in events if event.clip}) == 5 and events[1].id == last.id


def test_old_clips_go_unless_marked_even_once_recording_is_off(tmp_path):
    clock = FakeClock()
    with Camera(tmp_path, clock=clock, evidence=ON) as camera:
        marked, plain = recorded_fight(camera), recorded_fight(camera)
        camera.service.store.mark(marked.id, "fight")
    own = plain.clip.with_name("holiday.mp4")
    own.touch()
    clock.time += timedelta(days=2)  # switched off for a weekend
    with Camera(tmp_path, clock=clock, evidence={"max_age_days": 1.5}):
        wait_for(lambda: not plain.snapshot.exists())
    assert set(own.parent.iterdir()) == {own, marked.clip, marked.snapshot}


def test_the_list_of_events_is_bounded_and_spares_marked_ones(tmp_path, monkeypatch):
    stretches = ((0.5, CALM), (0.5, FIGHT))
    store = play(tmp_path, monkeypatch, *stretches * 2, evidence=ON)
    plain, marked = store.recent()
    store.mark(marked.id, "fight")
    play(tmp_path, monkeypatch, *stretches * 12, storage={"max_events": 10})
    assert [event.number for event in store.recent()] == [*range(14, 4, -1), 1]
    assert marked.clip.exists() and not plain.clip.exists()


def test_a_newer_or_damaged_store_is_left_alone_and_alerts_go_on(tmp_path):
    store = EventStore(tmp_path / "store", tmp_path)
    store.path.parent.mkdir()
    with closing(sqlite3.connect(store.path)) as db:
        db.execute("PRAGMA user_version = 99")
    for content, complaint in [(store.path.read_bytes(), "newer fightcam"), (b"x" * 999, "not a database")]:
        store.path.write_bytes(content)
        with pytest.raises(OutputError, match=complaint):
            store.recent()
        with Camera(tmp_path) as camera:
            camera.fight()
        assert complaint in camera.problems["storage"] and store.path.read_bytes() == content


def test_a_second_camera_keeps_out_of_the_firsts_store(tmp_path):
    with Camera(tmp_path / "a") as first:
        start = first.start_fight()
        wait_for(lambda: first.service.store.get(start.id))
        with Camera(tmp_path / "b", name="yard", storage={"path": "../a/store"}) as second:
            second.fight()
        assert "Another fightcam" in second.problems["storage"]
        assert [event.end for event in first.service.store.recent()] == [None]


@pytest.mark.parametrize("mark", [None, "fight"])
def test_at_the_floor_old_clips_make_room_for_a_long_fight_or_else_it_says_it_was_cut(
    tmp_path, monkeypatch, mark
):
    media = tmp_path / "store/media"

    def free_bytes():
        with suppress(FileNotFoundError):
            return 5_300_000 + 20_000_000 - sum(path.stat().st_size for path in media.iterdir())
        return 5_300_000

    monkeypatch.setattr("fightcam.evidence.retention.ROOM_FOR_A_CLIP", 200_000)
    with Camera(tmp_path, evidence=ON | {"min_free_mb": 5}) as camera:
        old = recorded_fight(camera)
        old.clip.write_bytes(bytes(20_000_000))
        camera.service.store.mark(old.id, mark)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free_bytes()))
        start = camera.start_fight()
        wait_for(lambda: not old.clip.exists() or "evidence" in camera.problems)
        camera.end_fight()
        new = wait_for(lambda: (one := camera.service.store.get(start.id)).provenance.clip_sha256 and one)
    assert (old.clip.exists(), new.provenance.why_cut) == (
        (True, "the disk was full or missing") if mark else (False, None)
    )
