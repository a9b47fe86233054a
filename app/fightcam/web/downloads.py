"""An event's snapshot and clip, its bundle, and the export. All pass under today's masks."""

import io
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from flask import Blueprint, Response, abort, send_file

from fightcam.errors import FightcamError
from fightcam.evidence.bundle import bundle_files
from fightcam.evidence.event_media import EventMedia
from fightcam.evidence.export import export_marked
from fightcam.evidence.store import StoredEvent
from fightcam.service.supervisor import Service
from fightcam.web.bodies import asked_event
from fightcam.web.zip_stream import zipped

_BUSY = "Another export is running. Try again when it is done."


def download_routes(service: Service) -> Blueprint:
    routes = Blueprint("downloads", __name__, url_prefix="/api")
    exporting = threading.Lock()

    def media_of(event_id: str, needs: str | None = None) -> EventMedia:
        event = asked_event(service, event_id)
        if needs and getattr(event, needs) is None:
            abort(404, f"This event has no {needs}.")
        return EventMedia(event, service.config)

    def exportable() -> list[StoredEvent]:
        events = [event for event in service.store.marked() if event.clip]
        return events or abort(404, "No marked event has a clip.")

    @routes.errorhandler(OSError)
    def explain(error: OSError) -> tuple[dict[str, str], int]:
        return {"error": f"The disk with the clips has failed: {error.strerror}."}, 409

    @routes.get("/events/<event_id>/snapshot")
    def snapshot(event_id: str) -> Response:
        return Response(media_of(event_id, "snapshot").snapshot(), mimetype="image/jpeg")

    @routes.get("/events/<event_id>/clip")
    def clip(event_id: str) -> Response:
        media = media_of(event_id, "clip")
        return send_file(media.playable().absolute(), download_name=f"{media.name}.mp4")

    @routes.get("/events/<event_id>/download")
    def download(event_id: str) -> Response:
        media = media_of(event_id, "clip")
        media.check_clip()
        return send_file(media.captioned().absolute(), as_attachment=True, download_name=f"{media.name}.mp4")

    @routes.get("/events/<event_id>/bundle")
    def bundle(event_id: str) -> Response:
        media = media_of(event_id)
        files: list[tuple[str, BinaryIO]] = [
            (name, content.open("rb") if isinstance(content, Path) else io.BytesIO(content))
            for name, content in bundle_files(media).items()
        ]
        return _zip_response(files, media.name)

    @routes.get("/export/check")
    def check_export() -> dict[str, Any]:
        """Says whether an export can start, as a browser shows nothing when a download is refused."""
        events = exportable()
        if exporting.locked():
            abort(409, _BUSY)
        return {"clips": len(events)}

    @routes.get("/export")
    def export() -> Response:
        files = _training_files(EventMedia(event, service.config) for event in exportable())
        response = _zip_response(files, f"{service.config.name}-marked")
        if not exporting.acquire(blocking=False):  # each one encodes video beside the detector
            abort(409, _BUSY)
        response.call_on_close(exporting.release)
        return response

    return routes


def _zip_response(files: Iterable[tuple[str, BinaryIO]], name: str) -> Response:
    response = Response(zipped(files), mimetype="application/zip")
    response.headers.set("Content-Disposition", "attachment", filename=f"{name}.zip")
    return response


def _training_files(events: Iterable[EventMedia]) -> Iterator[tuple[str, BinaryIO]]:
    """The exported clips, in fight/ and normal/. Those that cannot be read are named in skipped.txt."""
    skipped = []
    for media in events:
        with tempfile.TemporaryDirectory() as folder:
            try:
                path = export_marked(media, Path(folder))
            except (FightcamError, OSError) as error:
                skipped.append(f"{media.event.id}: {error}\n")
            else:
                yield str(path.relative_to(folder)), path.open("rb")
    if skipped:
        yield "skipped.txt", io.BytesIO("".join(skipped).encode())
