"""What the webhook does after each kind of reply. The tests poll, and move its clock."""

import asyncio
import time
from contextlib import closing
from email.utils import formatdate

import pytest
from sqlalchemy import delete, insert, select, update

from service.api.activity import webhook_body
from service.experiments.model.activity import SERVICE, Activity
from service.runtime import webhook
from service.storage import activity, tables
from service.storage.database import Database
from service.storage.migrate import migrate
from tests.harness.receiver import KEY, Receiver

DUE = tables.activity.c.deliver_at


class Queue:
    """A real database, webhook and receiver. An item is known by its experiment's id."""

    def __init__(self, database, receiver, runner):
        self.database, self.receiver, self.runner, self.now = database, receiver, runner, 0
        self.webhooks = []
        self.restart()

    def restart(self):
        url = self.receiver.settings["PFWS_WEBHOOK_URL"]
        self.webhooks.append(webhook.Webhook(self.database, url, KEY, webhook_body))

    def add(self, *ids):
        created = Activity("created", SERVICE, "was created", {})
        with self.database.writing() as connection:
            for id in ids:
                table, rows = activity.to_write(id, 1, time.time(), [created])
                connection.execute(insert(table), rows)

    def wait(self, seconds):
        self.now += seconds
        with self.database.writing() as connection:
            connection.execute(update(tables.activity).values(deliver_at=DUE - seconds))

    def poll(self):
        """The items that one poll posts."""
        self.receiver.seen.clear()
        self.runner.run(self.webhooks[-1].deliver_due())
        return [item["experiment_id"] for item in self.receiver.seen]

    def undelivered(self):
        with self.database.reading() as connection:
            query = select(tables.activity.c.experiment_id).where(DUE.is_not(None))
            return sorted(connection.scalars(query))


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    with closing(Database(f"sqlite:///{tmp_path_factory.mktemp('webhook')}/pfws.db")) as database:
        migrate(database)
        yield database


@pytest.fixture
def queue(migrated, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with migrated.writing() as connection:
        connection.execute(delete(tables.activity))
    with Receiver() as receiver, asyncio.Runner() as runner:
        queue = Queue(migrated, receiver, runner)
        monkeypatch.setattr(webhook, "monotonic", lambda: queue.now)
        yield queue
        for sender in queue.webhooks:
            runner.run(sender.close())


@pytest.mark.parametrize("status", [400, 413, 500])
def test_refused_items_hold_up_no_later_one_and_are_kept(queue, status):
    queue.receiver.statuses = {"bad1": status, "bad2": status}
    queue.add("bad1", "bad2", "good1")
    assert queue.poll()[:3] == ["bad1", "bad2", "good1"]
    queue.wait(600)
    queue.add("good2")
    assert queue.poll()[:3] == ["good2", "bad1", "bad2"]
    assert queue.undelivered() == ["bad1", "bad2"]


@pytest.mark.parametrize("status", [429, 502, 503, 504])
def test_a_receiver_that_is_overloaded_gets_one_item_a_poll(queue, status):
    queue.receiver.status = status
    queue.add("first", "second")
    assert (queue.poll(), queue.poll()) == (["first"], ["second"])


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (lambda: "1800", 1800),
        (lambda: formatdate(time.time() + 1800, usegmt=True), 1800),
        (lambda: "9" * 5000, 3600),
    ],
    ids=["seconds", "date", "too long"],
)
def test_nothing_is_posted_before_retry_after(queue, header, seconds):
    queue.receiver.status, queue.receiver.headers = 429, {"Retry-After": header()}
    queue.add("first", "second")
    assert queue.poll() == ["first"]
    queue.receiver.status = 204
    queue.wait(seconds - 300)
    assert queue.poll() == []
    queue.wait(300)
    assert (queue.poll(), queue.undelivered()) == (["second", "first"], [])


def test_a_refused_items_retry_after_holds_back_that_item_alone_on_every_worker(queue):
    queue.receiver.statuses, queue.receiver.headers = {"bad": 409}, {"Retry-After": "1800"}
    queue.add("bad", "good")
    assert queue.poll() == ["bad", "good"]
    queue.restart()
    queue.wait(1500)
    assert queue.poll() == []
    queue.wait(300)
    assert queue.poll() == ["bad"]


@pytest.mark.parametrize("header", ["soon", "-5", "nan", "Mon, 01 Jan 2001 00:00:00 GMT"])
def test_a_retry_after_that_is_unreadable_or_past_is_no_pause(queue, header):
    queue.receiver.status, queue.receiver.headers = 503, {"Retry-After": header}
    queue.add("first", "second")
    assert (queue.poll(), queue.poll()) == (["first"], ["second"])


def test_a_receiver_that_is_gone_gets_nothing_until_a_restart_and_no_item_is_lost(queue, caplog):
    queue.receiver.status = 410
    queue.add("first", "second")
    assert queue.poll() == ["first"]
    assert "PFWS_WEBHOOK_URL" in caplog.text
    queue.receiver.status = 204
    queue.wait(10**6)
    assert queue.poll() == []
    queue.restart()
    assert (queue.poll(), queue.undelivered()) == (["second", "first"], [])
