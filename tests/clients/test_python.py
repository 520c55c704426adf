"""What only Python has: threads, forks, cancelled tasks and its own kinds of value."""

import asyncio
import math
import subprocess
import sys
import threading
import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import Enum

import numpy as np
import pytest

from pfws_client import AsyncClient, Client
from tests.clients.driven import PATIENT, earning, live_rounds, plain, stored_attributes, windowed
from tests.clients.proxy import hold_reply
from tests.harness.experiment import at_once, new_id
from tests.harness.server import environment

FORKING = """
import multiprocessing, os, sys
from pfws_client import Client

url, key, experiment = sys.argv[1:]
pfws = Client(url, key, deadline=60)

def visit():
    shown = pfws.next(experiment, fallback=[])
    pfws.feedback(experiment, shown.assignment_id, rewards={shown.action[0]: 1})

visit()  # it forks with a live connection, a running thread and a queued report
if not (child := os.fork()):
    sys.exit(visit())
worker = multiprocessing.get_context("fork").Process(target=visit)
worker.start()
visit()
worker.join()
sys.exit(worker.exitcode or os.waitpid(child, 0)[1])
"""

# A worker that is not forked imports the program again, and so makes a client of its own.
IMPORTING = """
import multiprocessing, sys
from pfws_client import Client

url, key, experiment, method = sys.argv[1:]
pfws = Client(url, key, deadline=60)

def visit():
    shown = pfws.next(experiment, fallback=[])
    pfws.feedback(experiment, shown.assignment_id, rewards={shown.action[0]: 1})

if __name__ == "__main__":
    context = multiprocessing.get_context(method)
    context.set_forkserver_preload([])
    worker = context.Process(target=visit)
    worker.start()
    worker.join()
    sys.exit(worker.exitcode)
"""


@pytest.mark.parametrize("method", ["forkserver", "spawn"])
def test_a_worker_that_imports_the_program_sends_its_reports(service, tmp_path, method):
    experiment, program = plain(service), tmp_path / "program.py"
    program.write_text(IMPORTING)
    command = [sys.executable, program, service.url, service.key, experiment.id, method]
    subprocess.run(command, env=environment(), check=True, timeout=PATIENT)
    assert [[*rewards.values()] for rewards in live_rounds(experiment).values()] == [[1]]


def test_forked_workers_send_their_own_reports_before_they_end(service, proxy):
    experiment = plain(service)
    command = [sys.executable, "-c", FORKING, proxy.url, service.key, experiment.id]
    subprocess.run(command, env=environment(), check=True, timeout=PATIENT)
    assert [[*rewards.values()] for rewards in live_rounds(experiment).values()] == [[1]] * 4
    assert sum(len(one.json["items"]) for one in proxy.requests if one.body) == 4


def test_threads_share_a_client(service):
    experiment = plain(service)

    def visit(_):
        for _ in range(5):
            shown = pfws.next(experiment.id, fallback=[])
            pfws.feedback(experiment.id, shown.assignment_id, rewards={shown.action[0]: 1})

    with Client(service.url, service.key, deadline=PATIENT) as pfws:
        at_once(16, visit)
    assert (experiment.view()["rounds"], pfws.dropped) == (80, {})


