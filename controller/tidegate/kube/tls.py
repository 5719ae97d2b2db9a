"""Builds the TLS contexts with which we call other servers."""

import ssl
import tempfile
from pathlib import Path


def trusting(authority: bytes, *, verify: bool = True) -> ssl.SSLContext:
    """A context that trusts these PEM certificates or, if there are none, the system's."""
    tls = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") or None)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many cluster CAs lack key identifiers; kubectl accepts them
    if not verify:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    return tls


def present_certificate(tls: ssl.SSLContext, key_pair: bytes) -> None:
    """Use a client certificate and its key, if there is one, for new connections."""
    if not key_pair:
        return
    with tempfile.TemporaryDirectory() as folder:  # `ssl` loads keys only from files
        file = Path(folder, "client.pem")
        file.write_bytes(key_pair)
        tls.load_cert_chain(file)
