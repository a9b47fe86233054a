"""Downloads, the export and deleting, against the real store and real video."""

import io
import json
import os
import resource
import shutil
import signal
import subprocess
import zipfile
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import cv2
import pytest
import requests

from fightcam.errors import OutputError
from fightcam.sources.file import read_video
from fightcam.training.dataset import load_clips
from support.command import fightcam, json_lines
from support.history import add_events
from support.page import PASSWORD
from support.waiting import wait_for

LEFT_HALF = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


def edit(camera, text):
    old = camera.service.config
    camera.edit("storage:", f"{text}\nstorage:")
    wait_for(lambda: camera.service.config is not old)


def unpack(answer, folder):
    with answer:
        zipfile.ZipFile(io.BytesIO(answer.data)).extractall(folder)
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def sums_agree(folder):
    return subprocess.run(["sha256sum", "-c", "--quiet", "SHA256SUMS"], cwd=folder).returncode == 0


def damage(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 3000] = bytes(3000)
    path.chmod(0o640)
    path.write_bytes(content)


def test_a_download_is_the_whole_clip_with_its_camera_and_local_time(owner, camera, tmp_path):
    edit(camera, "arming: {timezone: Asia/Kolkata}")
    event = camera.fight()
    name = f"door_{event.start.time.astimezone(ZoneInfo('Asia/Kolkata')):%Y-%m-%d_%H-%M-%S}"
    answer = owner.get(f"/api/events/{event.id}/download")
    assert answer.headers["Content-Disposition"] == f"attachment; filename={name}.mp4"
    (tmp_path / "got.mp4").write_bytes(answer.data)
    got, stored = list(read_video(tmp_path / "got.mp4")), list(read_video(event.clip))
    strips = [frame.gray[stored[0].gray.shape[0] :] > 128 for frame in got]
    assert len(got) == len(stored) and strips[0].any() and (strips[0] != strips[-1]).any()

    files = unpack(owner.get(f"/api/events/{event.id}/bundle"), tmp_path / "bundle")
    assert files == ["SHA256SUMS", f"{name}.jpg", f"{name}.mp4", f"{name}_original.mp4", "facts.txt"]
    facts = (tmp_path / "bundle/facts.txt").read_text()
    assert sums_agree(tmp_path / "bundle") and event.provenance.clip_sha256 in facts and "+05:30" in facts


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_later_mask_covers_all_that_leaves(owner, camera, tmp_path, rotation):
    event, out = camera.fight(), tmp_path / "out"
    owner.put(f"/api/events/{event.id}/label", json={"label": "false_alarm"})
    owner.get(f"/api/events/{event.id}/download")
    fightcam("events", "--config", camera.path, "--export", out / "command")
    edit(camera, f"privacy: {{masks: [{LEFT_HALF}]}}\ncamera: {{rotation: {rotation}}}")
    fightcam("events", "--config", camera.path, "--export", out / "command")
    unpack(owner.get(f"/api/events/{event.id}/bundle"), out / "bundle")
    unpack(owner.get("/api/export"), out / "export")
    for kind, name in (("clip", "a.mp4"), ("download", "b.mp4"), ("snapshot", "c.jpg")):
        (out / name).write_bytes(owner.get(f"/api/events/{event.id}/{kind}").data)

    videos, snapshots = list(out.rglob("*.mp4")), list(out.rglob("*.jpg"))
    assert (len(videos), len(snapshots)) == (5, 2) and sums_agree(out / "bundle")
    pictures = [frame.bgr() for path in videos for frame in read_video(path)]
    for picture in pictures + [cv2.imread(str(path)) for path in snapshots]:
        assert picture.shape[1] == (240 if rotation else 320)
        assert picture[:230, :110].max() < 24 and picture[:230, 170:].mean() > 60


@pytest.mark.parametrize("has_sum", [True, False])
def test_a_damaged_clip_never_passes_for_whole(owner, camera, tmp_path, has_sum):
    event = camera.fight()
    camera.service.store.mark(event.id, "false_alarm")
    if not has_sum:
        camera.service.store.amend_provenance(event.id, clip_sha256=None)
    assert owner.get(f"/api/events/{event.id}/download").status_code == 200
    damage(event.clip)
    assert "damaged" in owner.get(f"/api/events/{event.id}/download").json["error"]
    assert unpack(owner.get("/api/export"), tmp_path / "export") == ["skipped.txt"]
    assert (
        "damaged"
        in fightcam("events", "--config", camera.path, "--export", tmp_path / "out", status=1).stderr
    )
    assert not list((tmp_path / "out").rglob("*.mp4"))
    files = unpack(owner.get(f"/api/events/{event.id}/bundle"), tmp_path / "bundle")
    assert [name[-12:] for name in files if name.endswith(".mp4")] == ["_DAMAGED.mp4"]


