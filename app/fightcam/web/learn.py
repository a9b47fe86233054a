"""The Learn view: lessons from the owner's marks, near misses, uploads, and a threshold for a budget."""

import tempfile
import threading
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, Field

from fightcam.camera.camera import Camera
from fightcam.evidence.disks import MEGABYTE
from fightcam.evidence.peak_store import MAX_PICTURES, PeakStore, Uptime
from fightcam.learning.clusters import cluster, corners_of
from fightcam.learning.peaks import Label, SitePeak
from fightcam.learning.proposal import needed_days
from fightcam.learning.site_model import SiteModel
from fightcam.service.camera_site import untaught_model
from fightcam.service.clip_looks import uploaded_peak
from fightcam.service.supervisor import Service
from fightcam.video.pictures import contact_masked_again
from fightcam.web.bodies import asked_camera, audit, read_body, read_query

_MAX_UPLOAD = 50 * MEGABYTE
_MAX_NAME = 100


class _Budget(BaseModel):
    per_week: float = Field(ge=0.1, le=1000)


class _Mark(BaseModel):
    label: Label | None


class _Piece(BaseModel):
    """Where one piece of an upload belongs. Uploads come in pieces, so that no request is large."""

    at: int = Field(ge=0)
    size: int = Field(ge=0)
    name: str = "The clip"


def learn_routes(service: Service) -> Blueprint:
    routes = Blueprint("learn", __name__, url_prefix="/api/learning")
    uploading = threading.Lock()
    uploads: dict[str, IO[bytes]] = {}

    def asked() -> tuple[Camera, PeakStore]:
        camera = asked_camera(service)
        service.store.require_folder()
        return camera, PeakStore(service.store, camera.config.name)

    @routes.get("")
    def overview() -> dict[str, Any]:
        camera, store = asked()
        camera.write_peaks()
        lessons, untaught = store.lessons(), untaught_model(camera, store)
        now, before = (untaught.taught(lessons[i][1]) if i < len(lessons) else untaught for i in (0, 1))
        older = service.reembedder.older_marks(camera)
        return {
            "camera": camera.config.name,
            **_lesson(camera, now, before, lessons),
            **_calibration(camera, now),
            "watched_s": store.watched_s(camera.scorer_id),
            "older_marks": {"waiting": len(older.waiting), "unusable": older.unusable},
        }

    @routes.get("/waiting")
    def waiting() -> dict[str, Any]:
        """Each camera with the number of its marks that do not teach yet."""
        return {
            "cameras": [
                (name, PeakStore(service.store, name).new_marks(one.scorer_id) if one.embedder else 0)
                for name, one in service.cameras.items()
            ]
        }

    @routes.put("/budget")
    def remember_budget() -> dict[str, Any]:
        camera = asked_camera(service)
        if camera.config.detection.false_alarms_per_week is not None:
            abort(409, "The budget is now set in the YAML file. Reload the page.")
        camera.update_budget(per_week=read_body(_Budget).per_week)
        return changed(f"chose a budget of {camera.budget.per_week:g} a week")

    @routes.delete("/move")
    def undo_move() -> dict[str, Any]:
        camera, store = asked()
        camera.update_budget(own=camera.own_threshold.undone(store.today()))
        return changed("undid a move of the threshold")

    @routes.post("/lesson")
    def learn() -> dict[str, Any]:
        camera, store = asked()
        marks, lessons = untaught_model(camera, store).marks, store.lessons()
        if not (marks and camera.embedder):
            abort(409, "Nothing that the verifier has looked at is marked yet.")
        if not lessons or lessons[0][1] != marks:
            store.add_lesson(service.clock.now().timestamp(), marks)
        return changed(f"taught a lesson from {len(marks)} marks")

    @routes.delete("/lesson")
    def undo() -> dict[str, Any]:
        asked()[1].undo_lesson()
        return changed("undid a lesson")

    @routes.put("/peaks/<int(max=999999999999):number>/label")
    def mark(number: int) -> dict[str, Any]:
        asked()[1].mark(number, label := read_body(_Mark).label)
        return changed(f"marked near miss {number} as {label or 'nothing'}")

    @routes.delete("/peaks/<int(max=999999999999):number>")
    def forget(number: int) -> dict[str, Any]:
        asked()[1].delete(number)
        return changed(f"deleted near miss {number}")

    @routes.get("/peaks/<int(max=999999999999):number>/picture")
    def picture(number: int) -> Response:
        camera, store = asked()
        jpeg, rotation = store.picture(number) or abort(404, "It has no picture any more.")
        turn = (camera.config.camera.rotation - rotation) % 360
        return Response(contact_masked_again(jpeg, camera.config.privacy.masks, turn), mimetype="image/jpeg")

    @routes.put("/upload/<key>")
    def upload(key: str) -> dict[str, Any]:
        (camera, store), piece = asked(), read_query(_Piece)
        if not piece.size:
            abort(422, "The clip is empty. It may not have been copied whole.")
        if piece.size > _MAX_UPLOAD:
            abort(413, f"The clip is over {_MAX_UPLOAD // MEGABYTE} MB. Cut it to the fight.")
        with uploading:
            if piece.at == 0:
                uploads.clear()  # the file has no name, so nothing is left of one that was given up
                uploads[key] = tempfile.TemporaryFile(dir=service.config.storage.path)  # noqa: SIM115
            file = uploads.get(key)
            if file is None or file.tell() != piece.at:
                abort(409, "The upload was interrupted. Try again.")
            file.write(request.get_data())
            if file.tell() < piece.size:
                return {}
            with uploads.pop(key):
                file.flush()
                scorer_id, peak = (
                    camera.scorer_id,
                    uploaded_peak(camera, Path(f"/proc/self/fd/{file.fileno()}")),
                )
        now_s, name = service.clock.now().timestamp(), piece.name[:_MAX_NAME]
        stored = SitePeak(now_s, peak.score, peak.looks, label="fight", counts=False, name=name)
        store.add(scorer_id, [(stored, None)], Uptime())
        return changed("uploaded a missed fight")

    @routes.errorhandler(OSError)
    def explain(error: OSError) -> tuple[dict[str, str], int]:
        return {"error": f"The clip cannot be stored: {error.strerror}."}, 409

    def changed(action: str) -> dict[str, Any]:
        audit(service, action, asked_camera(service))
        service.learner.refresh()
        return {}

    return routes


