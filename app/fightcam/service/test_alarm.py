"""A test alarm from the command line."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from fightcam.camera.alerts import TEST_ALARM_S, Alerts
from fightcam.clock import WallClock
from fightcam.config.schema import Config, EvidenceConfig, StorageConfig
from fightcam.health import Health
from fightcam.service import control

_OUTPUTS = ("mqtt", "gpio")
_CONFIRMATION_S = 12.0


def raise_test_alarm(config: Config) -> dict[str, str]:
    """Returns what went wrong with `mqtt` and `gpio`."""
    problems, waiting = _through_the_camera(config) or _alone(config)
    failures = {code: message for code, message in problems.items() if code in _OUTPUTS}
    if waiting and config.mqtt.host:
        failures.setdefault("mqtt", "The broker has not confirmed the events.")
    return failures


def _through_the_camera(config: Config) -> tuple[dict[str, str], int] | None:
    reply = control.ask(config, "test-alarm")
    if reply is None:
        return None
    time.sleep(TEST_ALARM_S + 0.5)
    deadline = time.monotonic() + _CONFIRMATION_S
    while reply := control.ask(config, "status"):
        if not reply["events_waiting"] or "mqtt" in reply["problems"] or time.monotonic() > deadline:
            return reply["problems"], reply["events_waiting"]
        time.sleep(0.2)
    return dict.fromkeys(_OUTPUTS, "The camera stopped during the test."), 0


def _alone(config: Config) -> tuple[dict[str, str], int]:
    # A store of its own: run with sudo, it would leave files that the camera's user cannot write.
    with TemporaryDirectory() as folder:
        apart = {"storage": StorageConfig(path=Path(folder)), "evidence": EvidenceConfig()}
        health = Health()
        alerts = Alerts(config.model_copy(update=apart), health, WallClock(), lambda event: None)
        alerts.start()
        try:
            alerts.begin_test(None)
            time.sleep(TEST_ALARM_S)
            alerts.end("over")
        finally:
            alerts.close()
    return health.problems, alerts.mqtt.waiting