def test_an_export_folder_follows_the_marks_and_keeps_the_camera(camera, tmp_path):
    def export():
        fightcam("events", "--config", camera.path, "--export", out)
        return {str(path.relative_to(out)) for path in out.glob("*/*")}

    out, store = tmp_path / "out", camera.service.store
    first, second, third = events = [camera.fight() for _ in range(3)]
    for event in events:
        store.mark(event.id, "false_alarm")
    assert len(export()) == 3 and {clip.scene for clip in load_clips(out)} == {"door"}
    (out / "normal" / third.clip.name).write_bytes(b"cut by its owner")
    store.mark(first.id, "fight")
    store.mark(second.id, None)
    store.delete_media(second.id)
    assert export() == {f"fight/{first.id}.mp4", f"normal/{third.id}.mp4"}
    assert (out / "normal" / third.clip.name).read_bytes() == b"cut by its owner"
    assert 10 <= len(list(read_video(out / "fight" / first.clip.name))) < len(list(read_video(first.clip)))


def test_each_event_says_what_became_of_its_clip(owner, camera):
    def states():
        return [event["clip"] for event in owner.get("/api/events").json["events"]][::-1]

    expired, deleted, missing, gone = [camera.fight() for _ in range(4)]
    owner.get(f"/api/events/{deleted.id}/download")
    assert owner.delete(f"/api/events/{deleted.id}/pictures").status_code == 200
    assert owner.delete(f"/api/events/{gone.id}").status_code == 200
    assert not [path for one in (deleted, gone) for path in expired.clip.parent.rglob(f"{one.id}*")]
    camera.service.store.delete_media(missing.id)
    camera.edit("min_free_mb: 0", "min_free_mb: 0, max_age_days: 1")
    camera.service.store.database.write("UPDATE events SET stored_at_s = -90000 WHERE id = ?", expired.id)
    camera.queue(*[0.9] * 5000)
    wait_for(lambda: states() == ["expired", "deleted", "missing", "recording"])
    assert owner.delete(f"/api/events/{camera.service.store.recent()[0].id}").status_code == 409

    shutil.move(camera.path.with_name("store"), camera.path.with_name("unplugged"))
    assert "is missing" in owner.get("/api/events").json["error"]


def test_an_old_clip_loses_its_mark_only_after_a_warning(owner, camera):
    event, store = camera.fight(), camera.service.store
    path = f"/api/events/{event.id}/label"
    for label in ("fight", None, "fight"):
        assert owner.put(path, json={"label": label}).json["label"] == label
    store.database.write("UPDATE events SET stored_at_s = -1e7")
    assert "deleted" in owner.put(path, json={"label": None}).json["confirm"]
    assert store.get(event.id).label == "fight"
    assert owner.put(path, json={"label": None, "confirmed": True}).json["label"] is None


def test_the_page_and_the_command_find_the_same_events(owner, camera):
    edit(camera, "arming: {timezone: Asia/Kolkata}")
    store = camera.service.store
    starts = add_events(store, 600, datetime(2026, 3, 1, 18, 30, tzinfo=UTC))  # from local midnight
    for one in starts[:200:5]:
        store.mark(one.id, "fight")
    wanted = [one.id for one in starts[:88:5] if (one.camera, one.zone) == ("yard", "bar")]
    page = owner.get("/api/events?source=yard&zone=bar&mark=fight&until=2026-03-02T14:30").json
    filters = ("--camera", "yard", "--zone", "bar", "--mark", "fight", "--until", "2026-03-02 14:30")
    listed = json_lines(fightcam("events", "--config", camera.path, "--json", *filters))
    assert [one["id"] for one in page["events"]][::-1] == [one["id"] for one in listed] == wanted != []

    days = owner.get("/api/calendar").json["days"]
    assert days == [["2026-03-06", 24], *([f"2026-03-0{day}", 144] for day in (5, 4, 3, 2))]
    counted = fightcam("events", "--config", camera.path, "--days", "--since", "2026-03-05").stdout
    assert counted == "2026-03-05  144\n2026-03-06  24\n"


