"""Serves the page beside the camera loop, and follows the `web` settings as they change."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cheroot import wsgi

from fightcam.config.schema import WebConfig
from fightcam.errors import FightcamError
from fightcam.service.core import Service
from fightcam.web.app import MAX_REQUEST_BYTES, create_app
from fightcam.worker import Worker

log = logging.getLogger(__name__)

_THREADS = 8
_MAX_WAITING_CONNECTIONS = 64
_MAX_HEADER_BYTES = 16_384
_STALLED_S = 10
_STOP_S = 1
_FOLLOW_S = 0.5


@contextmanager
def serve(service: Service) -> Iterator[None]:
    """No password, no server. A port that cannot be opened shows in health, and is tried again."""
    keeper = _Keeper(service)
    keeper.start()
    try:
        yield
    finally:
        keeper.close()


class _Server(wsgi.Server):
    max_request_header_size = _MAX_HEADER_BYTES
    max_request_body_size = MAX_REQUEST_BYTES
    keep_alive_conn_limit = 32

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        log.log(level if level >= logging.ERROR else logging.DEBUG, "web: %s", msg, exc_info=traceback)


class _Keeper(Worker):
    """The server's threads are started from this daemon thread, so none of them can delay the exit."""

    def __init__(self, service: Service) -> None:
        super().__init__("web_page", service.health)
        self._service = service
        self._server: _Server | None = None
        self._config: WebConfig | None = None

    def _tick(self) -> float:
        config = self._service.config.web
        if config != self._config:
            self._finish()
            if config.password is not None:
                self._start(config, config.password.get_secret_value())
            self._config = config
            self._fault(None)
        return _FOLLOW_S

    def _start(self, config: WebConfig, password: str) -> None:
        server = _Server(
            (config.host, config.port),
            create_app(self._service, password),
            numthreads=_THREADS,
            server_name="fightcam",
            request_queue_size=_MAX_WAITING_CONNECTIONS,
            accepted_queue_size=_MAX_WAITING_CONNECTIONS,
            timeout=_STALLED_S,
            shutdown_timeout=_STOP_S,
        )
        try:
            server.prepare()
        except OSError as error:
            raise FightcamError(
                f"The web page cannot listen on {config.host}, port {config.port}. Another program may have "
                "that port, or the address is not this computer's: change web.port or web.host."
            ) from error
        threading.Thread(target=server.serve, name="web", daemon=True).start()
        self._server = server
        log.info("the web page is on %s, port %d", config.host, config.port)

    def _finish(self) -> None:
        server, self._server, self._config = self._server, None, None
        if server is not None:
            # The port closes at once, but `stop` then waits for any slow download.
            stopping = threading.Thread(target=server.stop, daemon=True)
            stopping.start()
            stopping.join(_STOP_S)
