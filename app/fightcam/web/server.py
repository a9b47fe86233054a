"""Keeps the page in step with the `web` settings. A camera without a password never loads it."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from fightcam.config.sections.web import WebConfig
from fightcam.service.supervisor import Service
from fightcam.worker import run_reporting_errors

if TYPE_CHECKING:
    from fightcam.web.http import Page


class PageServer:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._server: Page | None = None
        self._config: WebConfig | None = None

    def update(self) -> None:
        """Starts, restarts or stops the page as the settings say.

        A failure shows in health, and is retried.
        """
        if (config := self._service.config.web) != self._config:
            self.close()
            self._run(lambda: self._start(config))
        if self._server and self._server.lacks_tls:
            self._run(self._server.serve_tls)

    def close(self) -> None:
        server, self._server, self._config = self._server, None, None
        if server is not None:
            server.close()

    def _run(self, job: Callable[[], None]) -> None:
        """Runs a job on a daemon thread, so that the threads which it starts cannot delay the exit."""
        arguments = ("web_page", self._service.health, job, True)
        starting = threading.Thread(target=run_reporting_errors, args=arguments, daemon=True)
        starting.start()
        starting.join()

    def _start(self, config: WebConfig) -> None:
        if config.password is not None:
            from fightcam.web.http import Page

            self._server = Page(self._service, config)
        self._config = config
