"""Trust on first use, for cameras that sign their own TLS certificates."""

import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from fightcam.errors import VideoError
from fightcam.files import write_atomically
from fightcam.fingerprints import fingerprint

CERTIFICATES = "certificates"
"""The folder in storage.path with each camera's fingerprint."""

_TIMEOUT_S = 8.0


class Trust:
    """Remembers the first certificate of each address: on disk too, once the `storage` folder is there."""

    def __init__(self, accepted: str | None = None, storage: Path | None = None) -> None:
        """`accepted` is a fingerprint that the owner trusts, whatever was seen before."""
        self._accepted, self._storage = accepted, storage
        self._known: dict[str, str] = {}

    def certificate(self, host: str, port: int) -> bytes:
        """The certificate that the camera shows now. Raises VideoError if it has changed, or else OSError.

        One that a public authority has signed for this host may change.
        """
        with suppress(ssl.SSLCertVerificationError):
            return _shown(host, port, ssl.create_default_context())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        der, name = _shown(host, port, context), quote(f"{host}_{port}", safe="")
        found, file = fingerprint(der), self._storage and self._storage / CERTIFICATES / name
        stored = file.read_text().strip() if file and file.is_file() else None
        if found not in (self._accepted, self._known.get(name) or stored or self._accepted or found):
            raise VideoError(
                "has changed its certificate, so it gets no login. If you have reset or replaced it, "
                f"set camera.certificate: '{found}'"
            )
        self._known[name] = found
        if file and stored != found:
            with suppress(OSError):  # the journal reports a failed disk
                file.parent.mkdir(0o750, exist_ok=True)
                write_atomically(file, f"{found}\n".encode())
        return der


def verifiable_name(der: bytes) -> str | None:
    """A host name under which FFmpeg can verify this certificate; None without one, or if it is expired."""
    from cryptography import x509

    with suppress(ValueError):
        certificate = x509.load_der_x509_certificate(der)
        names = [str(one.value) for one in certificate.subject.get_attributes_for_oid(x509.OID_COMMON_NAME)]
        with suppress(x509.ExtensionNotFound):
            others = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            names = [str(one.value) for one in others if isinstance(one, x509.DNSName | x509.IPAddress)]
        if names and certificate.not_valid_before_utc < datetime.now(UTC) < certificate.not_valid_after_utc:
            return names[0].replace("*", "any")
    return None


def _shown(host: str, port: int, context: ssl.SSLContext) -> bytes:
    with (
        socket.create_connection((host, port), _TIMEOUT_S) as connection,
        context.wrap_socket(connection, server_hostname=host) as secured,
    ):
        return secured.getpeercert(binary_form=True) or b""
