"""Workers that stop, and clients that leave."""

import asyncio
import os
import signal
import socket
import time
from contextlib import ExitStack, closing

import pytest

from service import limits
from service.compute import ProcessPool
from service.errors import Unavailable
from tests.harness.experiment import definition, ok, refused
from tests.harness.server import Server, eventually
from tests.harness.wire import connect, post

SHORT_PLAN = {"definition": definition(), "means": {"a": 1, "b": 0, "c": 2}}
LONG_PLAN = {
    "definition": definition(arms=list(map(str, range(500))), structure={"kind": "top_m", "m": 50}),
    "means": {str(place): place / 500 for place in range(500)},
}


def is_refused(port):
    try:
        socket.create_connection(("127.0.0.1", port), timeout=30).close()
    except ConnectionError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def is_gone(pid):
    try:
        return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:
        return True


def test_draining_workers_refuse_new_connections(tmp_path):
    with Server(f"sqlite:///{tmp_path}/pfws.db", "--workers", "2") as server:
        head, body = post("/experiments", definition(), "Expect: 100-continue")
        with connect(server) as wire:
            wire.send(head)
            assert wire.reply()[0] == 100
            server.process.terminate()
            eventually(lambda: is_refused(server.port))
            wire.send(body)
            assert wire.reply()[0] == 201
        assert server.process.wait(30) == 0


def test_plans_whose_clients_left_give_up_their_places(tmp_path):
    def answered(status):
        return server.total("pfws_http_requests_total", route="/plans", status=str(status))

    with Server(f"sqlite:///{tmp_path}/pfws.db") as server:
        with ExitStack() as clients:
            for _ in range(limits.MAX_QUEUED_PLANS + 1):
                clients.enter_context(connect(server)).send(b"".join(post("/plans", LONG_PLAN)))
            eventually(lambda: answered(503))
            refused(server.http.post("/plans", json=SHORT_PLAN), 503, "busy")
        eventually(lambda: answered(499) == limits.MAX_QUEUED_PLANS)
        ok(server.http.post("/plans", json=SHORT_PLAN))
        server.stop()
        assert '"level":"error"' not in server.log


def test_a_job_ends_with_its_process_and_harms_no_other():
    async def use(pool):
        first = await pool.run(os.getpid)
        with pytest.raises(ValueError, match="Traceback"):
            await pool.run(int, "x")
        assert await pool.run(os.getpid) == first

        endless = asyncio.create_task(pool.run(time.sleep, 3600))
        waiting = asyncio.create_task(pool.run(os.getpid))
        await asyncio.sleep(0.1)
        endless.cancel()
        second = await waiting
        eventually(lambda: is_gone(first))

        with pytest.raises(Unavailable, match="killed"):
            await pool.run(os.kill, second, signal.SIGKILL)
        return await pool.run(os.getpid)

    with closing(ProcessPool(1, 2)) as pool:
        last = asyncio.run(use(pool))
    eventually(lambda: is_gone(last))
