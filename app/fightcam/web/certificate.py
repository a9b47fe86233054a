"""Prints a new self-signed certificate and its key, as PEM.

The page runs it as a program, or its library would stay in the camera's memory.
"""

import ipaddress
import socket
from contextlib import suppress
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fightcam.config.addresses import own_addresses

# The clock may be wrong at the first start, and a new certificate would teach people to ignore the warning.
_VALID = datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, tzinfo=UTC)


def new_certificate() -> str:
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


if __name__ == "__main__":
    print(new_certificate(), end="")
