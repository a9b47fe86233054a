"""The overview and the Live view: picture, scores, health, and what staff can do."""

import hashlib
import math
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from flask import Blueprint, Response, abort, g, request
from pydantic import BaseModel, Field

from fightcam.camera.alerts import TEST_ALARM_S
from fightcam.camera.camera import Camera, LivePicture
from fightcam.camera.status import Status
from fightcam.config.schema import Config
from fightcam.config.sections.arming import MAX_SNOOZE_MIN
from fightcam.config.sections.web import WEAK
from fightcam.events import Event
from fightcam.evidence.audit import arming_words, snooze_words
from fightcam.evidence.views import View
from fightcam.frames import Image, Polygon
from fightcam.outputs.registry import NO_OUTPUT
from fightcam.service.control import status_fields
from fightcam.service.supervisor import Service
from fightcam.service.test_alarm import await_outcome, outcome_in_words
from fightcam.video.overlay import draw_overlay
from fightcam.video.pictures import to_jpeg
from fightcam.web.bodies import asked_camera, audit, read_body
from fightcam.web.scores import peaks

_PICTURE_SIDE = 800
_THUMBNAIL_SIDE = 400
_MIN_PICTURE_STEP_S, _MAX_PICTURE_STEP_S = 0.1, 0.5
_DRAWING_SHARE = 0.2  # of the time
_TRACE_S = 60.0
_MAX_STAFF_SNOOZE_MIN = 240


class _Arming(BaseModel):
    armed: bool


class _Snooze(BaseModel):
    minutes: float = Field(ge=0, le=MAX_SNOOZE_MIN)


class _Picture(NamedTuple):
    tag: str
    jpeg: bytes
    taken_at: float


class _Pictures:
    """One camera's live JPEG, which all viewers share. It is drawn on a viewer's thread, when asked for."""

    def __init__(self) -> None:
        self.step_s = _MIN_PICTURE_STEP_S
        """The time between pictures. It grows on a busy computer, so viewers give way to the detector."""

        self._lock = threading.Lock()
        self._picture: _Picture | None = None
        self._drawn_at = -math.inf
        self._masks: Sequence[Polygon] = ()

    def latest(self, camera: Camera) -> _Picture | None:
        with self._lock:
            now, masks = time.monotonic(), camera.config.privacy.masks
            if masks != self._masks:
                self._picture, self._masks, self._drawn_at = None, masks, -math.inf
            if now - self._drawn_at >= 0.9 * self.step_s:  # a viewer's timer may fire a little early
                self._drawn_at = now
                self._redraw(camera)
            return self._picture

    def _redraw(self, camera: Camera) -> None:
        live = camera.live_picture(_PICTURE_SIDE)
        if live is None:
            self._picture = None
        elif self._picture is None or self._picture.tag != _tag(live, camera):
            self._picture = _Picture(_tag(live, camera), to_jpeg(_draw(live, self._masks)), live.taken_at)
            affordable_s = (time.monotonic() - self._drawn_at) / _DRAWING_SHARE
            wanted_s = min(max(affordable_s, _MIN_PICTURE_STEP_S), _MAX_PICTURE_STEP_S)
            self.step_s += (wanted_s - self.step_s) / 4


def masks_tag(config: Config) -> str:
    """A text that changes with any camera's masks, so that the page knows to fetch its pictures again."""
    views = [View.of(camera) for camera in (config, *config.cameras.values())]
    return hashlib.sha256(repr(views).encode()).hexdigest()[:8]


def _tag(live: LivePicture, camera: Camera) -> str:
    return f"{live.time_s:.3f}-{masks_tag(camera.config)}"


def _headers(picture: _Picture, camera: Camera) -> dict[str, str]:
    return {
        "X-Picture": picture.tag,
        "X-Age-Ms": f"{1000 * (camera.clock.monotonic() - picture.taken_at):.0f}",
    }


def _draw(live: LivePicture, masks: Sequence[Polygon]) -> Image:
    return draw_overlay(live.picture, live.heat, live.assessment, live.threshold, live.alerting, masks)


