"""Reads a request's JSON, and which camera it is about."""

from typing import TypeVar

from flask import abort, request
from pydantic import BaseModel, ValidationError

from fightcam.camera.camera import Camera
from fightcam.config.mistakes import key_name
from fightcam.service.supervisor import Service

Body = TypeVar("Body", bound=BaseModel)


def asked_camera(service: Service) -> Camera:
    return service.camera(request.args.get("camera"))


def read_body(kind: type[Body]) -> Body:
    try:
        return kind.model_validate_json(request.get_data(), strict=True)
    except ValidationError as failure:
        error = failure.errors()[0]
        abort(400, f"{key_name(error['loc']) or 'request'}: {error['msg']}")
