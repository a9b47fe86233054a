"""The Tune view: reading and saving zones, masks and the threshold, and trying a threshold out."""

from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

from fightcam.config.edit import Edit, EditConflictError, save_tuning
from fightcam.config.tuning import Tuning
from fightcam.errors import FightcamError
from fightcam.service.supervisor import Service
from fightcam.web.bodies import asked_camera, audit, read_body
from fightcam.web.scores import peaks


def tune_routes(service: Service) -> Blueprint:
    routes = Blueprint("tune", __name__, url_prefix="/api")

    @routes.get("/settings")
    def settings() -> dict[str, Any]:
        camera = asked_camera(service)
        tuning, status, path = Tuning.of(camera.config), camera.status(), service.config_path
        return {
            "values": tuning.model_dump(),
            "file": path and path.name,
            "file_problem": status.problems.get("config"),
            "model_threshold": status.model_threshold,
            "threshold_in_force": status.threshold,
            "threshold_source": status.threshold_source,
        }

    @routes.put("/settings")
    def save() -> ResponseReturnValue:
        if service.config_path is None:
            abort(409, "Not saved: fightcam was started without a YAML file. Start it with --config.")
        camera = asked_camera(service)
        edit, old_threshold = read_body(Edit), camera.config.detection.threshold
        try:
            saved = save_tuning(service.config_path, edit, camera.config.name, service.config_file.in_force)
        except EditConflictError as error:
            return {"error": f"Not saved: {error}.", "theirs": error.theirs.model_dump(mode="json")}, 412
        except FightcamError as error:
            abort(422, f"Not saved: {error}")
        audit(service, _in_words(Tuning.of(camera.config), saved), camera)
        try:
            service.reload()
            if edit.sets_threshold or saved.threshold != old_threshold:
                camera.return_to_file()
        except FightcamError as error:
            abort(409, f"Saved, but not applied: {error}")
        return settings()

    @routes.get("/what-if")
    def what_if() -> dict[str, Any]:
        threshold = request.args.get("threshold", 0.0, type=float)
        if not 0 < threshold <= 1:
            abort(400, "threshold: must be a number above 0, up to 1")
        camera = asked_camera(service)
        trace = camera.scores.recent()
        times, scores = trace.times_s, trace.scores
        if len(times) < 2 or times[0] == times[-1]:
            return {"scores": [], "span_s": 0, "alerts": []}
        first_s, span_s = times[0], times[-1] - times[0]
        fights = trace.episodes(replace(camera.status().rules, threshold=threshold))
        return {
            "scores": peaks(times, scores, first_s, times[-1]),
            "span_s": span_s,
            "alerts": [round((fight.alert_s - first_s) / span_s, 4) for fight in fights],
        }

    return routes


def _in_words(old: Tuning, new: Tuning) -> str:
    """What a save has changed, for the audit log."""
    changes = [
        f"{key} from {was} to {now}" if key in ("threshold", "false_alarms_per_week") else key
        for (key, was), (_, now) in zip(old, new, strict=True)
        if was != now
    ]
    return f"tuned {', '.join(changes) or 'the threshold back to that of the file'}".replace("None", "unset")
