"""Withdrawals that the program asks for."""

from tests.clients.driven import earning, in_each_language, live_rounds, plain, windowed
from tests.clients.proxy import answer, lose_reply, problem


def withdraw(client, experiment, assignment_id):
    client.call("withdraw", experiment_id=experiment.id, assignment_id=assignment_id)


@in_each_language
def test_it_is_sent_until_it_is_stored(service, proxy, connect):
    experiment, client = windowed(service), connect()
    first, second, kept = (experiment.next()["assignment_id"] for _ in range(3))
    proxy.steps = [answer(503, problem(503, "busy")), lose_reply]
    for assignment_id in (first, None, second):
        withdraw(client, experiment, assignment_id)
    client.end()
    assert (list(live_rounds(experiment)), proxy.count("DELETE"), client.drops) == ([kept], 4, [])


@in_each_language
def test_one_that_is_refused_is_reported_and_no_id_leaves_its_route(service, proxy, connect):
    experiment, client = plain(service), connect()
    counted = experiment.next()
    experiment.report(earning(counted, 1), counted)
    ids = [counted["assignment_id"], "absent", "..", f"../../{experiment.id}", ""]
    for assignment_id in ids:
        withdraw(client, experiment, assignment_id)
    client.flush()
    assert client.reasons == ["assignment_has_reward"] + ["unknown_assignment"] * 4
    assert [drop["item"] for drop in client.drops] == [
        {"experiment_id": experiment.id, "assignment_id": id} for id in ids
    ]
    assert proxy.count("DELETE") == 2
