"""Connections to the service, directly or through the proxy that the environment names."""

import urllib.request
from urllib.parse import unquote

import urllib3
from urllib3.util import Url, make_headers, parse_url

from pfws_client.workers import MOST_WORKERS

IDLE_CONNECTIONS = MOST_WORKERS + 3  # and one for each queue


def open_pool(service: Url) -> tuple[urllib3.HTTPConnectionPool, str]:
    """The pool, and what goes before each request's path."""
    prefix = (service.path or "").rstrip("/")
    if (proxy := _proxy_for(service)) is None:
        return urllib3.connection_from_url(service.url, maxsize=IDLE_CONNECTIONS), prefix
    login = make_headers(proxy_basic_auth=unquote(proxy.auth)) if proxy.auth else None
    manager = urllib3.ProxyManager(
        f"{proxy.scheme}://{proxy.netloc}", proxy_headers=login, maxsize=IDLE_CONNECTIONS
    )
    if service.scheme == "http":  # the proxy relays these, and only tunnels the others
        prefix = f"http://{service.netloc}{prefix}"
    return manager.connection_from_url(service.url), prefix


def _proxy_for(service: Url) -> Url | None:
    """It reads only the environment: asking macOS for its settings can crash a forked process."""
    proxies = urllib.request.getproxies_environment()
    address = proxies.get(str(service.scheme)) or proxies.get("all")
    names = (str(service.netloc), str(service.host).strip("[]"))  # NO_PROXY has a bare "::1"
    is_exempt = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    if not address or any(map(is_exempt, names)):
        return None
    try:
        proxy = parse_url(address if "://" in address else f"http://{address}")
    except ValueError:  # whose message would show any password
        raise ValueError("HTTP_PROXY and its like must look like http://proxy:3128") from None
    return proxy if proxy.scheme in ("http", "https") else None
