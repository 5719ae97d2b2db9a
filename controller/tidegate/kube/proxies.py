"""Chooses the proxy for an API server as kubectl does.

The standard library's rules differ: its NO_PROXY takes no networks such as 10.0.0.0/8, and it does not exempt loopback.
"""

import ipaddress
import os
from contextlib import suppress
from urllib.parse import urlsplit

_DEFAULT_PORTS = {"https": 443, "http": 80}
_LOOPBACK = ("127.0.0.0/8", "::1")


def proxy_for(server: str, proxy_url: str) -> str | None:
    """The proxy that the kubeconfig's `proxy_url` names, or else the environment."""
    proxy = proxy_url or proxy_from_environment(server)
    if proxy is None:
        return None
    scheme = urlsplit(proxy).scheme
    if scheme not in _DEFAULT_PORTS:
        source = "proxy-url" if proxy_url else "the environment"
        raise ValueError(f"{source} names a {scheme} proxy, and only http and https proxies are supported")
    return proxy


def proxy_from_environment(server: str) -> str | None:
    """The proxy that HTTPS_PROXY or HTTP_PROXY gives for a server, unless NO_PROXY covers it or it is on loopback."""
    url = urlsplit(server)
    proxy = _variable(f"{url.scheme}_proxy")
    if not proxy or url.hostname == "localhost":
        return None
    port = url.port or _DEFAULT_PORTS[url.scheme]
    exempt = _variable("no_proxy").lower().replace(",", " ").split()
    if any(_covers(rule, url.hostname or "", port) for rule in (*_LOOPBACK, *exempt)):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _covers(rule: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY, which is `*`, a network or a domain with an optional port, applies."""
    rule = rule.removesuffix(f":{port}").strip("[]")
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(rule, strict=False)
    return rule in ("*", host) or host.endswith("." + rule.lstrip("*."))
