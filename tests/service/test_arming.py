from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.camera.commands import Commands
from fightcam.camera.saved_commands import SavedCommands
from fightcam.camera.schedule import next_change, scheduled
from fightcam.clock import Clock
from fightcam.config.schema import Config
from fightcam.config.sections.arming import DAYS, ArmingConfig
from fightcam.health import Health
from support.camera import FIGHT, Camera
from support.clock import FakeClock
from support.waiting import wait_for

NIGHTS = {
    "schedule": [{"days": ["fri", "sat"], "start": "22:30", "end": "04:00"}],
    "timezone": "Europe/Madrid",
}


def moment(text):
    """5 March 2027 is a Friday, and Madrid is then an hour ahead of UTC."""
    return datetime.fromisoformat(f"2027-03-{text}+01:00").astimezone(UTC)


class Rig:
    def __init__(self, folder, time, **sections):
        self.clock, self.health, self.file = FakeClock(moment(time)), Health(), folder / "commands.json"
        mqtt = {"host": "127.0.0.1", "allow_commands": True}
        self.sections = {"storage": {"path": folder}, "mqtt": mqtt, **sections}
        self.restart()

    def restart(self, threshold=0.5, **sections):
        self.sections |= sections
        config = Config(**self.sections)
        saved = SavedCommands(config, self.health, lambda _, content: self.file.write_bytes(content))
        self.commands = Commands(config, threshold, self.clock, self.health, saved, lambda: "motion")

    def armed(self, time=None):
        if time:
            self.clock.time = moment(time)
        return self.commands.armed()[0]


@pytest.mark.parametrize(
    ("time", "armed"),
    [
        ("05T03:00", False),
        ("05T22:29", False),
        ("05T22:30", True),
        ("06T03:59", True),
        ("06T04:00", False),
        ("07T03:00", True),
        ("07T23:00", False),
    ],
)
def test_a_night_belongs_to_the_day_on_which_it_starts(time, armed):
    assert scheduled(ArmingConfig(**NIGHTS), moment(time)) is armed


def test_summer_time_shortens_the_night():
    assert next_change(ArmingConfig(**NIGHTS), moment("27T23:00")) == moment("28T03:00")


times = st.builds("{:02}:{:02}".format, st.integers(0, 23), st.sampled_from([0, 15, 45]))
periods = st.fixed_dictionaries(
    {"days": st.sets(st.sampled_from(DAYS), min_size=1), "start": times, "end": times}
)


@given(st.lists(periods, min_size=1, max_size=3), st.integers(0, 14 * 96))
def test_the_next_change_is_the_first_one(schedule, quarters):
    config, quarter = ArmingConfig(schedule=schedule, timezone="Europe/Madrid"), timedelta(minutes=15)
    now = moment("20T00:00") + quarters * quarter
    later = (now + index * quarter for index in range(15 * 96))
    first = next((then for then in later if scheduled(config, then) != scheduled(config, now)), None)
    assert next_change(config, now) == first


def test_a_command_holds_until_the_schedule_changes_even_across_a_restart(tmp_path):
    rig = Rig(tmp_path, "05T23:00", arming=NIGHTS)
    rig.commands.set_armed(False, "mqtt")
    assert not rig.armed()
    rig.restart()
    assert [rig.armed("06T01:00"), rig.armed("06T12:00"), rig.armed("06T23:00")] == [False, False, True]

    rig.commands.set_armed(False, "mqtt")
    assert not rig.armed()
    rig.restart()
    assert rig.armed("12T23:00")  # switched off all week: the same hour, but the command has run out


def test_an_unsynchronised_clock_leaves_the_camera_armed(tmp_path):
    rig = Rig(tmp_path, "05T12:00", arming=NIGHTS)
    rig.commands.set_armed(False, "mqtt")
    assert not rig.armed()
    rig.clock.synced = False
    rig.restart()
    assert rig.armed() and "clock" in rig.health.problems
    rig.commands.set_armed(False, "mqtt")  # a person who is there now is still obeyed
    assert not rig.armed()
    rig.restart()
    rig.clock.synced = True
    assert rig.armed("05T23:00") and not rig.health.problems


def test_without_a_schedule_a_command_holds_and_needs_no_clock(tmp_path):
    rig = Rig(tmp_path, "05T12:00")
    rig.clock.synced = False
    rig.commands.set_armed(False, "mqtt")
    rig.restart()
    assert not rig.armed("30T12:00") and not rig.health.problems
    rig.restart(arming={"schedule": [{}]})
    assert rig.armed()


def test_editing_the_threshold_outranks_an_older_command(tmp_path):
    rig = Rig(tmp_path, "05T12:00")
    rig.commands.set_threshold(0.9)
    rig.restart()
    assert (rig.commands.threshold, rig.commands.threshold_source) == (0.9, "command")
    rig.restart(threshold=0.6)
    rig.restart(threshold=0.5)
    assert rig.commands.threshold == 0.5


@pytest.mark.parametrize("content", ['{"version": 99, "armed": false}', "\0\0\0"])
def test_commands_that_cannot_be_read_leave_the_camera_armed(tmp_path, content):
    (tmp_path / "commands.json").write_text(content)
    rig = Rig(tmp_path, "05T12:00")
    assert rig.armed()
    rig.commands.set_threshold(0.9)
    is_newer = "version" in content
    assert (rig.file.read_text() == content) == ("commands" in rig.health.problems) == is_newer


def test_the_schedule_gates_alerts(tmp_path):
    clock = FakeClock(moment("05T12:00"))
    with Camera(tmp_path, clock=clock, arming=NIGHTS) as camera:
        camera.scene.score = FIGHT
        camera.watch()
        assert (
            camera.events == []
            and camera.service.camera().status().armed_reason == "Disarmed by the schedule."
        )
        clock.synced = False
        wait_for(lambda: camera.events)
        assert not camera.events[0].clock_synced
        clock.synced = True
        wait_for(lambda: camera.events[-1].reason == "disarmed")


def test_a_time_zone_that_is_set_after_the_start_is_followed(monkeypatch):
    with monkeypatch.context() as patch:
        for zone, hours in (("<+00>0", 0), ("<+09>-9", 9)):
            patch.setenv("TZ", zone)
            assert Clock().now().astimezone().utcoffset().total_seconds() == 3600 * hours
    Clock().now()
