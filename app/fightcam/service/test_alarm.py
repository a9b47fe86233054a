"""A test alarm from the command line."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fightcam.camera.alerts import TEST_ALARM_S, Alerts
from fightcam.clock import Clock
from fightcam.config.schema import Config
from fightcam.config.sections.storage import EvidenceConfig, StorageConfig
from fightcam.errors import FightcamError
from fightcam.health import Health
from fightcam.outputs.output import Device, OutputContext
from fightcam.outputs.registry import outputs_set
from fightcam.service import control

StatusByCamera = dict[str, Any]
Failures = dict[str, dict[str, str]]
"""For each camera, what went wrong with which output."""

_CONFIRMATION_S = 12.0
_SETTLING_S = 0.5


def raise_test_alarm(config: Config, names: Sequence[str], clock: Clock) -> Failures:
    if control.ask(config, f"test-alarm {' '.join(names)}") is None:
        return _alone(config, names, clock)
    clock.sleep(TEST_ALARM_S)
    return await_outcome(lambda: control.ask(config, "status"), names, clock)


def outcome_in_words(camera: Config, failures: dict[str, str]) -> list[tuple[str, str, bool]]:
    """For each output that is set: its title, what became of the test, and whether that is well."""
    return [
        (output.title, failures.get(output.key, output.confirmation(camera)), output.key not in failures)
        for output in outputs_set(camera)
    ]


def await_outcome(ask: Callable[[], StatusByCamera | None], names: Sequence[str], clock: Clock) -> Failures:
    """Waits until each output has either failed or had everything confirmed."""
    deadline = clock.monotonic() + _CONFIRMATION_S
    while True:
        clock.sleep(_SETTLING_S)
        if (cameras := ask()) is None or not cameras.keys() >= set(names):
            raise FightcamError("the camera stopped during the test")
        failures: Failures = {name: {} for name in names}
        undecided = False
        for name in names:
            problems = cameras[name]["problems"]
            for key, state in cameras[name]["outputs"].items():
                if key in problems or state["waiting"]:
                    failures[name][key] = problems.get(key, "The alert has not been confirmed.")
                    undecided |= key not in problems
        if not undecided or clock.monotonic() > deadline:
            return failures


def _alone(config: Config, names: Sequence[str], clock: Clock) -> Failures:
    # A store of its own: run with sudo, it would leave files that the camera's user cannot write.
    with TemporaryDirectory() as folder:
        apart = {"storage": StorageConfig(path=Path(folder)), "evidence": EvidenceConfig()}
        cameras = {name: config.all_cameras[name].model_copy(update=apart) for name in names}
        device = Device(config.model_copy(update=apart | {"cameras": cameras}), Health(), clock)
        contexts = [
            OutputContext(camera, Health(device.health), device, lambda *_: None)
            for camera in cameras.values()
        ]
        alerts = [Alerts(context, lambda event: None) for context in contexts]

        def all_fields() -> StatusByCamera:
            device.report_health()
            return {
                context.config.name: {
                    "problems": context.health.problems,
                    "outputs": {
                        out.key: {"waiting": out.waiting} for out in one.outputs if out.target(context.config)
                    },
                }
                for context, one in zip(contexts, alerts, strict=True)
            }

        device.start()
        try:
            for one in alerts:
                one.start()
                one.begin_test(None)
            clock.sleep(TEST_ALARM_S)
            for one in alerts:
                one.end("over")
            return await_outcome(all_fields, names, clock)
        finally:
            for one in alerts:
                one.close()
            device.close()
