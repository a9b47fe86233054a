"""The page's certificate, which each device makes for itself, and TLS under its server."""

import logging
import os
import socket
import ssl
import subprocess
import sys
from typing import Any

from cheroot.makefile import MakeFile
from cheroot.ssl import Adapter

from fightcam.fingerprints import fingerprint
from fightcam.service.backup import CERTIFICATE_FILE
from fightcam.service.supervisor import Service

log = logging.getLogger(__name__)

_MAKE_CERTIFICATE = (sys.executable, "-P", "-m", "fightcam.web.certificate")


class TlsAdapter(Adapter):
    """Unlike cheroot's own, it leaves the handshake to a worker, so that a silent caller holds nobody up."""

    def __init__(self, pem: str) -> None:
        self._context = _context(pem)
        first = pem[pem.index(ssl.PEM_HEADER) : pem.index(ssl.PEM_FOOTER)] + ssl.PEM_FOOTER
        self.fingerprint = fingerprint(ssl.PEM_cert_to_DER_cert(first))

    def bind(self, sock: socket.socket) -> socket.socket:
        return sock

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        secured = self._context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return secured, self.get_environ()

    def get_environ(self) -> dict[str, str]:
        return {"wsgi.url_scheme": "https", "HTTPS": "on"}

    def makefile(self, sock: socket.socket, mode: str = "r", bufsize: int = -1) -> Any:
        return MakeFile(sock, mode, bufsize)


def own_certificate(service: Service) -> str:
    """The stored certificate and key, as PEM. If there is none that works, one is made, and stored."""
    path = service.config.storage.path / CERTIFICATE_FILE
    try:
        _context(pem := path.read_text())
        return pem
    except (OSError, ValueError):
        log.info("%s is missing or damaged, so a new certificate is made", path)
    pem = subprocess.check_output(_MAKE_CERTIFICATE, text=True)
    service.save_file(CERTIFICATE_FILE, pem.encode())
    return pem


def _context(pem: str) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    with os.fdopen(os.memfd_create("tls"), "w") as file:  # OpenSSL reads only files, and the disk may fail
        print(pem, file=file, flush=True)
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}", password="")
    return context