def live_routes(service: Service) -> Blueprint:
    routes = Blueprint("live", __name__, url_prefix="/api")
    drawers: WeakKeyDictionary[Camera, _Pictures] = WeakKeyDictionary()

    @routes.get("/picture")
    def picture() -> Response:
        camera = asked_camera(service)
        pictures = drawers.setdefault(camera, _Pictures())
        latest = pictures.latest(camera)
        if latest is None:
            abort(503, "There is no picture from the camera.")
        headers = _headers(latest, camera) | {"X-Step-Ms": f"{pictures.step_s * 1000:.0f}"}
        if latest.tag == request.args.get("after"):
            return Response(status=204, headers=headers)
        return Response(latest.jpeg, mimetype="image/jpeg", headers=headers)

    @routes.get("/thumbnail")
    def thumbnail() -> Response:
        camera = asked_camera(service)
        live = camera.live_picture(_THUMBNAIL_SIDE, with_heat=False)
        if live is None:
            abort(503, "There is no picture from the camera.")
        small = _Picture(_tag(live, camera), to_jpeg(live.picture), live.taken_at)
        return Response(small.jpeg, mimetype="image/jpeg", headers=_headers(small, camera))

    @routes.get("/cameras")
    def cameras() -> dict[str, Any]:
        return {
            "cameras": [_brief(camera.status()) for camera in service.cameras.values()],
            "masks": masks_tag(service.config),
            "weak_passwords": [
                f"web.{key} {WEAK}." for key in service.config.web.weak_passwords if g.role == "owner"
            ],
            "unanswered": [_alert(event, service.config) for event in reversed(service.answers.unanswered())],
        }

    @routes.get("/state")
    def state() -> dict[str, Any]:
        camera = asked_camera(service)
        status = camera.status()
        trace = camera.scores.recent(_TRACE_S)
        times, scores = trace.times_s, trace.scores
        seeing = status.score is not None and len(times) > 0
        return _brief(status) | {
            "score": status.score,
            "threshold": status.rules.threshold,
            "scores": peaks(times, scores, times[-1] - _TRACE_S, times[-1]) if seeing else [],
            "span_s": _TRACE_S,
            "facts": _facts(status),
        }

    @routes.put("/armed")
    def arm() -> dict[str, Any]:
        camera, armed = asked_camera(service), read_body(_Arming).armed
        camera.set_armed(armed)
        audit(service, arming_words(armed), camera)
        return state()

    @routes.put("/snooze")
    def snooze() -> dict[str, Any]:
        camera, minutes = asked_camera(service), read_body(_Snooze).minutes
        if g.role == "staff" and minutes > _MAX_STAFF_SNOOZE_MIN:
            abort(403, f"Staff may snooze for up to {_MAX_STAFF_SNOOZE_MIN} minutes.")
        camera.snooze(minutes, then_arms=g.role == "owner")
        audit(service, snooze_words(minutes), camera)
        return state()

    @routes.post("/test-alarm")
    def test_alarm() -> dict[str, Any]:
        """Raises a test alarm, and answers once each output has confirmed it or has failed."""
        camera = asked_camera(service)
        name, event = camera.config.name, camera.test_alarm()
        audit(service, "raised a test alarm", camera)
        service.clock.sleep(TEST_ALARM_S)
        failures = await_outcome(lambda: {name: status_fields(camera.status())}, [name], service.clock)
        return {"id": event.id, "outputs": outcome_in_words(camera.config, failures[name])}

    return routes


def _alert(event: Event, config: Config) -> dict[str, Any]:
    time = event.time.astimezone(config.of_event(event.camera).time_zone).isoformat()
    return event.model_dump(include={"id", "camera", "zone", "test"}) | {"time": time}


def _brief(status: Status) -> dict[str, Any]:
    return {
        "name": status.name,
        "armed": status.armed,
        "arming": status.armed_reason,
        "snoozed": status.snooze_min > 0,
        "left_disarmed": status.left_disarmed,
        "alerting": status.fight is not None,
        "testing": status.fight is not None and status.fight.test,
        "problems": [*status.problems.values(), *[NO_OUTPUT] * (not status.outputs)],
    }


def _facts(status: Status) -> list[tuple[str, str]]:
    broker = {None: "not set", True: "connected", False: "not connected"}[status.broker_connected]
    if status.events_waiting:
        broker += f", messages waiting: {status.events_waiting}"
    hours, minutes = divmod(int(status.uptime_s) // 60, 60)
    facts = [
        ("Camera", status.source),
        ("Analysing", f"{status.analysis_rate_hz:.0f} frames a second"),
        ("Verifier", status.verifier_text),
        ("Frames dropped", f"{status.dropped_frames:,}"),
        ("MQTT broker", broker),
        ("Running for", f"{hours} h {minutes} min" if hours else f"{minutes} min"),
    ]
    if status.temperature_c is not None:
        facts.append(("Temperature", f"{status.temperature_c:.0f} °C"))
    return facts
