"""The Review view: stored events, their snapshots and clips, marks, and the export."""

import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, request, send_file
from pydantic import BaseModel
from werkzeug.exceptions import NotFound

from fightcam.evidence.store import EventStore, Label, StoredEvent
from fightcam.service.supervisor import Service
from fightcam.web.archive import training_archive
from fightcam.web.bodies import read_body

_PAGE = 24
_LAST_NUMBER = 2**63 - 1


class _Mark(BaseModel):
    label: Label | None


def review_routes(service: Service) -> Blueprint:
    routes = Blueprint("review", __name__, url_prefix="/api")
    exporting = threading.Lock()

    def find(event_id: str) -> StoredEvent:
        store = service.store
        return _confined(store.get(event_id) or abort(404, "There is no such event any more."), store)

    @routes.get("/events")
    def events() -> dict[str, Any]:
        store, shown = service.store, request.args.get("show", "")
        before = min(max(request.args.get("before", _LAST_NUMBER, type=int), 0), _LAST_NUMBER)
        marked = store.marked()
        if shown == "unmarked":
            found = [event for event in store.recent(_PAGE + 1 + len(marked), before) if event.label is None]
        elif shown:
            found = [event for event in marked if event.label == shown and event.number < before]
        else:
            found = store.recent(_PAGE + 1, before)
        return {
            "events": [_summary(_confined(event, store)) for event in found[:_PAGE]],
            "more": len(found) > _PAGE,
            "marked_clips": sum(event.clip is not None for event in marked),
            "recording": any(camera.config.evidence.enabled for camera in service.cameras.values()),
        }

    @routes.get("/events/<event_id>")
    def event(event_id: str) -> dict[str, Any]:
        return _summary(find(event_id)) | {"trace": service.store.trace(event_id)}

    @routes.get("/events/<event_id>/<any(snapshot, clip):kind>")
    def media(event_id: str, kind: str) -> Response:
        path = getattr(find(event_id), kind)
        if path is not None:
            with suppress(OSError):  # retention has just removed it, or its disk has gone
                return send_file(path.absolute())
        raise NotFound(f"This event has no {kind}.")

    @routes.put("/events/<event_id>/label")
    def mark(event_id: str) -> dict[str, Any]:
        label = read_body(_Mark).label
        if find(event_id).start.test:
            abort(409, "A test alarm cannot be marked.")
        service.store.mark(event_id, label)
        return _summary(find(event_id))

    @routes.get("/export")
    def export() -> Response:
        store = service.store
        clips = [event for event in (_confined(event, store) for event in store.marked()) if event.clip]
        if not clips:
            abort(404, "No marked event has a clip.")
        headers = {"Content-Disposition": f'attachment; filename="{service.config.name}-marked.zip"'}
        response = Response(training_archive(clips), mimetype="application/zip", headers=headers)
        if not exporting.acquire(blocking=False):  # each one encodes video beside the detector
            abort(409, "Another export is running. Try again when it is done.")
        response.call_on_close(exporting.release)
        return response

    return routes


def _confined(event: StoredEvent, store: EventStore) -> StoredEvent:
    """A link among the clips could lead anywhere, so it counts as missing."""

    def inside(path: Path | None) -> Path | None:
        return path if path and path.resolve().parent == store.media.resolve() else None

    return replace(event, snapshot=inside(event.snapshot), clip=inside(event.clip))


def _summary(event: StoredEvent) -> dict[str, Any]:
    start = event.start.model_dump(
        mode="json", include={"camera", "time", "threshold", "test", "simulated", "clock_synced"}
    )
    return {
        "id": event.id,
        "number": event.number,
        **start,
        **event.latest.model_dump(include={"score", "zone", "duration_s"}),
        "ended": event.end is not None,
        "label": event.label,
        "acknowledged": event.acknowledged and event.acknowledged.isoformat(),
        "snapshot": event.snapshot is not None,
        "clip": event.clip is not None,
    }
