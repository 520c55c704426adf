"""Each item of the activity log reaches the webhook at least once."""

from contextlib import closing

import pytest
from sqlalchemy import update

from service.storage import tables
from service.storage.database import Database
from tests.harness.experiment import Experiment, ok
from tests.harness.receiver import SECRET, Receiver
from tests.harness.server import Server, eventually, run_pfws


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def test_two_replicas_deliver_each_item_once_when_nothing_fails(database, receiver):
    with Server(database, **receiver.settings) as one, Server(database, **receiver.settings) as two:
        experiment = Experiment.create(one.http)
        for verb in ("pause", "resume") * 5:
            ok(Experiment(two.http, experiment.id).do(verb))
        ok(one.http.delete(experiment.path), 204)
        eventually(lambda: len(receiver.accepted) == 12)
        items = ok(one.http.get("/activity"))["items"]
    assert sorted(receiver.seen, key=lambda item: item["id"]) == items


def test_a_failing_receiver_is_tried_again_after_a_restart(database, receiver):
    receiver.status = 500
    with Server(database, **receiver.settings) as server:
        Experiment.create(server.http)
        eventually(lambda: "answered 500" in server.log)
        assert "pfws_webhook_backlog 1.0" in server.http.get("/metrics").text
        server.kill()
        receiver.status = 200
        server.start()
        eventually(lambda: receiver.types() == ["created"])
        assert "t0ken" not in server.log
    assert len({item["id"] for item in receiver.seen}) == 1


def test_a_hanging_receiver_holds_up_no_request_and_a_kill_loses_no_item(database, receiver):
    receiver.may_answer.clear()
    with Server(database, **receiver.settings) as server:
        experiment = Experiment.create(server.http)
        eventually(lambda: receiver.seen)
        assert experiment.play({"a": 2, "b": 0, "c": 2})["status"] == "decided"
        server.kill()
        receiver.may_answer.set()
        with closing(Database(database)) as opened, opened.writing() as connection:
            due = tables.activity.c.deliver_at  # as if the dead process's claim had run out
            connection.execute(update(tables.activity).values(deliver_at=due - 15))
        server.start()
        eventually(lambda: {"created", "decided"} <= set(receiver.types()))
        eventually(lambda: [item["type"] for item in receiver.seen].count("created") > 1)


@pytest.mark.parametrize(
    ("url", "secret", "cause"),
    [
        ("http://127.0.0.1:1/", "", "PFWS_WEBHOOK_SECRET"),
        ("http://127.0.0.1:1/", "whsec_c2hvcnQ=", "PFWS_WEBHOOK_SECRET"),
        ("t0ken", SECRET, "PFWS_WEBHOOK_URL"),
    ],
)
def test_a_webhook_needs_an_address_and_a_secret(tmp_path, url, secret, cause):
    variables = {"PFWS_WEBHOOK_URL": url, "PFWS_WEBHOOK_SECRET": secret}
    done = run_pfws("serve", "--database", f"sqlite:///{tmp_path}/pfws.db", **variables)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "t0ken" not in done.stderr
