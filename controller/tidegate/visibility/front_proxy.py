"""Who asks. The API server says that in headers, which count only on a connection with its client certificate."""

import json
import ssl
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from aiohttp import web

from tidegate.kube.access import User
from tidegate.kube.client import Client
from tidegate.visibility.registration import FRONT_PROXY_CONFIG_MAP


class FrontProxy(NamedTuple):
    """How the API server makes itself known, by its flags `--requestheader-*`. Without an authority, nobody can."""

    authority: str = ""  # in PEM
    allowed_names: tuple[str, ...] = ()  # none stands for any
    user_headers: tuple[str, ...] = ()
    uid_headers: tuple[str, ...] = ()
    group_headers: tuple[str, ...] = ()
    extra_prefixes: tuple[str, ...] = ()

    @classmethod
    async def of_cluster(cls, client: Client) -> Self:
        config_map = await client.get(f"/api/v1/namespaces/kube-system/configmaps/{FRONT_PROXY_CONFIG_MAP}")
        data: Mapping[str, str] = config_map.get("data", {})

        def listed(flag: str) -> tuple[str, ...]:
            return tuple(json.loads(data.get(f"requestheader-{flag}") or "null") or ())

        return cls(
            authority=data.get("requestheader-client-ca-file", ""),
            allowed_names=listed("allowed-names"),
            user_headers=listed("username-headers"),
            uid_headers=listed("uid-headers"),
            group_headers=listed("group-headers"),
            extra_prefixes=listed("extra-headers-prefix"),
        )

    def require_in(self, tls: ssl.SSLContext) -> None:
        """Have a context take client certificates only from the authority. If that is missing or damaged, it raises."""
        tls.load_verify_locations(cadata=self.authority)
        tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as in Go, the authority need not be a root
        tls.verify_mode = ssl.CERT_OPTIONAL  # discovery needs none

    def user_of(self, request: web.BaseRequest) -> User | None:
        """Return whom the API server asks for, or None if it is not the API server that asks."""
        if not self._is_the_api_server(request.get_extra_info("peercert")):
            return None
        headers = request.headers
        names = [name for header in self.user_headers for name in headers.getall(header, ()) if name]
        if not names:
            return None
        uids = [uid for header in self.uid_headers for uid in headers.getall(header, ())]
        groups = [group for header in self.group_headers for group in headers.getall(header, ())]
        return User(names[0], tuple(groups), next(iter(uids), ""), self._extras(request))

    def _is_the_api_server(self, certificate: dict[str, Any] | None) -> bool:
        """Whether the certificate, which the handshake has verified, has one of the allowed names."""
        if not certificate:
            return False
        common_names = {value for part in certificate["subject"] for key, value in part if key == "commonName"}
        return not self.allowed_names or not common_names.isdisjoint(self.allowed_names)

    def _extras(self, request: web.BaseRequest) -> tuple[tuple[str, tuple[str, ...]], ...]:
        extras: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for prefix in self.extra_prefixes:
            for header, value in request.headers.items():
                if header.lower().startswith(prefix.lower()):
                    extras[unquote(header[len(prefix) :].lower())] += (value,)
        return tuple(sorted(extras.items()))
