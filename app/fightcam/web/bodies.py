"""Reads a request's JSON and query and which camera or event it is about, and notes who made it."""

from collections.abc import Callable
from typing import TypeVar

from flask import abort, g, request
from pydantic import BaseModel, ValidationError

from fightcam.camera.camera import Camera
from fightcam.config.mistakes import key_name
from fightcam.evidence.store import StoredEvent
from fightcam.service.supervisor import Service

Body = TypeVar("Body", bound=BaseModel)


def asked_camera(service: Service) -> Camera:
    return service.camera(request.args.get("camera"))


def asked_event(service: Service, event_id: str) -> StoredEvent:
    service.store.require_folder()
    return service.store.get(event_id) or abort(404, "There is no such event any more.")


def audit(service: Service, action: str, about: Camera | StoredEvent | None = None) -> None:
    """Notes in the audit log that the caller has done this, to a camera or an event."""
    if isinstance(about, StoredEvent):
        service.audit.note(g.role, g.address, about.start.camera, f"{action} {about.id}")
    else:
        service.audit.note(g.role, g.address, about.config.name if about else None, action)


def read_body(kind: type[Body]) -> Body:
    return _checked(lambda: kind.model_validate_json(request.get_data(), strict=True))


def read_query(kind: type[Body]) -> Body:
    return _checked(lambda: kind.model_validate({key: text for key, text in request.args.items() if text}))


def _checked(read: Callable[[], Body]) -> Body:
    try:
        return read()
    except ValidationError as failure:
        error = failure.errors()[0]
        abort(400, f"{key_name(error['loc']) or 'request'}: {error['msg']}")
