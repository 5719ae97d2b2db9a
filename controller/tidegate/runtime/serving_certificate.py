"""The certificate that all TLS listeners present, and their contexts, which follow the Configuration's `tls`."""

import ssl
import tempfile
import weakref
from collections.abc import Iterable

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa

from tidegate.api.settings import Tls
from tidegate.api.tls_names import CURVES, TLS_12_SUITES
from tidegate.runtime.serving import CannotListen
from tidegate.webhooks.certificates import KeyPair

_VERSIONS = {"VersionTLS12": ssl.TLSVersion.TLSv1_2, "VersionTLS13": ssl.TLSVersion.TLSv1_3}


class UnusableTls(CannotListen):
    """The `tls` settings ask for something that this OpenSSL, or the certificate's key, cannot do."""


class ServingCertificate:
    """Hands out server contexts, and keeps the latest certificate in each for as long as something uses it."""

    def __init__(self, settings: Tls) -> None:
        self.presenting: KeyPair | None = None
        self._settings = settings
        self._contexts: weakref.WeakSet[ssl.SSLContext] = weakref.WeakSet()

    def new_context(self) -> ssl.SSLContext:
        """Make a context for one listener, which may add settings of its own, such as `verify_mode`."""
        context = _configured_context(self._settings)
        if self.presenting:
            _load(self.presenting, [context])
        self._contexts.add(context)
        return context

    def present(self, pair: KeyPair) -> None:
        """Use this certificate for new connections.

        A damaged one raises `ssl.SSLError`, and one that suits no cipher suite `UnusableTls`. Nothing changes then.
        """
        if pair == self.presenting:
            return
        _load(pair, [_configured_context(self._settings)])  # a load that fails can leave a context half changed
        _check_key(pair, self._settings)
        _load(pair, self._contexts)
        self.presenting = pair


def _configured_context(settings: Tls) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = _VERSIONS[settings.min_version]
    if settings.tls_12_suites:
        _set_suites(context, settings.tls_12_suites)
    if settings.curve_preferences:
        (curve,) = settings.curve_preferences
        try:
            context.set_ecdh_curve(CURVES[curve])
        except (ValueError, ssl.SSLError):
            raise UnusableTls(f"tls.curvePreferences: {ssl.OPENSSL_VERSION} lacks {CURVES[curve]}") from None
    return context


def _set_suites(context: ssl.SSLContext, suites: list[str]) -> None:
    for suite in suites:  # one at a time, since OpenSSL skips what it lacks in a longer list
        try:
            context.set_ciphers(TLS_12_SUITES[suite])
        except ssl.SSLError:
            raise UnusableTls(f"tls.cipherSuites: {ssl.OPENSSL_VERSION} lacks {suite}") from None
    context.set_ciphers(":".join(TLS_12_SUITES[suite] for suite in suites))


def _check_key(pair: KeyPair, settings: Tls) -> None:
    """Refuse a key with which every handshake in TLS 1.2 would fail."""
    if not settings.tls_12_suites:
        return
    key = x509.load_pem_x509_certificate(pair.certificate).public_key()
    algorithm = "RSA" if isinstance(key, rsa.RSAPublicKey) else "ECDSA"
    prefix = f"TLS_ECDHE_{algorithm}_"
    if not any(suite.startswith(prefix) for suite in settings.tls_12_suites):
        raise UnusableTls(f"tls.cipherSuites: the certificate has an {algorithm} key, so list a {prefix} suite")


def _load(pair: KeyPair, contexts: Iterable[ssl.SSLContext]) -> None:
    with tempfile.NamedTemporaryFile() as file:  # `ssl` loads keys only from files
        file.write(pair.certificate + b"\n" + pair.key)
        file.flush()
        for context in contexts:
            context.load_cert_chain(file.name, password="")
