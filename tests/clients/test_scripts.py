"""What the Python clients add for scripts: creating, assigning in batches, and concluding."""

import asyncio
from dataclasses import asdict

import pytest

from pfws_client import AsyncClient, Client, Failure
from tests.clients.driven import FALLBACK, PATIENT, live_rounds, plain, stored_attributes, windowed
from tests.clients.proxy import answer, lose_reply, problem, relay
from tests.harness.experiment import Experiment, new_id
from tests.harness.server import eventually, free_port


@pytest.fixture
def pfws(service, proxy):
    with Client(proxy.url, service.key, deadline=PATIENT) as client:
        yield client


def test_a_script_runs_an_experiment_to_its_conclusion(service, pfws):
    id = pfws.create({"id": new_id(), "arms": ["control", "new"], "seed": 1})
    first = pfws.conclusion(id)
    assert (first.kind, first.status, first.action) == ("running", "running", None)

    def play():
        for shown in pfws.next_batch(id, [None] * 50, fallback=FALLBACK):
            (arm,) = shown.action
            pfws.feedback(id, shown.assignment_id, rewards={arm: arm == "new"})
        assert pfws.flush(PATIENT)
        return pfws.conclusion(id).status != "running"

    eventually(play)
    last, words = asdict(pfws.conclusion(id)), Experiment(service.http, id).view()["conclusion"]
    assert (last.pop("status"), last.pop("action"), last["kind"]) == ("decided", ("new",), "better")
    assert (last | {"conditions": list(last["conditions"])}).items() <= words.items()
    assert pfws.dropped == {}


def test_the_async_client_does_the_same(service):
    id, unit = new_id(), new_id()
    definition = {"id": id, "arms": ["control", "new"], "attributes": {"device": "category"}}

    async def main():
        async with AsyncClient(service.url, service.key) as pfws:
            assert await pfws.create(definition) == id
            assert await pfws.next_batch(id, [], fallback=FALLBACK) == []
            units = {unit: {"device": "phone"}, 17: None}
            batch = await pfws.next_batch(id, units, fallback=FALLBACK, exclude=["control"])
            assert [shown.action for shown in batch] == [("new",)] * 2
            assert (await pfws.conclusion(id)).kind == "running"

    asyncio.run(main())
    assert stored_attributes(service, unit) == {"device": "phone"}


def test_creating_can_be_repeated_and_a_failure_raises_with_its_code(pfws):
    definition = {"id": new_id(), "arms": ["a", "b"]}
    assert pfws.create(definition) == pfws.create(definition) == definition["id"]
    with pytest.raises(Failure, match=r"^experiment_exists: "):
        pfws.create(definition | {"arms": ["a", "c"]})
    with pytest.raises(Failure, match=r"^unknown_experiment: "):
        pfws.conclusion("absent")
    with Client(f"http://127.0.0.1:{free_port()}") as away, pytest.raises(Failure) as raised:
        away.create(definition)
    assert raised.value.code == "unreachable"


def test_a_batch_is_one_request_in_the_order_of_its_units(service, proxy, pfws):
    experiment = plain(service, attributes={"past_spend": "number"})
    units = {f"{experiment.id}-{place}": {"past_spend": place} for place in range(1000)}
    batch = pfws.next_batch(experiment.id, units, fallback=FALLBACK)
    assert len(proxy.requests) == 1
    again = experiment.batch(units=list(units))
    assert [shown.assignment_id for shown in batch] == [one["assignment_id"] for one in again]
    assert stored_attributes(service, f"{experiment.id}-999") == {"past_spend": 999}
    with pytest.raises(ValueError, match="at most 1,000"):
        pfws.next_batch(experiment.id, range(1001), fallback=FALLBACK)
    with pytest.raises(TypeError, match="units is a list"):
        pfws.next_batch(experiment.id, "visitor-17", fallback=FALLBACK)


def test_a_batch_that_is_too_large_goes_in_halves(service, proxy, pfws):
    experiment, too_large = plain(service), answer(413, problem(413, "batch_too_large"))
    proxy.steps = [too_large, relay, too_large]
    batch = pfws.next_batch(experiment.id, range(8), fallback=FALLBACK)
    assert [len(request.json["units"]) for request in proxy.requests] == [8, 4, 4, 2, 2]
    again = experiment.batch(units=list(range(8)))
    assert [shown.assignment_id for shown in batch] == [one["assignment_id"] for one in again]


def test_a_batch_whose_reply_is_lost_falls_back_and_is_withdrawn(service, proxy, pfws):
    experiment, proxy.steps = windowed(service), [lose_reply, lose_reply]
    batch = pfws.next_batch(experiment.id, ["u", None, "u"], fallback=FALLBACK)
    assert [(list(shown.action), shown.error) for shown in batch] == [(FALLBACK, "unreachable")] * 3
    assert pfws.flush(PATIENT)
    assert (experiment.view()["pending"], live_rounds(experiment), pfws.dropped) == (0, {}, {})
