"""Lets a command on the same computer reach the running camera, which holds the GPIO line.

The socket is abstract, so it needs no writable folder and leaves nothing behind. It has no permissions
either, so the camera checks who asks.
"""

import hashlib
import json
import logging
import os
import socket
import socketserver
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fightcam.camera.status import Status
from fightcam.config.schema import Config
from fightcam.errors import FightcamError

log = logging.getLogger(__name__)

_ANSWER_S = 15.0


def _address(config: Config) -> bytes:
    return _hashed(identity(config))


def _hashed(key: str) -> bytes:
    return b"\0fightcam-" + hashlib.sha256(os.fsencode(key)).hexdigest()[:32].encode()


def identity(config: Config) -> str:
    return f"{config.name}:{config.storage.path.resolve()}"


def status_fields(status: Status) -> dict[str, Any]:
    names = (
        "problems",
        "armed",
        "source",
        "verifier_text",
        "threshold",
        "model_sha256",
        "frames",
        "frame_rate_hz",
    )
    outputs = {key: state._asdict() for key, state in status.outputs.items()}
    return {name: getattr(status, name) for name in names} | {"outputs": outputs}


def claim(key: str, what: str) -> socket.socket:
    """Takes a lock on `key` against all processes on this computer, until the result is closed."""
    holder = socket.socket(socket.AF_UNIX)
    try:
        holder.bind(_hashed(f"claim:{key}"))
    except OSError as error:
        holder.close()
        raise FightcamError(f"another fightcam is already running with {what}; stop it first") from error
    return holder


def _peer_user(connection: socket.socket) -> int:
    _, user, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return user


@contextmanager
def listen(config: Config, answer: Callable[[str], dict[str, Any]]) -> Iterator[None]:
    class Handler(socketserver.StreamRequestHandler):
        timeout = 2

        def handle(self) -> None:
            request = self.rfile.readline(2048).decode(errors="replace").strip()
            try:
                if _peer_user(self.connection) not in (0, os.geteuid()):
                    raise FightcamError("the camera is running as another user; use sudo")
                reply = answer(request)
            except FightcamError as error:
                reply = {"error": str(error)}
            self.wfile.write(json.dumps(reply).encode())

    try:
        server = socketserver.UnixStreamServer(_address(config), Handler)
    except OSError as error:
        log.warning("another fightcam seems to run with this name and storage.path: %s", error.strerror)
        yield
        return
    with server:
        threading.Thread(target=server.serve_forever, args=(None,), name="control", daemon=True).start()
        try:
            yield
        finally:
            server.socket.shutdown(socket.SHUT_RDWR)  # wakes it, so that it need not poll
            server.shutdown()


def ask(config: Config, request: str) -> dict[str, Any] | None:
    """Sends a request, and returns the answer for each camera; None if no fightcam runs.

    `status`, and `test-alarm` with names, give the status. `calibrate NAME PER_WEEK` gives a proposal.
    """
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_ANSWER_S)
        try:
            connection.connect(_address(config))
            connection.sendall(f"{request}\n".encode())
            with connection.makefile("rb") as stream:
                reply: dict[str, Any] = json.load(stream)
        except ConnectionRefusedError:
            return None
        except (OSError, ValueError) as error:
            raise FightcamError("the running camera does not answer") from error
    if "error" in reply:
        raise FightcamError(reply["error"])
    return reply["cameras"]
