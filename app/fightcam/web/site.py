"""The Site view: adding a camera, the backup, and the audit log."""

import json
import os
import subprocess
import sys
import threading
from datetime import datetime
from typing import Any

from flask import Blueprint, Response, abort
from pydantic import BaseModel, Field

from fightcam.config.adding import NewCamera, Streams, add_camera
from fightcam.config.sections.camera import NETWORK, CameraConfig
from fightcam.errors import FightcamError
from fightcam.evidence.audit import AuditEntry
from fightcam.service.backup import backup_chunks
from fightcam.service.supervisor import Service
from fightcam.sources.connection import public_name
from fightcam.sources.discovery import discover
from fightcam.sources.probe import first_picture
from fightcam.web.bodies import audit, read_body, read_query
from fightcam.web.downloads import attachment
from fightcam.web.encoding import started

_PAGE = 50
_ASKING_S = 120.0
_NO_FILE = "fightcam was started without a YAML file. Start it with --config."


class _Login(BaseModel):
    host: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    username: str = Field(default="", pattern=r"^[^\x00]*$")
    password: str = Field(default="", pattern=r"^[^\x00]*$")


class _Older(BaseModel):
    before: int | None = Field(default=None, ge=0, lt=2**63)


def site_routes(service: Service) -> Blueprint:
    routes = Blueprint("site", __name__, url_prefix="/api")
    asking = threading.Lock()  # each question takes a process, and a small board has room for one

    @routes.post("/discovery")
    def search() -> dict[str, Any]:
        return {"cameras": [camera._asdict() for camera in discover()]}

    @routes.post("/discovery/views")
    def views() -> dict[str, Any]:
        login = read_body(_Login)
        with asking:
            return {"views": _views(login)}

    @routes.post("/discovery/picture")
    def picture() -> Response:
        jpeg, _, words = first_picture(read_body(Streams).config())
        return Response(jpeg, mimetype="image/jpeg", headers={"X-Stream": words})

    @routes.post("/cameras")
    def add() -> dict[str, Any]:
        new, path = read_body(NewCamera), service.config_path or abort(409, _NO_FILE)
        try:
            add_camera(path, new, lambda: service.camera().status().frames > 0, service.config_file.in_force)
        except FightcamError as error:
            abort(422, f"Not added: {error}")
        audit(service, f"added the camera {new.name}, at {public_name(new.source)}")
        try:
            service.reload()
        except FightcamError as error:
            abort(409, f"Saved, but not applied: {error}")
        return {}

    @routes.get("/backup")
    def backup() -> Response:
        path, settings = service.config_path, service.config_file.in_force
        if path is None or settings is None:
            abort(409, _NO_FILE)
        service.store.require_folder()
        audit(service, "downloaded a backup")
        name = f"{service.config.name}-{service.clock.now().astimezone():%Y-%m-%d}-backup.zip"
        return attachment(started(backup_chunks(path, settings, with_clips=False)), name, "application/zip")

    @routes.get("/audit")
    def log() -> dict[str, Any]:
        entries = service.audit.read(service.store, _PAGE + 1, read_query(_Older).before)
        return {"entries": [shown(entry) for entry in entries[:_PAGE]], "more": len(entries) > _PAGE}

    def shown(entry: AuditEntry) -> dict[str, Any]:
        zone = service.config.time_zone
        time = datetime.fromtimestamp(entry.time_s, zone).astimezone(zone)
        return entry._asdict() | {"time": time.isoformat(timespec="seconds")}

    return routes


def _views(login: _Login) -> list[dict[str, Any]]:
    """Asks `fightcam discover`, whose ONVIF libraries would stay in this process's memory for good."""
    if (host := login.host.strip()).startswith(NETWORK):
        return [{"source": host, "main_stream": None}]
    command = [
        sys.executable,
        "-m",
        "fightcam",
        "discover",
        "--json",
        f"--username={login.username}",
        "--",
        host,
    ]
    try:
        done = subprocess.run(
            command,
            env=os.environ | {CameraConfig.variable: login.password},
            input="\n",  # for an empty password, which is asked for
            start_new_session=True,  # and not on a terminal
            capture_output=True,
            text=True,
            timeout=_ASKING_S,
        )
    except subprocess.TimeoutExpired:
        raise FightcamError(f"{host} takes too long to answer.") from None
    if done.returncode:
        raise FightcamError(done.stderr.strip().rpartition("error: ")[2] or "Asking the camera has failed.")
    return json.loads(done.stdout)
