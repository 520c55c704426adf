"""deploy/nginx.conf, before a real replica and a broken one."""

import json
import select
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from tests.harness.experiment import ONE, Experiment
from tests.harness.manual import ROOT
from tests.harness.nginx import running_nginx
from tests.harness.server import eventually, free_port

PATIENT = 60


class Proxy:
    """`broken` is the first replica's port. The kernel takes its connections, as if it froze."""

    def __init__(self, replica, folder, stack):
        self.port, self.log, self._stack = free_port(), folder / "nginx.log", stack
        self.broken = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        site = (ROOT / "deploy/nginx.conf").read_text()
        # Fixed addresses stand in for Docker's DNS. Debian's nginx is too old for `resolve`.
        (line,) = (line for line in site.splitlines() if "server pfws:8000 resolve" in line)
        servers = [
            line.replace("pfws:8000 resolve", f"127.0.0.1:{port}")
            for port in (self.broken.getsockname()[1], replica.port)
        ]
        site = site.replace(line, "\n".join(servers))
        site = site.replace("listen 8000", f"listen 127.0.0.1:{self.port}")
        stack.enter_context(running_nginx(site, self.port, folder))

    def send(self, method, path, body=None):
        caller = HTTPConnection("127.0.0.1", self.port, timeout=PATIENT)
        caller.request(
            method, path, body and json.dumps(body), {"Content-Type": "application/json"}
        )
        return self._stack.enter_context(closing(caller))

    def taken_by_broken(self, caller):
        """The broken replica's end of the request, or None once the caller has a reply."""
        ready, _, _ = select.select([self.broken, caller.sock], [], [], PATIENT)
        return self._stack.enter_context(self.broken.accept()[0]) if self.broken in ready else None


@pytest.fixture
def proxy(replica, tmp_path):
    with ExitStack() as stack:
        yield Proxy(replica, tmp_path, stack)


@pytest.fixture
def experiment(replica):
    return Experiment.create(replica.http, structure=ONE)


@pytest.mark.parametrize("route", ["next", "page", "batch", "flag"])
def test_a_frozen_replica_costs_one_call_though_its_caller_gives_up(proxy, experiment, route):
    request = {
        "next": ("GET", f"{experiment.path}/next"),
        "page": ("POST", "/assignments", {"experiments": [experiment.id]}),
        "batch": ("POST", f"{experiment.path}/assignments", {"count": 1}),
        "flag": (
            "POST",
            f"/ofrep/v1/evaluate/flags/{experiment.id}",
            {"context": {"targetingKey": "u"}},
        ),
    }[route]
    statuses = []
    for _ in range(8):
        caller = proxy.send(*request)
        statuses.append(None if proxy.taken_by_broken(caller) else caller.getresponse().status)
        caller.close()
    assert statuses == [None] + [200] * 7


def test_a_draw_that_reached_a_replica_is_not_repeated(proxy, experiment):
    caller = proxy.send("GET", f"{experiment.path}/next")
    with proxy.taken_by_broken(caller) as taken:
        assert taken.recv(1000).startswith(b"GET")
    assert (caller.getresponse().status, experiment.view()["pending"]) == (502, 0)


def test_a_replica_that_is_gone_costs_no_call(proxy, experiment):
    proxy.broken.close()
    for _ in range(4):
        assert proxy.send("GET", f"{experiment.path}/next").getresponse().status == 200
    assert experiment.view()["pending"] == 4


def test_a_failure_is_logged_without_its_query(proxy, experiment):
    caller = proxy.send("GET", f"{experiment.path}/next?unit=ada@example.com")
    with proxy.taken_by_broken(caller) as taken:
        taken.recv(1000)
    eventually(lambda: f"{experiment.path}/next" in proxy.log.read_text())
    assert "example.com" not in proxy.log.read_text()
    assert f"502 GET {experiment.path}/next" in proxy.log.read_text()


def test_it_passes_the_longest_query_that_pfws_takes(proxy, replica):
    excluded = [f"{place:03}" + "é" * 90 + "e" * 100 for place in range(100)]
    experiment = Experiment.create(replica.http, structure=ONE, arms=[*excluded, "left"])
    path = f"{experiment.path}/next?{urlencode({'exclude': excluded}, doseq=True)}"
    assert 65_000 < len(path) <= 65_535
    proxy.broken.close()
    reply = proxy.send("GET", path).getresponse()
    assert (reply.status, json.load(reply)["action"]) == (200, ["left"])
