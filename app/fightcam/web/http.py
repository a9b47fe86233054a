"""The HTTP server under the page."""

import logging
import threading

from cheroot import wsgi

from fightcam.config.sections.web import WebConfig
from fightcam.errors import FightcamError
from fightcam.service.supervisor import Service
from fightcam.web.access import Access
from fightcam.web.app import MAX_REQUEST_BYTES, create_app

log = logging.getLogger(__name__)

_THREADS = 8
_MAX_WAITING_CONNECTIONS = 64
_MAX_HEADER_BYTES = 16_384
_STALLED_S = 10
_STOP_S = 1


class Server(wsgi.Server):
    max_request_header_size = _MAX_HEADER_BYTES
    max_request_body_size = MAX_REQUEST_BYTES
    keep_alive_conn_limit = 32
    access: Access

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        log.log(level if level >= logging.ERROR else logging.DEBUG, "web: %s", msg, exc_info=traceback)

    def close(self) -> None:
        """Closes the port at once, and waits only briefly for slow requests."""
        self.access.close_all()
        stopping = threading.Thread(target=self.stop, daemon=True)
        stopping.start()
        stopping.join(_STOP_S)


def start_server(service: Service, config: WebConfig, password: str) -> Server:
    """Starts the page. Call it from a daemon thread: its threads inherit that, and cannot delay the exit."""
    access = Access(password, service.clock.monotonic)
    server = Server(
        (config.host, config.port),
        create_app(service, access),
        numthreads=_THREADS,
        server_name="fightcam",
        request_queue_size=_MAX_WAITING_CONNECTIONS,
        accepted_queue_size=_MAX_WAITING_CONNECTIONS,
        timeout=_STALLED_S,
        shutdown_timeout=_STOP_S,
    )
    server.access = access
    try:
        server.prepare()
    except OSError as error:
        raise FightcamError(
            f"The web page cannot listen on {config.host}, port {config.port}. Another program may have "
            "that port, or the address is not this computer's: change web.port or web.host."
        ) from error
    threading.Thread(target=server.serve, name="web", daemon=True).start()
    log.info("the web page is on %s, port %d", config.host, config.port)
    return server
