"""How a TLS certificate is named for people."""

import hashlib


def fingerprint(der: bytes) -> str:
    """The certificate's SHA-256, in the form that OpenSSL prints and browsers show."""
    return hashlib.sha256(der).digest().hex(":").upper()
