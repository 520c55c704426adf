"""The Python client obeys HTTP_PROXY and its like. Nothing listens at the service's address."""

import os
import socket

import pytest

from pfws_client import Client
from tests.clients.driven import PATIENT, plain
from tests.harness.server import free_port


@pytest.fixture(autouse=True)
def _no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def first_request_at(listener, url):
    """The head of what a call sends to the listener, which never answers."""
    pfws = Client(url, "a-key", deadline=0.001)
    pfws.next("e", fallback=[], unit="u")
    listener.settimeout(PATIENT)
    with listener.accept()[0] as connection, connection.makefile() as lines:
        head = list(iter(lambda: lines.readline().strip(), ""))
        pfws.close(0)
    return head


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_a_request_goes_to_the_proxy_with_its_login(monkeypatch, variable):
    host = f"127.0.0.1:{free_port()}"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv(variable, f"ada:p%40ss@127.0.0.1:{listener.getsockname()[1]}")
        line, *headers = first_request_at(listener, f"http://{host}/pfws/")
    assert line == f"GET http://{host}/pfws/experiments/e/next?unit=u HTTP/1.1"
    login = "proxy-authorization: Basic YWRhOnBAc3M="
    assert {f"Host: {host}", "X-API-Key: a-key", login} <= set(headers)


def test_https_goes_through_a_tunnel_that_sees_no_key(monkeypatch):
    host = f"127.0.0.1:{free_port()}"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{listener.getsockname()[1]}")
        head = first_request_at(listener, f"https://{host}")
    assert head[0].startswith(f"CONNECT {host} ")
    assert "a-key" not in "".join(head)


@pytest.mark.parametrize(
    ("variables", "error"),
    [
        ({"HTTP_PROXY": "http://{closed}"}, "unreachable"),
        ({"HTTP_PROXY": "http://{closed}", "NO_PROXY": "other,127.0.0.1"}, None),
        ({"HTTP_PROXY": "http://{closed}", "no_proxy": "*"}, None),
        ({"HTTPS_PROXY": "http://{closed}"}, None),
        ({"ALL_PROXY": "socks5://{closed}"}, None),
    ],
)
def test_which_calls_go_direct(service, monkeypatch, variables, error):
    experiment = plain(service)
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(closed=f"127.0.0.1:{free_port()}"))
    with Client(service.url, service.key, deadline=PATIENT) as pfws:
        assert pfws.next(experiment.id, fallback=[]).error == error
        assert pfws.flush(0)  # a proxy that was never reached leaves nothing to withdraw
