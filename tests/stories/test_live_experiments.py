"""Two experiments from start to finish: over HTTP, on two replicas and Postgres, with a kill."""

import json

import pytest

from tests.harness.audit import audit
from tests.harness.experiment import CLICKS, ONE, ok
from tests.harness.receiver import Receiver
from tests.harness.server import Server, eventually
from tests.harness.shop import Shop

# Bounded and summed, so that a purchase that counted twice would be refused.
SALES = {"metric": "purchase", "reward": {"model": "bounded", "low": 0, "high": 1}, "delta": 1e-3}
MOST_WAVES = 12


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def servers(postgres, receiver):
    database = postgres.create_database()
    with Server(database, **receiver.settings) as one, Server(database, **receiver.settings) as two:
        yield one, two
        assert '"level":"error"' not in one.log + two.log


def enrolled(served):
    return {unit: one for unit, one in served.items() if one["assignment_id"]}


def delivered(receiver, shop):
    """The activity log's types, once the webhook has had every item."""
    items = ok(shop.servers[1].http.get("/activity"))["items"]
    eventually(lambda: all(item in receiver.accepted for item in items))
    return [item["type"] for item in items]


def test_a_page_test_ramps_up_changes_its_arms_and_has_its_lift_confirmed(servers, receiver):
    # The first titles tie, so there is no decision until a better one comes.
    effects = {"title/old": 0, "title/plain": 0, "title/pulled": 0, "title/new": 0.45}
    effects |= {"image/old": 0, "image/chart": 0.35}
    arms = {name: {"name": name, "slot": name.split("/")[0]} for name in effects}
    newcomer, baseline = arms.pop("title/new"), ["title/old", "image/old"]
    page = {"structure": {"kind": "slots"}, "arms": [*arms.values()], "feedback": "total"}
    shop = Shop(servers, id="page", baseline=baseline, traffic=0.1, holdout=0.2, **page, **SALES)
    one, two = shop.replicas

    def purchases(served):
        return shop.events(served, "purchase", lambda action: 0.1 + sum(map(effects.get, action)))

    def trade_until(is_over):
        for _ in range(MOST_WAVES):
            served = shop.newcomers(600)
            assert not any("title/pulled" in each["action"] for each in served.values())
            shop.send_twice(purchases(served))
            if is_over(view := shop.wait_for_windows()):
                return view
        raise AssertionError(view)

    # A tenth of the visitors are enrolled, and the others see the old page.
    first = shop.newcomers(600)
    early = enrolled(first)
    assert 40 < len(early) < 80
    assert all(first[unit]["action"] == baseline for unit in first.keys() - early.keys())
    sales = purchases(first)
    fates = dict(zip((sale["unit"] for sale in sales), shop.send_twice(sales), strict=True))
    assert {fates[unit] for unit in fates.keys() - early.keys()} == {None}

    # Then all are, and the early ones keep their pages. A replica dies while purchases arrive.
    ok(servers[1].http.patch(two.path, json={"traffic": 1}))
    assert shop.visit([*early][::-1]) == early
    second = shop.newcomers(400)
    assert enrolled(second) == second
    bought = purchases(second)
    shop.send_through_a_kill(bought[5:])
    before = shop.wait_for_windows()
    assert shop.send_twice(bought[:5]) == ["late"] * 5

    # One replica retires a title, and neither serves it again, even to those who had it.
    holders = [unit for unit, each in second.items() if "title/pulled" in each["action"]]
    ok(one.retire("title/pulled"))
    for units in (holders, holders[1:]):
        for unit, each in shop.visit(units).items():
            assert each["action"][0] in ("title/old", "title/plain")
            assert each["action"][1] == second[unit]["action"][1]

    # The other adds one, which wins.
    view = ok(two.add(newcomer))
    assert [arm["count"] for arm in view["arms"]] == [*(a["count"] for a in before["arms"]), 0]
    assert (view["status"], len(holders) > 20) == ("running", True)
    decision = trade_until(lambda view: view["decision"])["decision"]
    assert (decision["action"], decision["guarantee"]) == (["title/new", "image/chart"], "proven")
    assert two.view()["decision"] == decision

    held = trade_until(lambda view: view["holdout"]["lift"])["holdout"]
    assert (held["lift"], held["guarantee"]) == ("confirmed", "proven")
    assert held["after"]["difference"]["lower"] > 0
    types = [one for one in delivered(receiver, shop) if one != "warning"]
    assert types == [
        "created",
        "amended",
        "arms_retired",
        "arms_added",
        "decided",
        "lift_confirmed",
    ]

    rows = shop.exported()
    assert {row["status"] for row in rows.values()} == {"counted"}
    assert {(u, "purchase") for u, row in rows.items() if float(row["reward"])} == shop.confirmed
    audit(servers[0].database, shop.id)


def test_a_winner_that_later_raises_refunds_is_rolled_back_once(servers, receiver):
    guardrail = {"metric": "refund", "reward": CLICKS, "goal": "minimize", "tolerance": 0.2}
    offers = {"structure": ONE, "arms": ["old", "pushy"], "baseline": ["old"], "holdout": 0.3}
    shop = Shop(servers, id="offer", guardrails=[guardrail], **offers, **SALES)

    def doings(served, refund_rate):
        refunds = shop.events(served, "refund", lambda one: refund_rate if "pushy" in one else 0.02)
        return shop.events(served, "purchase", lambda one: 0.9 if "pushy" in one else 0.2) + refunds

    def trade(refund_rate=0.8):
        shop.send_twice(doings(shop.newcomers(600), refund_rate))
        return shop.wait_for_windows()

    shop.send_through_a_kill(doings(shop.newcomers(60), 0.02))
    assert shop.wait_for_windows()["guardrails"][0]["arms"][1]["verdict"] == "unknown"
    view = next(view for _ in range(MOST_WAVES) if (view := trade(0.02))["decision"])
    assert (view["conclusion"]["next_step"], view["serve"]) == ("Ship 'pushy'.", None)
    view = next(view for _ in range(MOST_WAVES) if (view := trade())["serve"])
    assert view["conclusion"]["next_step"].startswith("Do not ship 'pushy'")
    assert (view["serve"], view["guardrails"][0]["verdict"]) == (["old"], "harmed")
    assert "'refund'" in view["serve_reason"]

    servers[1].kill()
    servers[1].start()
    served = [*shop.newcomers(50).values(), *shop.visit([f"u{n}" for n in range(60)]).values()]
    assert {(*one["action"], one["assignment_id"]) for one in served} == {("old", None)}

    # An admin overrules it. The harm goes on, and the service leaves that to the admin.
    ok(servers[1].http.patch(shop.replicas[1].path, json={"serve": None}))
    later = trade()
    assert later["visitors"] > view["visitors"]
    assert (later["serve"], later["guardrails"][0]["verdict"]) == (None, "harmed")
    assert delivered(receiver, shop).count("guardrail_harmed") == 1

    rows = {unit: row for unit, row in shop.exported().items() if row["status"] == "counted"}
    kept = {
        (unit, metric)
        for unit, row in rows.items()
        for metric, column in (("purchase", "rewards"), ("refund", "metrics"))
        if any(json.loads(row[column]).values())
    }
    assert kept == {event for event in shop.confirmed if event[0] in rows}
    audit(servers[0].database, shop.id)
