"""Chooses the shared page's TLS, so that no token crosses a network in plain text unless that was asked for."""

import contextlib
import ssl
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from functools import partial
from ipaddress import ip_address
from pathlib import Path

from tidegate.api.settings import Tls
from tidegate.errors import CommandError
from tidegate.runtime.cert_rotation import MountedCertificate, keep_current
from tidegate.runtime.process import supervised
from tidegate.runtime.serving_certificate import ServingCertificate
from tidegate.webhooks.certificates import issue


@contextlib.asynccontextmanager
async def tls_for(host: str, folder: Path | None, plain_http: bool) -> AsyncIterator[ssl.SSLContext | None]:
    """Yield a context with the folder's certificate. With no folder, yield None on loopback, else a self-signed one."""
    certificate = ServingCertificate(Tls())
    if folder:
        mounted = MountedCertificate(folder)
        try:
            certificate.present(await mounted.fetch())
        except OSError as error:
            raise CommandError(f"cannot use tls.crt and tls.key in {folder}: {error}") from None
        async with supervised("certificate", partial(keep_current, certificate, mounted.fetch)):
            yield certificate.new_context()
    elif plain_http or ip_address(host).is_loopback:
        yield None
    else:
        certificate.present(issue("localhost", datetime.now(UTC)))
        yield certificate.new_context()
