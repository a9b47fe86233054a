"""An event's snapshot and clip, its bundle, and the export. All pass under today's masks."""

import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, request, send_file

from fightcam.errors import FightcamError
from fightcam.evidence.bundle import bundle_files
from fightcam.evidence.event_media import EventMedia
from fightcam.evidence.export import export_marked
from fightcam.evidence.store import StoredEvent
from fightcam.evidence.zip_stream import zipped
from fightcam.files import chunks_of
from fightcam.service.supervisor import Service
from fightcam.web.bodies import asked_event, audit
from fightcam.web.encoding import Encodings, started

_BUSY = "Another export is running. Try again when it is done."


def download_routes(service: Service) -> Blueprint:
    routes = Blueprint("downloads", __name__, url_prefix="/api")
    exporting, encodings = threading.Lock(), Encodings(service)

    def media_of(event_id: str, needs: str | None = None) -> EventMedia:
        event = asked_event(service, event_id)
        if needs and getattr(event, needs) is None:
            abort(404, f"This event has no {needs}.")
        return EventMedia(event, service.config)

    def job() -> str:
        return request.args.get("job", "")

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
        if not (request.range and request.range.ranges[0][0]):  # a player then asks for further parts
            audit(service, "fetched the clip of", media.event)
        if media.plays_as_stored:
            return send_file(media.clip.absolute(), download_name=f"{media.name}.mp4")
        return Response(started(encodings.of(media, False, job())), mimetype="video/mp4")

    @routes.get("/events/<event_id>/playback")
    def playback(event_id: str) -> dict[str, Any]:
        return {"as_stored": media_of(event_id, "clip").plays_as_stored}

    @routes.get("/progress")
    def progress() -> dict[str, Any]:
        """The share that is done of the encode whose request had this `job`; null if none is going on."""
        return {"done": encodings.progress.get(job())}

    @routes.get("/events/<event_id>/download")
    def download(event_id: str) -> Response:
        media = media_of(event_id, "clip")
        media.check_clip()
        audit(service, "downloaded the clip of", media.event)
        return attachment(started(encodings.of(media, True, job())), f"{media.name}.mp4", "video/mp4")

    @routes.get("/events/<event_id>/bundle")
    def bundle(event_id: str) -> Response:
        media, name = media_of(event_id), job()
        audit(service, "downloaded the bundle of", media.event)
        files = bundle_files(media, lambda: started(encodings.of(media, True, name)))
        return attachment(started(zipped(files)), f"{media.name}.zip", "application/zip")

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
        response = attachment(zipped(files), f"{service.config.name}-marked.zip", "application/zip")
        if not exporting.acquire(blocking=False):  # each one encodes video beside the detector
            abort(409, _BUSY)
        response.call_on_close(exporting.release)
        audit(service, "downloaded all marked clips")
        return response

    return routes


def attachment(content: Iterable[bytes], name: str, mimetype: str) -> Response:
    response = Response(content, mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def _training_files(events: Iterable[EventMedia]) -> Iterator[tuple[str, Iterable[bytes]]]:
    """The exported clips, in fight/ and normal/. Those that cannot be read are named in skipped.txt."""
    skipped = []
    for media in events:
        with tempfile.TemporaryDirectory() as folder:
            try:
                path = export_marked(media, Path(folder))
            except (FightcamError, OSError) as error:
                skipped.append(f"{media.event.id}: {error}\n")
            else:
                yield str(path.relative_to(folder)), chunks_of(path)
    if skipped:
        yield "skipped.txt", ["".join(skipped).encode()]
