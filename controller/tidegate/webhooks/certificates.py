"""Self-signed serving certificates, and a way to rotate them that needs no timing.

The API server is told to trust three: the previous, the current and the next. A rotation moves each one place along.
So a certificate has been trusted for a whole period before anyone serves it, and stays so for a period after.
"""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

PERIOD = timedelta(days=120)
_LIFETIME = 3 * PERIOD
_CLOCK_SKEW = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class KeyPair:
    """A certificate and its key, in PEM."""

    certificate: bytes
    key: bytes


def issue(host: str, now: datetime, also: str = "") -> KeyPair:
    """Make a server's certificate for the host, and perhaps `also` for another."""
    hosts = x509.SubjectAlternativeName([_alternative_name(each) for each in (host, also) if each])
    # OpenSSL finds a trusted certificate by its name, so those in one bundle need different ones.
    name = f"tidegate-{x509.random_serial_number():x}"
    return _self_signed(name, now, hosts, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]))


def issue_for_client(name: str, now: datetime) -> KeyPair:
    return _self_signed(name, now, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]))


def _self_signed(common_name: str, now: datetime, *extensions: x509.ExtensionType) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
    builder = builder.not_valid_before(now - _CLOCK_SKEW).not_valid_after(now + _LIFETIME)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    certificate = builder.sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return KeyPair(certificate.public_bytes(pem), private)


@dataclass(frozen=True, slots=True)
class Keyring:
    previous: bytes
    current: KeyPair
    next: KeyPair

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        def pair(stem: str) -> KeyPair:
            return KeyPair(files.get(f"{stem}.crt", b""), files.get(f"{stem}.key", b""))

        return cls(files.get("previous.crt", b""), pair("tls"), pair("next"))

    def to_files(self) -> dict[str, bytes]:
        return {
            "previous.crt": self.previous,
            "tls.crt": self.current.certificate,
            "tls.key": self.current.key,
            "next.crt": self.next.certificate,
            "next.key": self.next.key,
        }

    @property
    def trusted(self) -> bytes:
        return self.previous + self.current.certificate + self.next.certificate

    def renewed(self, host: str, now: datetime) -> "Keyring":
        """The keyring to use now: this one, unless it is due, damaged, expired or for another host."""
        current_left = _time_left(self.current, host, now)
        next_left = _time_left(self.next, host, now)
        if current_left and next_left > 2 * PERIOD:
            return self
        previous = self.current.certificate if current_left else b""
        current = self.next if next_left > PERIOD else issue(host, now)
        return Keyring(previous, current, issue(host, now))


def _time_left(pair: KeyPair, host: str, now: datetime) -> timedelta:
    """How long the pair stays valid, or zero if it cannot be served."""
    try:
        certificate = x509.load_pem_x509_certificate(pair.certificate)
        key = serialization.load_pem_private_key(pair.key, password=None)
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (ValueError, TypeError, x509.ExtensionNotFound):
        return timedelta()
    if key.public_key() != certificate.public_key() or _alternative_name(host) not in list(names):
        return timedelta()
    return max(certificate.not_valid_after_utc - now, timedelta())


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