def test_a_download_stops_when_the_password_is_changed(camera):
    event = camera.fight()
    event.clip.write_bytes(event.clip.read_bytes() + os.urandom(60_000_000))
    with requests.Session() as session:
        session.trust_env = False
        session.post(f"{camera.url}login", data={"password": PASSWORD})
        chunks = session.get(f"{camera.url}api/events/{event.id}/bundle", stream=True).iter_content(65536)
        next(chunks)
        camera.edit(PASSWORD, json.dumps("another one"))
        wait_for(lambda: camera.service.config.web.password.get_secret_value() != PASSWORD)
        wait_for(lambda: camera.accepts("another one"))
        with pytest.raises(requests.RequestException):
            list(chunks)


def test_a_clip_is_handed_over_without_writing_to_any_disk(owner, camera, tmp_path):
    event = camera.fight()
    edit(camera, f"privacy: {{masks: [{LEFT_HALF}]}}")
    camera.service.store.mark(event.id, "fight")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))  # every write to a file fails
    try:
        got = [owner.get(f"/api/events/{event.id}/{kind}").data for kind in ("clip", "download", "bundle")]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    with zipfile.ZipFile(io.BytesIO(got.pop())) as bundle:
        got += [bundle.read(name) for name in bundle.namelist() if name.endswith(".mp4")]
    for content in got:
        (tmp_path / "got.mp4").write_bytes(content)
        assert len(list(read_video(tmp_path / "got.mp4"))) == len(list(read_video(event.clip)))


def test_encodes_show_progress_are_few_and_end_with_their_viewers_or_their_clip(owner, camera):
    event = camera.fight()
    path = f"/api/events/{event.id}/download"
    replies = [owner.get(f"{path}?job={job}") for job in range(4)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 503]
    assert 0 < owner.get("/api/progress?job=0").json["done"] < 1
    replies[0].close()
    assert owner.get("/api/progress?job=0").json["done"] is None and owner.get(path).status_code == 200
    edit(camera, f"privacy: {{masks: [{LEFT_HALF}]}}")
    with pytest.raises(OutputError, match="changed meanwhile"):
        replies[1].get_data()


def test_clearing_a_mark_in_a_full_list_asks_first(owner, camera):
    event, store = camera.fight(), camera.service.store
    store.mark(event.id, "fight")
    add_events(store, 10, datetime(2026, 3, 1, tzinfo=UTC))
    assert "confirm" not in owner.put(f"/api/events/{event.id}/label", json={"label": "false_alarm"}).json
    camera.edit("path: store", "path: store\n  max_events: 10")
    wait_for(lambda: camera.service.config.storage.max_events == 10)
    assert "list is full" in owner.put(f"/api/events/{event.id}/label", json={"label": None}).json["confirm"]


def test_a_large_expiry_leaves_no_clip_missing(camera):
    store = camera.service.store
    wait_for(lambda: store.database.exists and store.media.is_dir())
    for start in add_events(store, 1200, datetime(2026, 3, 1, tzinfo=UTC)):
        store.media_file(start.id, ".mp4").write_bytes(b"a clip")
    store.database.write("UPDATE events SET stored_at_s = -1e7, clip_start_s = 0")
    camera.edit("min_free_mb: 0", "min_free_mb: 1")
    wait_for(lambda: not any(store.media.iterdir()))
    wait_for(lambda: {event.clip_state for event in store.recent(None)} == {"expired"})


def test_a_cut_clip_says_so_in_the_list_and_in_its_facts(owner, camera, tmp_path):
    whole = camera.fight()
    camera.edit("min_free_mb: 0", "min_free_mb: 0, max_clip_s: 1")
    wait_for(lambda: camera.service.camera().config.evidence.max_clip_s == 1)
    camera.play(*[0.9] * 50)
    cut = wait_for(
        lambda: (
            (one := camera.service.store.recent()[0]).id != whole.id and one.provenance.clip_sha256 and one
        )
    )
    assert [one["cut"] for one in owner.get("/api/events").json["events"]] == [
        "it reached evidence.max_clip_s",
        None,
    ]
    unpack(owner.get(f"/api/events/{cut.id}/bundle"), tmp_path / "bundle")
    assert "The clip is cut short: it reached" in (tmp_path / "bundle/facts.txt").read_text()
