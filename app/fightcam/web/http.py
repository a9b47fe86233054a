"""The servers under the page: one for HTTPS, and one for plain HTTP."""

import ipaddress
import logging
import re
import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from cheroot import wsgi
from werkzeug import Request, Response
from werkzeug.sansio.utils import get_current_url
from werkzeug.utils import redirect

from fightcam.config.sections.web import WebConfig
from fightcam.errors import FightcamError
from fightcam.service.supervisor import Service
from fightcam.web.access import Access
from fightcam.web.app import MAX_REQUEST_BYTES, create_app
from fightcam.web.tls import TlsAdapter, own_certificate

log = logging.getLogger(__name__)

_THREADS = 8
_MAX_WAITING_CONNECTIONS = 64
_MAX_HEADER_BYTES = 16_384
_STALLED_S = 10
_STOP_S = 1


class _Server(wsgi.Server):
    max_request_header_size = _MAX_HEADER_BYTES
    max_request_body_size = MAX_REQUEST_BYTES
    keep_alive_conn_limit = 32

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        log.log(level if level >= logging.ERROR else logging.DEBUG, "web: %s", msg, exc_info=traceback)

    def close(self) -> None:
        """Closes the port at once, and waits only briefly for slow requests."""
        stopping = threading.Thread(target=self.stop, daemon=True)
        stopping.start()
        stopping.join(_STOP_S)


class Page:
    """The page on its ports. Failures to listen raise FightcamError."""

    def __init__(self, service: Service, config: WebConfig) -> None:
        """Serves plain HTTP at once. `serve_tls` adds HTTPS."""
        assert config.password is not None
        self._service, self._config = service, config
        staff = config.staff_password.get_secret_value() if config.staff_password else None
        self._access = Access(config.password.get_secret_value(), service.clock.monotonic, staff)
        self._app = create_app(service, self._access)
        self._adapter: TlsAdapter | None = None
        self._servers = [self._listen(self._answer_plainly, "port", config.port)]
        self.lacks_tls = config.tls

    def serve_tls(self) -> None:
        self._adapter = self._adapter or TlsAdapter(own_certificate(self._service))
        try:
            self._servers.append(self._listen(self._app, "tls_port", self._config.tls_port, self._adapter))
            self._service.fingerprint = self._adapter.fingerprint
        except FightcamError:
            if not self._config.is_local:  # else it has no callers that need TLS
                raise
        self.lacks_tls = False

    def close(self) -> None:
        self._access.close_all()
        self._service.fingerprint = None
        for server in self._servers:
            server.close()

    def _answer_plainly(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """With TLS on, serves only callers on this computer, and sends the others to the TLS port."""
        caller = ipaddress.ip_address(environ["REMOTE_ADDR"])
        if not self._config.tls or (getattr(caller, "ipv4_mapped", None) or caller).is_loopback:
            return self._app(environ, start_response)
        if self.lacks_tls:
            words = "The page cannot be served over TLS. status.txt says why."
            return Response(words, 503)(environ, start_response)
        asked = Request(environ)
        host = re.sub(r":\d+$", "", asked.host)
        place = get_current_url(
            "https", f"{host}:{self._config.tls_port}", "", asked.path, asked.query_string
        )
        return redirect(place, 307)(environ, start_response)

    def _listen(
        self, app: WSGIApplication, key: str, port: int, adapter: TlsAdapter | None = None
    ) -> _Server:
        host = self._config.host
        server = _Server(
            (host, port),
            app,
            numthreads=_THREADS,
            server_name="fightcam",
            request_queue_size=_MAX_WAITING_CONNECTIONS,
            accepted_queue_size=_MAX_WAITING_CONNECTIONS,
            timeout=_STALLED_S,
            shutdown_timeout=_STOP_S,
        )
        server.ssl_adapter = adapter
        try:
            server.prepare()
        except OSError as error:
            raise FightcamError(
                f"The web page cannot listen on {host}, port {port}. Another program may have "
                f"that port, or the address is not this computer's: change web.{key} or web.host."
            ) from error
        threading.Thread(target=server.serve, name="web", daemon=True).start()
        log.info("the web page is on %s, port %d%s", host, port, ", over TLS" * bool(adapter))
        return server