def test_a_system_with_no_thread_to_spare_raises_nothing_and_loses_no_report(service, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    experiment = plain(service)
    shown = experiment.next()
    with Client(service.url, service.key, deadline=0.001) as pfws, monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        assert pfws.next(experiment.id, fallback=["a"]).error == "backlog"
        pfws.feedback(experiment.id, shown["assignment_id"], rewards=earning(shown, 1))
    assert live_rounds(experiment) == {shown["assignment_id"]: earning(shown, 1)}


def test_a_cancelled_page_withdraws_its_assignment_and_never_blocks_the_loop(service, proxy):
    experiment, proxy.steps = windowed(service), [hold_reply]

    async def main():
        async with AsyncClient(proxy.url, service.key, deadline=PATIENT) as pfws:
            page = asyncio.create_task(pfws.next(experiment.id, fallback=[], unit="u"))
            while not proxy.held:
                await asyncio.sleep(0.01)
            page.cancel()
            with pytest.raises(asyncio.CancelledError):
                await page
            proxy.released.set()

    asyncio.run(main())
    assert (proxy.count("DELETE"), live_rounds(experiment)) == (1, {})


def test_decimals_numpys_numbers_and_times_are_taken(service):
    experiment, earlier = windowed(service), datetime.now(UTC) - timedelta(hours=1)
    experiment.next(unit="u")
    with Client(service.url, service.key) as pfws:
        for value, at in ((Decimal("1.5"), None), (np.float32(2), datetime.now()), (9, earlier)):
            pfws.event("u", experiment.metric, value, at=at)
    assert [[*rewards.values()] for rewards in live_rounds(experiment).values()] == [[3.5]]


def test_attributes_may_be_decimals_numpys_values_and_enums(service, caplog):
    cases = {
        "decimal": (Decimal("1.5"), "1.5"),
        "integer": (np.int64(7), "7"),
        "truth": (np.True_, "true"),
        "huge": (2**53 + 1, "9007199254740993"),
        "enum": (Enum("Device", {"PHONE": "phone"}, type=str).PHONE, "phone"),
        "array": (np.arange(2), None),
        "nan": (Decimal("NaN"), None),
    }
    experiment, unit = plain(service, attributes=dict.fromkeys(cases, "category")), new_id()
    attributes = {name: given for name, (given, _) in cases.items()}
    with Client(service.url, service.key, deadline=PATIENT) as pfws:
        pfws.next(experiment.id, fallback=[], unit=unit, attributes=attributes)
    expected = {name: stored for name, (_, stored) in cases.items() if stored}
    assert stored_attributes(service, unit) == expected
    assert "left out an attribute (invalid_attribute): 'array' needs" in caplog.text


def test_a_unit_that_gets_an_action_can_send_events(service):
    experiment = windowed(service, arms=["a", "b"])
    with Client(service.url, service.key, deadline=PATIENT) as pfws:
        for unit in (uuid.uuid4(), np.int64(17), Decimal(18), 19):
            pfws.next(experiment.id, fallback=[], unit=unit, exclude=iter(["a"]))
            pfws.event(unit, experiment.metric, 2, event_id=uuid.uuid4())
        pfws.event(None, experiment.metric)
        assert pfws.flush(math.inf)
    assert list(live_rounds(experiment).values()) == [{"b": 2}] * 4
    assert pfws.dropped == {"invalid_request": 1}


def test_losses_are_logged_sparingly_and_a_failing_callback_stops_nothing(service, caplog):
    experiment = plain(service)
    with Client(service.url, service.key, deadline=PATIENT, on_drop=lambda _: 1 / 0) as pfws:
        for unit in ("\ud800", ""):
            assert pfws.next(experiment.id, fallback=[], unit=unit).error == "invalid_request"
        for _ in range(2):
            pfws.feedback(experiment.id, "none", rewards={"a": 1})
            assert pfws.flush(PATIENT)
    assert pfws.dropped == {"unknown_assignment": 2}
    assert [one.message.partition(":")[0] for one in caplog.records if not one.exc_info] == [
        "pfws gave a fallback (invalid_request)",
        "pfws dropped an item (unknown_assignment)",
    ]


def test_a_mistake_in_the_program_raises_at_once(service):
    for mistake in ({"url": f"127.0.0.1:{service.port}"}, {"api_key": "a\nb"}, {"deadline": 0}):
        with pytest.raises(ValueError, match=next(iter(mistake))):
            Client(**{"url": service.url} | mistake)
    with Client(service.url) as pfws, pytest.raises(TypeError, match="lists of arms"):
        pfws.next("any", fallback="control")
