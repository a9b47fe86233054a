"""`run`, `test-alarm` and `events`, as processes."""

import csv
import io
import json
import signal

import pytest
from click.testing import CliRunner

from fightcam.cli.app import cli
from fightcam.errors import FightcamError
from fightcam.evidence.store import EventStore
from fightcam.sources.file import read_video
from support.camera import CALM, FIGHT, Camera, Scene, footage, write_config
from support.process import fightcam, finished
from support.video import write_video
from support.waiting import free_port, wait_for

HOLD = {"pin": 17, "mode": "hold"}


def video(path, *stretches):
    return write_video(path, (frame.bgr() for frame in footage(*stretches).frames()), fps=10)


def invoke(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)))


def test_a_file_plays_to_its_end_with_no_usable_storage(tmp_path, board, broker, heard):
    (tmp_path / "in-the-way").touch()
    config = write_config(tmp_path, mqtt=broker.settings, gpio=HOLD, storage={"path": "in-the-way/store"})
    file = video(tmp_path / "a.mp4", (0.5, CALM), (1, FIGHT), (0.6, CALM))
    result = finished(board, "run", "--config", config, "--source", file, "--json")
    heard.catch_up()

    assert result.returncode == 0 and "set storage.path" in result.stderr and "Traceback" not in result.stderr
    assert [json.loads(line) for line in result.stdout.splitlines()] == heard.events()
    assert [event["event_type"] for event in heard.events()] == ["fight_start", "fight_end"]
    assert board.levels() == [0, 1, 0] and heard.health()["problems"] == ["storage"]


def test_killed_during_an_event(tmp_path, board, broker, heard):
    settings = {"mqtt": broker.settings, "gpio": HOLD, "evidence": {"enabled": True, "min_free_mb": 5}}
    config, store = (
        write_config(tmp_path, **settings),
        EventStore(tmp_path / "store", tmp_path / "store/media"),
    )
    file = video(tmp_path / "a.mp4", (1, CALM), (40, FIGHT))
    with fightcam(board, "run", "--config", config, "--source", file) as process:
        wait_for(lambda: heard.last("fight") == "ON" and store.recent())
        wait_for(lambda: any(b"mdat" in part.read_bytes() for part in store.media.glob("*.part")))
        process.kill()
    wait_for(lambda: heard.last("available") == "offline")
    assert (board.levels(), heard.last("fight")) == ([0, 1], "ON")

    config.write_text("gpio: [broken")  # systemd's ExecStopPost must work whatever the file now says
    assert invoke("run", "--release-relay", "--config", config).exit_code == 0
    assert board.levels() == [0, 1, 0]

    heard.messages.clear()
    with Camera(tmp_path, **settings):
        wait_for(lambda: heard.events() and heard.events()[-1]["event_type"] == "fight_end")
        clip = wait_for(lambda: store.recent()[0].clip)
    states = [m.payload for m in heard.messages if m.topic.endswith(("/fight", "/available"))]
    assert states == [b"OFF", b"online", b"offline"]
    end = heard.events()[-1]
    assert (end["id"], end["reason"], end["delayed"]) == (store.recent()[0].id, "interrupted", True)
    assert len(list(read_video(clip))) > 1


def test_releasing_the_relay_follows_an_edit_made_while_switched_off(tmp_path, board):
    Camera(tmp_path, gpio={"pin": 17})
    config = write_config(tmp_path, gpio={"pin": 17, "active_low": True})
    assert invoke("run", "--release-relay", "--config", config).exit_code == 0
    assert board.levels() == [1]


