"""The walk test on the Live view."""

from typing import Any

from flask import Blueprint

from fightcam.camera.walk_test import COLUMNS, ROWS
from fightcam.service.supervisor import Service
from fightcam.web.bodies import asked_camera, audit


def walk_routes(service: Service) -> Blueprint:
    routes = Blueprint("walk", __name__, url_prefix="/api/walk-test")

    @routes.get("")
    def result() -> dict[str, Any]:
        test = asked_camera(service).walk_test
        cells = test.cells if test else {}
        return {
            "on": bool(test and test.is_on),
            "alerts": test.alerts if test else None,
            "map": [[cells.get((column, row)) for column in range(COLUMNS)] for row in range(ROWS)],
        }

    @routes.post("")
    def begin() -> dict[str, Any]:
        (camera := asked_camera(service)).begin_walk_test()
        audit(service, "began a walk test, which snoozes", camera)
        return result()

    @routes.delete("")
    def end() -> dict[str, Any]:
        (camera := asked_camera(service)).end_walk_test()
        audit(service, "ended the walk test", camera)
        return result()

    return routes
