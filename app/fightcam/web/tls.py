"""The page's certificate, which each device makes for itself, and TLS under its server."""

import ipaddress
import logging
import os
import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from cheroot.makefile import MakeFile
from cheroot.ssl import Adapter

from fightcam.config.addresses import own_addresses
from fightcam.fingerprints import fingerprint
from fightcam.service.backup import CERTIFICATE_FILE
from fightcam.service.supervisor import Service

log = logging.getLogger(__name__)

# The clock may be wrong at the first start, and a new certificate would teach people to ignore the warning.
_VALID = datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, tzinfo=UTC)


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
    service.save_file(CERTIFICATE_FILE, (pem := _new_certificate()).encode())
    return pem


def _context(pem: str) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    with os.fdopen(os.memfd_create("tls"), "w") as file:  # OpenSSL reads only files, and the disk may fail
        print(pem, file=file, flush=True)
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}", password="")
    return context


def _new_certificate() -> str:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, host = ec.generate_private_key(ec.SECP256R1()), socket.gethostname()
    names: list[x509.GeneralName] = [x509.DNSName("localhost")]
    with suppress(ValueError):  # a host name that DNS does not allow
        names += [x509.DNSName(host), x509.DNSName(f"{host}.local")]
    names += [x509.IPAddress(ipaddress.ip_address(one)) for one in ("127.0.0.1", *own_addresses())]
    serial = x509.random_serial_number()
    subject = x509.Name([x509.NameAttribute(x509.OID_COMMON_NAME, f"fightcam {serial % 16**8:08x}")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), serial, *_VALID)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (certificate.public_bytes(pem) + secret).decode()
