"""Reads a running camera's `SiteModel` from the model in force and from the store."""

from dataclasses import replace
from typing import Any

from fightcam.camera.camera import Camera
from fightcam.detection.zones import WatchedArea
from fightcam.evidence.peak_store import MAX_PEAKS, PeakStore
from fightcam.evidence.store import EventStore
from fightcam.learning.site_model import SiteModel
from fightcam.learning.summary import summary


def untaught_model(camera: Camera, store: PeakStore) -> SiteModel:
    setup, scorer_id = camera.setup, camera.scorer_id
    peaks, detection = store.peaks(scorer_id), setup.config.detection
    plain = [peak.score for peak in peaks if peak.counts and not (peak.event_id or peak.label)]
    watched_area = WatchedArea(detection.zones, detection.ignore)
    peaks = [peak if watched_area.watches(peak.box) else replace(peak, counts=False) for peak in peaks]
    is_verified = setup.embedder is not None and setup.embedder.id == scorer_id
    site = SiteModel.of(setup.detector.model, is_verified, camera.threshold, peaks, store.activity(scorer_id))
    return replace(site, lowest=round(min(plain), 3)) if len(plain) >= MAX_PEAKS else site


def model_in_force(camera: Camera, store: PeakStore) -> SiteModel:
    """The camera's model with its latest lesson."""
    return untaught_model(camera, store).taught(store.lesson_marks())


def stored_summary(camera: Camera, events: EventStore, per_week: float) -> dict[str, Any]:
    """What `calibrate` says of all that the camera has seen up to now."""
    camera.write_peaks()
    store = PeakStore(events, camera.config.name)
    return summary(model_in_force(camera, store), per_week, store.watched_s(camera.scorer_id))
