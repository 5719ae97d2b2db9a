"""Real handshakes with listeners that follow the Configuration's `tls`."""

import asyncio
import contextlib
import ssl
import weakref
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from pydantic import ValidationError

from tidegate.api.settings import Address, Tls
from tidegate.api.tls_names import CURVES, TLS_12_SUITES, TLS_13_SUITES
from tidegate.runtime.serving import listening
from tidegate.runtime.serving_certificate import ServingCertificate, UnusableTls
from tidegate.webhooks.certificates import KeyPair, issue

PAIR = issue("127.0.0.1", datetime.now(UTC))
AES_128 = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
RSA_SUITE = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"
TLS_12 = ssl.TLSVersion.TLSv1_2
TLS_13 = ssl.TLSVersion.TLSv1_3


@pytest.fixture(scope="module")
def rsa_pair():
    """PAIR with an RSA key, as a mounted certificate may have."""
    key = rsa.generate_private_key(65537, 2048)
    like = x509.load_pem_x509_certificate(PAIR.certificate)
    validity = like.not_valid_before_utc, like.not_valid_after_utc
    builder = x509.CertificateBuilder(like.issuer, like.subject, key.public_key(), 1, *validity, list(like.extensions))
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
    return KeyPair(certificate, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))


def context_with(pair=PAIR, **settings):
    certificate = ServingCertificate(Tls(**settings))
    certificate.present(pair)
    return certificate.new_context()


async def handshake(server, *, version=TLS_13, ciphers="ALL", curve=None, trusted=PAIR):
    """The cipher that was agreed on, or None if the handshake failed."""
    client = ssl.create_default_context(cadata=trusted.certificate.decode())
    client.maximum_version = version
    client.set_ciphers(ciphers)
    if curve:
        client.set_ecdh_curve(curve)
    async with listening("test", None, Address("127.0.0.1", 0), server) as port:
        try:
            _, writer = await asyncio.open_connection("127.0.0.1", port, ssl=client)
        except (ssl.SSLError, ConnectionResetError):
            return None
        with contextlib.closing(writer):
            return writer.get_extra_info("cipher")[0]


async def test_tls_12_is_served_unless_the_minimum_is_higher():
    assert await handshake(context_with(), version=TLS_12)
    assert await handshake(context_with(minVersion="VersionTLS13"), version=TLS_12) is None
    assert await handshake(context_with(minVersion="VersionTLS13")) in TLS_13_SUITES


@pytest.mark.parametrize("suite", TLS_12_SUITES)
async def test_only_a_listed_suite_is_agreed_on(suite, rsa_pair):
    pair = rsa_pair if "_RSA_" in suite else PAIR
    server = context_with(pair, cipherSuites=[suite, *TLS_13_SUITES])
    all_others = f"ALL:!{TLS_12_SUITES[suite]}"
    assert await handshake(server, version=TLS_12, trusted=pair) == TLS_12_SUITES[suite]
    assert await handshake(server, version=TLS_12, trusted=pair, ciphers=all_others) is None
    assert await handshake(server, trusted=pair) in TLS_13_SUITES


def test_a_key_that_suits_no_listed_suite_is_refused(rsa_pair):
    with pytest.raises(UnusableTls, match="has an RSA key, so list a TLS_ECDHE_RSA_ suite"):
        context_with(rsa_pair, cipherSuites=[AES_128])


@pytest.mark.parametrize("number", CURVES)
async def test_only_the_listed_curve_is_agreed_on(number):
    server = context_with(curvePreferences=[number])
    assert [name for name in CURVES.values() if await handshake(server, curve=name)] == [CURVES[number]]
    assert await handshake(server, version=TLS_12)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"cipherSuites": ["TLS_RSA_WITH_RC4_128_SHA"]}, "'TLS_RSA_WITH_RC4_128_SHA' is unknown or too weak"),
        ({"cipherSuites": [AES_128, "TLS_AES_128_GCM_SHA256"]}, "cannot turn off TLS_AES_256_GCM_SHA384 or"),
        ({"cipherSuites": [*TLS_13_SUITES]}, "has no suite of TLS 1.2"),
        ({"cipherSuites": [AES_128], "minVersion": "VersionTLS13"}, "which minVersion turns off"),
        ({"curvePreferences": [4588]}, "cannot choose the curve 4588"),
        ({"curvePreferences": [23, 29]}, "one curve, but not to several"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_cause(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        Tls.model_validate(settings)


def test_a_suite_that_openssl_lacks_is_not_skipped(monkeypatch):
    monkeypatch.setitem(TLS_12_SUITES, RSA_SUITE, "NOT-BUILT-IN")
    with pytest.raises(UnusableTls, match=f"lacks {RSA_SUITE}"):
        context_with(cipherSuites=[AES_128, RSA_SUITE])


async def test_every_context_follows_a_rotation_whenever_it_was_made():
    certificate = ServingCertificate(Tls())
    contexts = [certificate.new_context()]
    certificate.present(PAIR)
    contexts.append(certificate.new_context())
    rotated = issue("127.0.0.1", datetime.now(UTC))
    certificate.present(rotated)
    contexts.append(certificate.new_context())
    for context in contexts:
        assert await handshake(context, trusted=rotated)
        assert await handshake(context, trusted=PAIR) is None


def test_a_context_that_nothing_uses_is_let_go():
    certificate = ServingCertificate(Tls())
    context = weakref.ref(certificate.new_context())
    assert context() is None
