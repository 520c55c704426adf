"""A variant sells most, earns least and is refunded. Every surface must name the right winner."""

import json
import random
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.harness.audit import audit
from tests.harness.experiment import CLICKS, ONE
from tests.harness.receiver import Receiver
from tests.harness.server import Server, eventually, run_pfws
from tests.harness.shop import WINDOW, Shop
from tests.web.browsing import PHONE, copied, expect_to_fit
from tests.web.conftest import browser, page  # noqa: F401

# The chance of an order, its value, and the chance of a refund.
TRUTH = {
    "control": (0.4, 100, 0.02),
    "plain": (0.4, 100, 0.02),
    "clear": (0.75, 100, 0.02),
    "pushy": (0.95, 5, 0.7),
}
DEFINITION = {
    "id": "offer",
    "structure": ONE,
    "arms": [*TRUTH],
    "reward": CLICKS,
    "metric": "order",
    "window": WINDOW | {"seconds": 5},  # one wave decides, so it can spare time for a busy machine
    "metrics": [
        {"name": "revenue", "event": "order", "reward": {"model": "bounded", "low": 0, "high": 100}}
    ],
    "guardrails": [{"metric": "refund", "reward": CLICKS, "goal": "minimize", "tolerance": 0.2}],
}
WAVE, MOST_WAVES = 800, 12


def doings(served, rng):
    """Each order is sent once, and gives both the conversion and the revenue."""
    for unit, assignment in served.items():
        ordering, value, refunding = TRUTH[assignment["action"][0]]
        if rng.random() < ordering:
            yield {"unit": unit, "metric": "order", "value": value, "event_id": f"order {unit}"}
            if rng.random() < refunding:
                yield {"unit": unit, "metric": "refund", "event_id": f"refund {unit}"}


@pytest.fixture(scope="module")
def story(postgres):
    database, rng = postgres.create_database(), random.Random(0)
    with (
        Receiver() as receiver,
        Server(database, **receiver.settings) as one,
        Server(database, **receiver.settings) as two,
    ):
        shop = Shop((one, two), **DEFINITION)
        for wave in range(MOST_WAVES):
            shop.send(shop.servers[wave % 2], [*doings(shop.newcomers(WAVE), rng)])
            if shop.wait_for_windows()["decision"]:
                break
        yield SimpleNamespace(shop=shop, receiver=receiver, view=shop.view())
        assert '"level":"error"' not in one.log + two.log
    audit(database, shop.id)


def by_arm(result):
    return {arm["name"]: arm for arm in result["arms"]}


def sentences(conclusion):
    return [conclusion["text"], conclusion["next_step"], *conclusion["conditions"]]


def test_the_best_harmless_variant_wins_on_both_replicas(story):
    view, conclusion = story.view, story.view["conclusion"]
    assert (conclusion["kind"], conclusion["next_step"]) == ("better", "Ship 'clear'.")
    assert conclusion["text"].startswith("'clear' is better than 'control'")
    assert "'pushy' surely harms 'refund'" in conclusion["text"]
    assert (view["decision"]["action"], view["decision"]["guarantee"]) == (["clear"], "proven")
    assert story.shop.replicas[1].view()["conclusion"] == conclusion

    (revenue,), (refunds,) = view["metrics"], view["guardrails"]
    assert by_arm(view)["pushy"]["mean"] > by_arm(view)["control"]["mean"]
    assert by_arm(revenue)["pushy"]["lift"]["upper"] < 0
    assert [arm["name"] for arm in refunds["arms"] if arm["dropped"]] == ["pushy"]
    assert (refunds["verdict"], by_arm(refunds)["pushy"]["verdict"]) == ("safe", "harmed")


def test_the_webhook_says_the_same(story):
    accepted, conclusion = story.receiver.accepted, story.view["conclusion"]
    item = eventually(lambda: next((one for one in accepted if one["type"] == "decided"), None))
    assert sentences(item["conclusion"]) == sentences(conclusion)
    assert f"{conclusion['text']} {conclusion['next_step']}" in item["text"]
    assert not any("Ship 'pushy'" in json.dumps(one) for one in accepted)


def test_the_command_line_says_the_same(story):
    url = story.shop.servers[1].url
    printed = run_pfws("status", "offer", "--url", url, NO_PROXY="127.0.0.1").stdout
    for sentence in sentences(story.view["conclusion"]):
        assert sentence in printed
    reward, revenue, refunds = (line for line in printed.splitlines() if line.startswith("pushy"))
    assert reward.endswith("dropped")
    assert float(revenue.split()[3]) < 0
    assert refunds.endswith("harmed, dropped")
    assert "Warning" not in printed


def test_the_console_says_the_same(story, page):  # noqa: F811
    conclusion = story.view["conclusion"]
    page.goto(f"{story.shop.servers[0].url}/#/")
    expect(page.locator(".experiments li")).to_contain_text("Better than the baseline: clear")
    page.get_by_role("link", name="offer").click()
    expect(page.locator(".headline")).to_have_text(conclusion["text"])
    expect(page.locator(".next-step p")).to_have_text(conclusion["next_step"])
    expect(page.locator(".conditions li")).to_have_text(conclusion["conditions"])
    answer = copied(page, "Copy answer")
    assert all(sentence in answer for sentence in sentences(conclusion))

    expect(page.locator(".guardrail-0 tr[data-key=pushy] .badge")).to_have_text(
        ["Harmed", "Dropped"]
    )
    expect(page.locator(".metric-0 tr[data-key=pushy] td").last).to_contain_text("−")
    expect(page.locator(".arms tr[data-key=pushy] .tag")).to_have_text("Dropped")
    expect(page.locator(".notes")).to_contain_text("'pushy' surely harms")
    expect(page.locator(".warnings")).to_have_count(0)
    page.set_viewport_size(PHONE)
    expect_to_fit(page)
