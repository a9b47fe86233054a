"""Lets marks teach after a change of embedder, by looking at their events' clips again."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import NamedTuple

from fightcam.camera.camera import Camera
from fightcam.errors import NetworkError, OutputError, VideoError
from fightcam.evidence.event_media import EventMedia
from fightcam.evidence.peak_store import PeakStore
from fightcam.evidence.store import EventStore, StoredEvent
from fightcam.learning.peaks import Peak
from fightcam.outputs.output import Device
from fightcam.service.clip_looks import MAX_CLIP_S, clip_peak
from fightcam.worker import Worker

log = logging.getLogger(__name__)

_CHECK_S = 10.0
_LEAD_S = 3.0  # for the motion stage to warm up
_PRIORITY_PENALTY = 5.0  # a camera that wants a look gets about ten turns for each of these looks


class OlderMarks(NamedTuple):
    """Marks that have no embeddings of the embedder in use."""

    waiting: dict[int, StoredEvent]
    """The events whose clips are still to be looked at, by the number of their peak."""

    unusable: int
    """How many have no clip, or one that gave no look. They are kept, but cannot teach."""


class Reembedder(Worker):
    """Embeds marked clips again, one at a time. That may take minutes, so it has no watchdog."""

    def __init__(
        self, device: Device, cameras: Callable[[], Mapping[str, Camera]], on_change: Callable[[], object]
    ) -> None:
        super().__init__("reembedding", device.health, device.clock)
        self._device, self._cameras, self._on_change = device, cameras, on_change
        self._in_vain: set[tuple[str, int]] = set()
        """Embedder ids and peaks that are not tried again before a restart."""

    def older_marks(self, camera: Camera) -> OlderMarks:
        """The camera's marks from another embedder. Safe from any thread."""
        if (embedder := camera.embedder) is None:
            return OlderMarks({}, 0)
        store = EventStore.of(self._device.config)
        marks = PeakStore(store, camera.config.name).marked_by_others(embedder.id)
        waiting = {}
        for number, event_id in marks.items():
            if event_id and (embedder.id, number) not in self._in_vain:
                if (event := store.get(event_id)) and event.clip:
                    waiting[number] = event
                else:
                    self._in_vain.add((embedder.id, number))
        return OlderMarks(waiting, len(marks) - len(waiting))

    def _tick(self) -> float:
        if self._device.journal.owns_store:
            with suppress(OutputError, NetworkError):  # the journal and the verifier report their own faults
                for camera in self._cameras().values():
                    for number, event in self.older_marks(camera).waiting.items():
                        if not self._closing.is_set():
                            self._embed_again(camera, number, event)
        self._fault(None)
        return _CHECK_S

    def _embed_again(self, camera: Camera, number: int, event: StoredEvent) -> None:
        scorer_id = camera.scorer_id
        try:
            peak = self._strongest_peak(camera, event)
        except VideoError as error:
            log.warning("the mark of %s cannot teach: %s", event.id, error)
            peak = None
        if self._closing.is_set() or camera.scorer_id != scorer_id:
            return
        if peak is None:
            self._in_vain.add((scorer_id, number))
        else:
            store = PeakStore(EventStore.of(self._device.config), camera.config.name)
            store.replace_looks(number, scorer_id, peak.score, peak.looks)
            self._on_change()

    def _strongest_peak(self, camera: Camera, event: StoredEvent) -> Peak | None:
        first_s = (event.clip_start_s or 0) - _LEAD_S
        last_s = first_s + 2 * _LEAD_S + min(event.latest.duration_s or MAX_CLIP_S, MAX_CLIP_S)
        frames = dropwhile(
            lambda frame: frame.time_s < first_s, EventMedia(event, self._device.config).frames()
        )
        wanted = takewhile(lambda frame: frame.time_s < last_s and not self._closing.is_set(), frames)
        return clip_peak(camera, wanted, _PRIORITY_PENALTY)
