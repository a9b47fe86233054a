"""Keeps each camera's lesson in force and its threshold at its budget, and sends the weekly digest."""

import threading
from collections.abc import Callable, Mapping
from weakref import WeakKeyDictionary

from fightcam.camera.camera import Camera
from fightcam.errors import OutputError
from fightcam.evidence.peak_store import PeakStore
from fightcam.evidence.store import EventStore
from fightcam.learning.activity import DAY_S
from fightcam.outputs.messages import Notice
from fightcam.outputs.notifier import Notifier
from fightcam.outputs.output import Device
from fightcam.service.budget_keeper import keep_budget
from fightcam.service.camera_site import model_in_force
from fightcam.worker import Worker, run_reporting_errors

_CHECK_S = 1.0
_REFIT_S = 5.0
_AGAIN_S = 3600.0  # by then a marked event may have been pruned, or a day or a week may be over


class Learner(Worker):
    """Refits each camera's lesson whenever its marks, its model or its threshold have changed."""

    def __init__(self, device: Device, cameras: Callable[[], Mapping[str, Camera]]) -> None:
        super().__init__("learning", device.health, device.clock)
        self._device, self._cameras = device, cameras
        self._applied: WeakKeyDictionary[Camera, object] = WeakKeyDictionary()
        self._reviewed: WeakKeyDictionary[Camera, object] = WeakKeyDictionary()
        self._again_at = 0.0

    def refresh(self) -> None:
        """Fits all lessons again. Returns once they are in force, or after a few seconds."""
        done = threading.Event()

        def refit() -> None:
            self._applied.clear()
            self._tick()
            done.set()

        self.submit(refit)
        done.wait(_REFIT_S)

    def _tick(self) -> float:
        if self._clock.monotonic() >= self._again_at:
            self._again_at = self._clock.monotonic() + _AGAIN_S
            self._applied.clear()
            self._reviewed.clear()
        for camera in self._cameras().values():
            self._when_changed(camera, self._applied, camera.threshold, "lesson", self._teach)
            if self._device.journal.noted is self._device.config and camera.is_running:
                budget = camera.config.detection.false_alarms_per_week
                self._when_changed(camera, self._reviewed, budget, "budget", self._review)
        return _CHECK_S

    def _when_changed(
        self,
        camera: Camera,
        states: WeakKeyDictionary[Camera, object],
        setting: float | None,
        code: str,
        job: Callable[[Camera], None],
    ) -> None:
        """Runs a job if its `setting` or the camera's model has changed. A failure stays that camera's."""
        state = (setting, camera.setup.detector, camera.scorer_id, self._device.journal.noted)

        def run() -> None:
            states[camera] = state
            try:
                job(camera)
            except OutputError:  # the journal reports a failed store; what is in force stays
                del states[camera]

        if states.get(camera) != state:
            run_reporting_errors(code, camera.health, run, clears=True)

    def _store(self, camera: Camera) -> PeakStore:
        return PeakStore(EventStore.of(self._device.config), camera.config.name)

    def _teach(self, camera: Camera) -> None:
        detector, store = camera.setup.detector, self._store(camera)
        if camera.embedder:
            detector.teach(model_in_force(camera, store).lesson if store.lesson_marks() else None)

    def _review(self, camera: Camera) -> None:
        self._end_week(camera)
        if (
            camera.embedder == camera.setup.embedder
        ):  # a verifier that is missing for a while must move nothing
            keep_budget(camera, self._store(camera), self._device.shared(Notifier))

    def _end_week(self, camera: Camera) -> None:
        store, config = self._store(camera), camera.config
        passed_s, uptime, alerts = store.week()
        if passed_s < 7 * DAY_S:
            return
        if config.notify.weekly_digest:
            near = sum(peak.has_picture and peak.label is None for peak in store.peaks(camera.scorer_id))
            lines = (
                f"Alerts in {passed_s / DAY_S:.0f} days: {sum(alerts.values())}.",
                f"Marked as fights: {alerts['fight']}. As false alarms: {alerts['false_alarm']}.",
                f"Hours blind: {uptime.blind_s / 3600:.1f}. Disarmed: {uptime.disarmed_s / 3600:.1f}. "
                f"Not running: {max(passed_s - sum(uptime), 0) / 3600:.1f}.",
                f"Awaiting review: {alerts[None]} of these alerts, and {near} near misses.",
            )
            notice = Notice("digest", config.name, f"The week at {config.name}", "\n".join(lines))
            self._device.shared(Notifier).post_notice(notice)
        store.begin_week()