def test_sigterm_ends_the_fight_and_a_password_starts_the_page(tmp_path, board):
    from urllib.request import ProxyHandler, build_opener

    def page():
        try:
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/", timeout=10) as response:
                return response.read()
        except OSError:
            return None

    port, file = free_port(), video(tmp_path / "a.mp4", (60, FIGHT))
    sections = {"gpio": HOLD, "camera": {"source": file}, "web": {"host": "127.0.0.1", "port": port}}
    with fightcam(board, "run", "--config", write_config(tmp_path, **sections)) as process:
        assert "fight_start" in process.stdout.readline()
        assert page() is None
        sections["web"]["password"] = "a long enough one"
        write_config(tmp_path, **sections)
        assert b"password" in wait_for(page)
        process.send_signal(signal.SIGTERM)
        output, errors = process.communicate(timeout=60)
    assert process.returncode == 0 and "fight_end" in output and "(stopped)" in output
    assert board.levels() == [0, 1, 0] and "long enough" not in errors


def test_a_camera_that_cannot_be_closed_ends_the_process(tmp_path, board):
    result = finished(board, "run", "--config", write_config(tmp_path), mode="hanging")
    assert result.returncode == 1 and "error: the Pi camera hangs" in result.stderr


@pytest.mark.parametrize("source", ["gone.mp4", "rtsp:/admin:hidden@cam"])
def test_a_bad_source_is_one_clear_error(tmp_path, source):
    result = invoke("run", "--config", write_config(tmp_path), "--source", source)
    assert result.exit_code and "hidden" not in result.output + str(result.exception)
    assert isinstance(result.exception, FightcamError | SystemExit)
    assert not (tmp_path / "fightcam-error.txt").exists()


def test_test_alarm_alone_and_through_a_running_camera(tmp_path, board, broker, heard):
    config = write_config(tmp_path, mqtt=broker.settings, gpio=HOLD)
    result = invoke("test-alarm", "--config", config)
    assert result.exit_code == 0 and "confirmed" in result.stdout and "line 17" in result.stdout
    assert not (tmp_path / "store").exists()

    with Camera(tmp_path, keep_file=True) as camera:
        wait_for(lambda: (tmp_path / "status.txt").exists() and heard.last("available") == "online")
        assert invoke("test-alarm", "--config", config).exit_code == 0
        assert camera.kinds == ["fight_start", "fight_end"]
    heard.catch_up()
    assert [(event["test"], event["delayed"]) for event in heard.events()] == [(True, False)] * 4
    assert heard.texts("fight").count("ON") == 2 and board.levels() == [0, 1, 0, 1, 0]


def test_test_alarm_fails_when_an_output_does(tmp_path, board, broker):
    assert "No alert output" in str(invoke("test-alarm", "--config", write_config(tmp_path)).exception)
    broker.stop()
    result = invoke("test-alarm", "--config", write_config(tmp_path, mqtt=broker.settings, gpio=HOLD))
    assert result.exit_code and "cannot be reached" in result.stdout and board.levels() == [0, 1, 0]


def test_events_are_listed_and_exported(tmp_path):
    config = write_config(tmp_path)
    result = invoke("events", "--config", config)
    assert (result.exit_code, result.stdout) == (0, "") and "No events" in result.stderr

    evidence = {"enabled": True, "post_roll_s": 0.2, "min_free_mb": 5}
    with Camera(tmp_path, name="-door", scene=Scene(), evidence=evidence) as camera:
        first, second = camera.fight(), camera.fight()
    camera.service.store.mark(first.id, "false_alarm")

    lines = invoke("events", "--config", config).stdout.splitlines()
    assert [line.split()[0] for line in lines] == [first.id, second.id] and "false_alarm" in lines[0]
    (record,) = map(
        json.loads, invoke("events", "--config", config, "--json", "--last", 1).stdout.splitlines()
    )
    assert (record["id"], record["label"], record["clip"][-4:]) == (second.id, None, ".mp4")
    rows = list(csv.DictReader(io.StringIO(invoke("events", "--config", config, "--csv").stdout)))
    assert [(row["id"], row["camera"]) for row in rows] == [(first.id, "'-door"), (second.id, "'-door")]
    exported = invoke("events", "--config", config, "--export", tmp_path / "out").stdout
    assert exported == f"{tmp_path}/out/normal/{first.id}.mp4\n"
