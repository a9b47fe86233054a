import errno

import pytest

from fightcam.config.sections.gpio import GpioConfig
from fightcam.errors import OutputError
from fightcam.outputs.gpio import open_line
from support.camera import Camera
from support.waiting import wait_for


@pytest.mark.parametrize(("active_low", "levels"), [(False, [0, 1, 0]), (True, [1, 0, 1])])
def test_hold_follows_the_fight_on_the_chip_with_the_headers_label(tmp_path, board, active_low, levels):
    with Camera(tmp_path, gpio={"pin": 17, "mode": "hold", "active_low": active_low}) as camera:
        camera.start_fight()
        camera.watch()
        wait_for(lambda: board.levels() == levels[:2])
        camera.end_fight()
        wait_for(lambda: board.levels() == levels)
    assert board.levels(chip="gpiochip0") == []


@pytest.mark.parametrize("limit", [{"pulse_s": 0.05}, {"mode": "hold", "max_on_s": 0.05}, {"max_on_s": 0.05}])
def test_the_line_goes_off_while_the_fight_goes_on_even_if_the_loop_hangs(tmp_path, board, limit):
    with Camera(tmp_path, gpio={"pin": 17, "pulse_s": 600} | limit) as camera:
        camera.start_fight()
        camera.detector.may_go_on.clear()
        wait_for(lambda: board.levels() == [0, 1, 0])
        assert camera.kinds == ["fight_start"]
        camera.detector.may_go_on.set()


def test_a_pulse_outlasts_a_short_fight_but_not_disarming(tmp_path, board):
    with Camera(tmp_path, gpio={"pin": 17, "pulse_s": 50}) as camera:
        camera.fight()
        camera.watch()
        wait_for(lambda: board.levels() == [0, 1])
        camera.service.camera().set_armed(False)
        wait_for(lambda: board.levels() == [0, 1, 0])


def test_stopping_or_moving_the_pin_releases_it(tmp_path, board):
    with Camera(tmp_path, gpio={"pin": 17, "mode": "hold"}) as camera:
        camera.start_fight()
        camera.edit(gpio={"pin": 0, "mode": "hold"})
        wait_for(lambda: board.levels() == [0, 1, 0])
        camera.end_fight()
        camera.start_fight()
    assert board.levels(0) == [0, 1, 0]
    assert camera.events[-1].reason == "stopped"


def test_without_permission_mqtt_goes_on_and_the_line_is_taken_once_allowed(tmp_path, board, broker, heard):
    board.refusal = errno.EACCES
    with Camera(tmp_path, gpio={"pin": 17, "mode": "hold"}, mqtt=broker.settings) as camera:
        camera.fight()
        wait_for(lambda: len(heard.events()) == 2 and heard.health()["problems"] == ["gpio"])
        assert "group gpio" in heard.health()["summary"]
        board.refusal = None
        camera.fight()
        wait_for(lambda: board.levels() == [0, 1, 0] and heard.health()["status"] == "ok")


def test_each_refusal_says_why(board):
    line = open_line(GpioConfig(pin=17))
    with pytest.raises(OutputError, match=r"GPIO 17 .* busy"):
        open_line(GpioConfig(pin=17))
    line.release()
    with pytest.raises(OutputError, match="no line 99"):
        open_line(GpioConfig(pin=99))
    (board.folder / "gpiochip4").unlink()
    with pytest.raises(OutputError, match=r"set gpio\.chip"):
        open_line(GpioConfig(pin=17))


def test_the_real_library_accepts_the_call_and_refuses_a_plain_file(tmp_path):
    (tmp_path / "gpiochip0").touch()
    with pytest.raises(OutputError, match="GPIO 17 cannot be used"):
        open_line(GpioConfig(pin=17, chip=tmp_path / "gpiochip0"))


@pytest.mark.parametrize("mode", ["hold", "pulse"])
def test_a_failed_write_stays_a_fault_until_the_alarm_is_applied(tmp_path, board, mode):
    board.failing_writes = 10**6
    with Camera(tmp_path, gpio={"pin": 17, "mode": mode, "pulse_s": 0.3}) as camera:
        camera.start_fight()
        wait_for(lambda: board.failing_writes < 10**6 - 2)
        assert "cannot be switched" in camera.problems["gpio"] and board.levels() == [0]
        board.failing_writes = 0
        wait_for(lambda: board.levels()[:2] == [0, 1] and not camera.problems)
        camera.end_fight()
        wait_for(lambda: board.levels() == [0, 1, 0])
