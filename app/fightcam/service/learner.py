"""Keeps each camera's lesson in force, and sends the weekly digest."""

import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from weakref import WeakKeyDictionary

from fightcam.camera.camera import Camera
from fightcam.errors import OutputError
from fightcam.evidence.peak_store import PeakStore
from fightcam.evidence.store import EventStore
from fightcam.outputs.messages import Notice
from fightcam.outputs.notifier import Notifier
from fightcam.outputs.output import Device
from fightcam.service.site_model import WEEK_S, SiteModel
from fightcam.worker import Worker

_CHECK_S = 1.0
_REFIT_S = 5.0
_AGAIN_S = 3600.0  # by then a marked event may have been pruned, or a week may be over


class Learner(Worker):
    """Refits each camera's lesson whenever its marks, its model or its threshold have changed."""

    def __init__(self, device: Device, cameras: Callable[[], Mapping[str, Camera]]) -> None:
        super().__init__("learning", device.health, device.clock)
        self._device, self._cameras = device, cameras
        self._applied: WeakKeyDictionary[Camera, object] = WeakKeyDictionary()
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
        with suppress(OutputError):  # the journal reports a failed store; the lessons in force stay
            self._apply_all(self._cameras().values())
        self._fault(None)
        return _CHECK_S

    def _apply_all(self, cameras: Collection[Camera]) -> None:
        owns_store = self._device.journal.owns_store  # until then, the store may have an older format
        if owns_store and self._clock.monotonic() >= self._again_at:
            self._again_at = self._clock.monotonic() + _AGAIN_S
            self._applied.clear()
            for camera in cameras:
                self._end_week(camera)
        for camera in cameras:
            state = (camera.setup.detector, camera.scorer_id, camera.threshold, owns_store)
            if self._applied.get(camera) != state:
                self._apply(camera)
                self._applied[camera] = state

    def _store(self, camera: Camera) -> PeakStore:
        return PeakStore(EventStore.of(self._device.config), camera.config.name)

    def _apply(self, camera: Camera) -> None:
        detector, store = camera.setup.detector, self._store(camera)
        if camera.embedder:
            lessons = store.lessons()
            detector.teach(SiteModel.load(camera, store).taught(lessons[0][1]).lesson if lessons else None)

    def _end_week(self, camera: Camera) -> None:
        store, config = self._store(camera), camera.config
        passed_s, uptime, alerts = store.week()
        if passed_s < WEEK_S:
            return
        if config.notify.weekly_digest:
            near = sum(peak.has_picture and peak.label is None for peak in store.peaks(camera.scorer_id))
            lines = (
                f"Alerts in {passed_s / 86400:.0f} days: {sum(alerts.values())}.",
                f"Marked as fights: {alerts['fight']}. As false alarms: {alerts['false_alarm']}.",
                f"Hours blind: {uptime.blind_s / 3600:.1f}. Disarmed: {uptime.disarmed_s / 3600:.1f}. "
                f"Not running: {max(passed_s - sum(uptime), 0) / 3600:.1f}.",
                f"Awaiting review: {alerts[None]} of these alerts, and {near} near misses.",
            )
            notice = Notice("digest", config.name, f"The week at {config.name}", "\n".join(lines))
            self._device.shared(Notifier).post_notice(notice)
        store.begin_week()
