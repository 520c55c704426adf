"""A client that offers HTTP/2 is answered in HTTP/1.1, with its body read."""

import json
import shutil
import subprocess
import time

import pytest

from tests.harness.experiment import definition
from tests.harness.wire import connect, post

JAVA = (  # as java.net.http.HttpClient sends them by default
    "Connection: Upgrade, HTTP2-Settings",
    "HTTP2-Settings: AAEAAEAAAAIAAAAAAAMAAAAAAAQBAAAAAAUAAEAAAAYABgAA",
    "Upgrade: h2c",
    "User-Agent: Java-http-client/17.0.15",
)


def report(experiment, event_id, *headers):
    return post("/feedback", experiment.item({"a": 1.0}, event_id=event_id), *headers)


@pytest.mark.parametrize("cut", [0, 40, -95, -20, None])
def test_javas_requests_on_one_connection(server, create, cut):
    experiment = create()
    with connect(server) as wire:
        for event_id in "12":
            head, body = report(experiment, event_id, *JAVA)
            request, place = head + body, len(head) if cut is None else cut
            wire.send(request[:place])
            time.sleep(0.02)  # so that the parts are read apart
            wire.send(request[place:])
            assert wire.reply()[0] == 200
    assert experiment.observations() == {("1", "a"): 1.0, ("2", "a"): 1.0}


def test_pipelined_offers_run_once_each_and_the_last_may_close(server, create):
    experiment = create()
    draw = "\r\n".join([f"GET {experiment.path}/next HTTP/1.1", "Host: localhost", *JAVA, "", ""])
    closing = report(experiment, "2", "Connection: close, Upgrade", "Upgrade: websocket")
    with connect(server) as wire:
        wire.send(b"".join([*report(experiment, "1", *JAVA), draw.encode(), *closing]))
        assert [wire.reply()[0] for _ in range(3)] == [200] * 3
    assert (experiment.view()["rounds"], experiment.view()["pending"]) == (2, 1)


def test_a_tunnel_is_refused(server):
    with connect(server) as wire:
        wire.send(b"CONNECT /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert wire.reply()[0] == 400


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize(
    "header", ["Accept: */*", "Transfer-Encoding: chunked", "Expect: 100-continue"]
)
def test_curl(server, header):
    arms = [{"name": name, "payload": name * 16_000} for name in "abcdefgh"]
    body = definition(arms=arms)
    command = ["curl", "--http2", "--silent", "--fail", "--noproxy", "*", "--header", header]
    command += ["--header", "Content-Type: application/json", "--data-binary", "@-"]
    reply = subprocess.check_output(
        [*command, f"{server.url}/experiments"], input=json.dumps(body).encode(), timeout=60
    )
    assert json.loads(reply)["id"] == body["id"]