def _lesson(
    camera: Camera, now: SiteModel, before: SiteModel, lessons: list[tuple[float, dict[int, Label]]]
) -> dict[str, Any]:
    path, used = camera.config.detection.model, lessons[0][1] if lessons else {}
    in_force = [label for number, label in now.marks.items() if used.get(number) == label]
    remaining = [peak for peak in now.alarms if used.get(peak.number) == "false_alarm" == peak.label]
    place = cluster([peak.box for peak in remaining])
    own = sorted((peak for peak in now.peaks if not peak.event_id), key=lambda peak: -peak.score)
    near = [peak for peak in own if peak.has_picture and peak.label is None][:MAX_PICTURES]
    return {
        "model": path.name if path else "the shipped model",
        "verifier": camera.status().verifier_text,
        "can_learn": now.head is not None,
        "learnt": _local(camera, lessons[0][0]) if lessons else None,
        "marks_in_force": len(in_force),
        "new_marks": len(now.marks) - len(in_force),
        "before": before.counts()._asdict(),
        "after": now.counts()._asdict(),
        "totals": {
            "false_alarms": sum(peak.label == "false_alarm" for peak in now.peaks),
            "fights": sum(peak.label == "fight" for peak in now.peaks),
            "references": now.references.total,
        },
        "uncured_marks": [_peak(camera, peak) for peak in remaining],
        "uncured_place": place and corners_of(place),
        "near_misses": [_peak(camera, peak) for peak in near + [peak for peak in own if peak.label]],
        "recording": camera.config.evidence.enabled,
    }


def _calibration(camera: Camera, model: SiteModel) -> dict[str, Any]:
    per_week, own = camera.budget.per_week, camera.own_threshold
    proposal = model.proposal(per_week)
    return {
        "threshold": model.threshold,
        "threshold_source": camera.status().threshold_source,
        "per_week": per_week,
        "keeps_budget": camera.config.detection.false_alarms_per_week is not None,
        "moves": [
            move.model_dump() | {"time": _local(camera, move.time.timestamp())}
            for move in reversed(own.moves)
        ],
        "floor": model.floor,
        "busy_days": model.activity.days,
        "needed_days": needed_days(per_week),
        "too_short": proposal.too_short,
        "too_lively": proposal.too_lively,
        "proposed": proposal.threshold,
        "expected": proposal.expected,
        "trades": [trade._asdict() for trade in proposal.trades],
        "outliers": [_peak(camera, peak) for peak in proposal.outliers[:MAX_PICTURES]],
        "place": proposal.ignore and corners_of(proposal.ignore),
    }


def _peak(camera: Camera, peak: SitePeak) -> dict[str, Any]:
    shown = ("number", "score", "event_id", "label", "has_picture", "name")
    fields = {name: getattr(peak, name) for name in shown}
    return fields | {"time": _local(camera, peak.time_s), "uploaded": peak.box is None and not peak.counts}


def _local(camera: Camera, time_s: float) -> str:
    zone = camera.config.time_zone
    return datetime.fromtimestamp(time_s, zone).astimezone(zone).isoformat(timespec="seconds")
