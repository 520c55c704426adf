"""An experiment for each feature that leaves a trace in the database.

Each function takes `begin`, which creates a `Trial`. The gaps are large, to keep the files small.
"""

from itertools import count, pairwise

from service.limits import MAX_SECONDS
from tests.harness.experiment import CLICKS, ONE, edge, edges, ok, refused
from tests.harness.holds import correlated_log
from tests.harness.server import eventually
from tests.saved.trials import Truth

MEANS = {"a": 1.0, "b": 0.0, "c": 1.0}
CLICK_ON_ONE = {"structure": ONE, "reward": CLICKS}
PAGE = {"structure": {"kind": "slots"}, "reward": CLICKS, "feedback": "total"}
FACTORIAL = PAGE | {"interactions": False}
ROUTE = {"kind": "path", "source": "s", "target": "t"}
STARS = {"model": "bounded", "low": 1, "high": 5}
YEAR = {"seconds": MAX_SECONDS, "default_reward": 0}
REFUNDS = {"metric": "refund", "reward": CLICKS, "goal": "minimize", "tolerance": 0.05}


def two_clicks(old=0.3, new=0.6, **fields):
    return Truth({"old": old, "new": new}, ["new"], **fields)


def one_of_three():
    return Truth({"a": 0.3, "b": 0.65, "c": 0.2}, ["b"])


def two_of_four():
    return Truth({"a": 0.75, "b": 0.3, "c": 0.7, "d": 0.2}, ["a", "c"])


def two_by_two():
    means = {"title-old": 0, "title-new": 0.35, "image-old": 0.35, "image-new": 0}
    return Truth(means, ["title-new", "image-old"], intercept=0.15)


def in_slots(names):
    return [{"name": name, "slot": name.split("-")[0]} for name in names]


def send_events(trial, events):
    results = ok(trial.http.post("/events", json={"events": events}))["results"]
    assert all(trial.id in result["counted"] for result in results), results


def statuses(begin):
    def begun(name, truth=None, **fields):
        return begin(name, truth or Truth(MEANS, ["a", "c"], sigma=1.0), **fields).run(6)

    running = begun(
        "running", description="café ☕", arms=["a", "b", {"name": "c", "payload": [1]}]
    )
    running.reply_in_part(running.next(unit="returning"))
    ok(running.report({"b": 0.25}, event_id="outside"))
    ok(running.withdraw(running.next()), 204)
    ok(begun("paused", baseline=["a", "b"]).leave_open().do("pause"))
    begun("decided").run_to_decision()
    begun("spent", max_rounds=6)
    ok(begun("stopped").do("stop"))
    begun("seasonal", seasonal=True).next(unit="returning")
    lengths = Truth({"sa": 1, "at": 1, "st": 0.5}, ["st"], sigma=1.0)
    begun("path", lengths, structure=ROUTE, arms=edges(*lengths.means), goal="minimize")
    begun("windowed", one_of_three(), can_decide=False, window=YEAR, **CLICK_ON_ONE)


def reward_models(begin):
    control = Truth({"control": 0.3, "new": 0.6}, ["new"])
    begin("ab", control, **CLICK_ON_ONE).run_half_way().leave_open()
    begin("ab-pooled", control, seasonal=False, baseline=None, **CLICK_ON_ONE).run(20).leave_open()
    guess = CLICKS | {"expected_rates": [0.3, 0.6]}
    ended = begin("ab-decided", two_clicks(0.2, 0.7), structure=ONE, reward=guess, baseline=["old"])
    late = ended.batch(2)
    ended.run_to_decision().reply(late[:1])

    stars = Truth({"a": 2.6, "b": 4.0, "c": 2.0}, ["b"], sigma=1.0)
    clipped = begin("clipped", stars, structure=ONE, reward=STARS | {"clip": True}, epsilon=0.1)
    clipped.answer(clipped.batch(1), lambda arm: 9)
    clipped.run_half_way().leave_open()

    seconds = Truth({"a": 100.0, "b": 92.0, "c": 104.0}, ["b"], sigma=8.0)
    unknown = {"structure": ONE, "reward": {"model": "gaussian"}, "goal": "minimize"}
    begin("unknown-sigma", seconds, **unknown).run_half_way().leave_open()

    together = {"exploration": {"kind": "top_m", "m": 2}, "reward": CLICKS | {"correlated": True}}
    paired = begin("paired", one_of_three(), structure=ONE, seasonal=False, **together)
    paired.run_half_way().leave_open().reply_in_part(paired.next())


def samplers_and_thresholds(begin):
    means = Truth({"a": 1.0, "b": 0.2, "c": 1.2}, ["a", "c"], sigma=1.0)
    begin("paper", means, sampler="pfws_paper").run(20).leave_open()
    begin("uniform", means, sampler="uniform", delta=0.01).run(20).leave_open()
    begin("heuristic", two_clicks(), threshold="heuristic", **CLICK_ON_ONE).run(10).leave_open()
    wait = {"can_decide": False, "min_duration_seconds": MAX_SECONDS}
    patient = begin("min-duration", two_clicks(0.1, 0.9), **wait, **CLICK_ON_ONE)
    patient.run_until(lambda view: view["evidence"]["progress"] == 1).leave_open()


def structures(begin):
    links = Truth({"ab": 2, "bc": 2, "cd": 2, "da": 1, "ac": 0.5}, ["ab", "bc", "cd"], sigma=1.0)
    tree = {"structure": {"kind": "spanning_tree"}, "arms": edges(*links.means)}
    begin("tree", links, **tree).run(10).leave_open()

    shelf = {"top-a": 0.8, "top-b": 0.7, "top-c": 0.2, "side-a": 0.2, "side-b": 0.7}
    slots = {"structure": {"kind": "slots", "picks": {"top": 2}}, "arms": in_slots(shelf)}
    best = ["top-a", "top-b", "side-b"]
    begin("slots", Truth(shelf, best), reward=CLICKS, **slots).run(20).leave_open()

    # Its 2,048 routes are too many to list, so the state keeps candidates.
    hops = list(enumerate(pairwise(["s", *range(10), "t"])))
    arms = [edge(f"{lane}{n}", *ends) for n, ends in hops for lane in ("fast", "slow")]
    means = {arm["name"]: 1.5 * arm["name"].startswith("slow") for arm in arms}
    times = Truth(means, [f"fast{n}" for n, _ in hops], sigma=1.0)
    begin("searched", times, structure=ROUTE, arms=arms, goal="minimize").run(20).leave_open()


def seasonal(begin):
    clicks = {"reward": CLICKS, "seasonal": True}
    close = Truth({"a": 0.35, "b": 0.6, "c": 0.25}, ["b"])
    one = begin("seasonal-top-1", close, structure=ONE, baseline=["a"], **clicks)
    one.run(100).run_half_way().leave_open()
    two = begin("seasonal-top-2", two_of_four(), **clicks).run(80).run_half_way().leave_open()
    two.reply_in_part(two.next())
    begin("seasonal-pilot", one_of_three(), structure=ONE, **clicks).run(10).leave_open()
    begin("seasonal-decided", two_clicks(0.1, 0.8), structure=ONE, **clicks).run_to_decision()

    hasty = begin(
        "seasonal-expired", one_of_three(), structure=ONE, assignment_ttl_seconds=3, **clicks
    )
    hasty.run(60).next(unit="gone")
    eventually(lambda: not hasty.view()["pending"])
    hasty.run_half_way()

    lengths = Truth({"sa": 1, "at": 1, "sb": 2, "bt": 1.2, "st": 3}, ["sa", "at"], sigma=1.0)
    path = {"structure": ROUTE, "arms": edges(*lengths.means), "goal": "minimize"}
    begin("seasonal-path", lengths, seasonal=True, **path).run(60).run_half_way().leave_open()

    pairs = Truth({"ax": 0.6, "ay": 0.3, "bx": 0.4, "by": 0.6}, ["ax", "by"])
    matching = {"structure": {"kind": "matching"}, "arms": edges(*pairs.means)}
    begin("seasonal-matching", pairs, **matching, **clicks).run(60).leave_open()


def whole_actions(begin):
    small = {"arms": in_slots(two_by_two().means), "baseline": ["title-old", "image-old"]}
    begin("factorial-small", two_by_two(), **small, **FACTORIAL).run_half_way().leave_open()
    begin("factorial-decided", two_by_two(), **small, **FACTORIAL).run_to_decision()

    best = ["title-b", "image-c", "button-a"]
    names = [f"{slot}-{variant}" for slot in ("title", "image") for variant in "abc"]
    means = {name: 0.3 * (name in best) for name in [*names, "button-a", "button-b"]}
    large = begin(
        "factorial-large", Truth(means, best, intercept=0.05), arms=in_slots(means), **PAGE
    )
    large.run_half_way().leave_open()
    unshown = {"experiment_id": large.id, "assignment_id": large.next()["assignment_id"]}
    large.report_all([unshown | {"reward": None}])

    listed = begin("interactions", two_by_two(), **small, **PAGE)
    outside = {"event_id": "outside", "action": ["title-new", "image-new"], "reward": 1}
    listed.report_all([{"experiment_id": listed.id, **outside}])
    listed.run_half_way().leave_open()


def changes_of_arms(begin):
    for name, is_seasonal in (("changed", False), ("seasonal-changed", True)):
        rates = Truth({"a": 0.4, "b": 0.3, "c": 0.35, "d": 0.8}, ["d"])
        fields = {"arms": ["a", "b", "c"], "baseline": ["b"], "seasonal": is_seasonal}
        trial = begin(name, rates, **fields, **CLICK_ON_ONE).run(50)
        ok(trial.add({"name": "d", "payload": {"url": "/d"}}))
        trial.run_half_way()
        for unit in map("visitor-{}".format, count()):
            if (first := trial.next(unit=unit))["action"] == ["b"]:
                break
            trial.reply([first])
        ok(trial.retire("b", baseline=["a"]))
        substitute = trial.next(unit=unit)
        assert ok(trial.report({substitute["action"][0]: 1}, substitute))["ignored"] == 1
        trial.leave_open()

    means = Truth({"a": 1.0, "b": 0.5, "c": 1.0, "d": 1.5}, ["a", "d"], sigma=1.0)
    actions = {"kind": "explicit", "actions": [["a", "b"], ["c"]]}
    explicit = begin("explicit-changed", means, arms=["a", "b", "c"], structure=actions).run(10)
    ok(explicit.add("d", actions=[["a", "d"]]))
    explicit.run(10).leave_open()

    page = two_by_two()
    arms = in_slots(page.means)
    page.means["title-long"] = 0.05
    factorial = begin("factorial-changed", page, arms=arms, **FACTORIAL).run(60)
    ok(factorial.add(*in_slots(["title-long"])))
    ok(factorial.run(30).retire("title-old"))
    factorial.run(30).leave_open()


def exclusions(begin):
    for name, is_seasonal in (("excluded", False), ("seasonal-excluded", True)):
        trial = begin(name, two_of_four(), reward=CLICKS, seasonal=is_seasonal)
        trial.run(60 if is_seasonal else 20).reply(trial.batch_without("a", 8)[:5])

        first = trial.next(unit="returning")
        again = trial.next(unit="returning", exclude=first["action"][0])
        assert ok(trial.report(dict.fromkeys(again["action"], 1), again))["ignored"] == 1

        unshown = trial.next()
        ok(trial.report(dict.fromkeys(unshown["action"]), unshown))
        ok(trial.withdraw(trial.next(unit="bot")), 204)
        trial.reply(shown := trial.batch(1))
        refused(trial.withdraw(shown[0]), 409, "assignment_has_reward")
        trial.run(10).leave_open()

    for name, is_seasonal in (("unshown", False), ("seasonal-unshown", True)):
        trial = begin(name, two_of_four(), reward=CLICKS, seasonal=is_seasonal)
        half_shown = trial.run(40 if is_seasonal else 10).next()
        ok(trial.report(dict(zip(half_shown["action"], (1, None), strict=True)), half_shown))
        trial.run(10).leave_open()


def controls(begin):
    priced = [{"name": "old", "cost": 1.5}, {"name": "new", "cost": 6}]
    costs = begin("costs", two_clicks(), arms=priced, max_cost=5_000, **CLICK_ON_ONE)
    costs.run(30).leave_open().amend(max_cost=50_000, description="A raised budget")
    poor = begin("costs-spent", two_clicks(), arms=priced, max_cost=30, **CLICK_ON_ONE)
    poor.run_until(lambda view: view["ended_by"] == "budget")

    ramp = begin("traffic", two_clicks(), baseline=["old"], traffic=0.4, **CLICK_ON_ONE)
    ramp.reply(ramp.batch(units=[f"visitor-{n}" for n in range(30)]))
    ok(ramp.report({"old": 1}, unit="stranger"))
    ramp.amend(traffic=0.7)
    ramp.batch(units=[f"later-{n}" for n in range(5)])

    begin("served", two_clicks(), **CLICK_ON_ONE).run(20).leave_open().amend(serve=["old"])

    voided = begin("voided", two_clicks(), can_decide=False, window=YEAR, **CLICK_ON_ONE).run(4)
    ok(voided.do("pause", void_open_windows=True))
    eventually(lambda: voided.view()["void"] == 4)
    ok(voided.do("resume"))
    voided.leave_open()


def holdouts(begin):
    held = {"baseline": ["old"], "holdout": 0.3, **CLICK_ON_ONE}
    harmless = {"refund": {"old": 0.1, "new": 0.1}}
    during = begin("holdout-during", two_clicks(metrics=harmless), guardrails=[REFUNDS], **held)
    during.run_half_way().leave_open().batch(6)

    after = begin("holdout-after", two_clicks(0.1, 0.9), **held)
    after.batch(3)
    after.run_until(lambda view: view["holdout"]["lift"] == "confirmed")
    after.batch(units=[f"after-{n}" for n in range(6)])
    ok(begin("holdout-ended", two_clicks(0.1, 0.9), **held).run_to_decision().run(10).do("stop"))

    restarted = begin("holdout-restarted", one_of_three(), **held | {"baseline": ["c"]}).run(20)
    restarted.batch(3)
    ok(restarted.retire("c", baseline=["a"]))
    restarted.run(20).leave_open()

    harmful = Truth({"old": 0.3, "new": 0.5}, ["new"], metrics={"refund": {"old": 0, "new": 1}})
    harmed = begin("guardrail-harmed", harmful, guardrails=[REFUNDS], delta=0.01, **held)
    harmed.leave_open().run_until(lambda view: view["guardrails"][0]["verdict"] == "harmed")

    wide = [REFUNDS | {"tolerance": 0.3}]
    soured = begin("rolled-back", two_clicks(metrics=harmless), guardrails=wide, **held)
    soured.run_to_decision().truth.metrics = harmful.metrics
    soured.run_until(lambda view: view["serve"])


def conclusions(begin):
    usual = {"baseline": ["old"], **CLICK_ON_ONE}
    begin("kept", two_clicks(0.5, 0.4), epsilon=0.2, **usual).run_to_decision()
    begin("no-worse", two_clicks(0.5, 0.6), epsilon=0.2, ties="change", **usual).run_to_decision()
    later = begin("tolerance-later", two_clicks(), **usual).run(40)
    later.amend(relative_epsilon=0.1)
    later.run(10).leave_open()

    metrics = [
        {"name": "signup", "reward": CLICKS},
        {"name": "renewal", "reward": CLICKS, "window_seconds": MAX_SECONDS},
    ]
    rates = {name: {"old": 0.2, "new": 0.5} for name in ("signup", "renewal")}
    begin("metrics", two_clicks(metrics=rates), metrics=metrics, **usual).run(40).leave_open()

    harmless = two_clicks(0.1, 0.9, metrics={"refund": {"old": 0.1, "new": 0.1}})
    guarded = {"guardrails": [REFUNDS | {"tolerance": 0.15}], **usual}
    confirming = begin("confirming", harmless, **guarded)
    confirming.run_until(lambda view: view["conclusion"]["kind"] == "confirming").leave_open()

    refunds = {"refund": {"old": 0, "new": 0, "pushy": 1}}
    pushy = Truth({"old": 0.3, "new": 0.55, "pushy": 0.7}, ["new"], metrics=refunds)
    dropped = begin("dropped", pushy, **guarded)
    dropped.run_until(lambda view: view["guardrails"][0]["arms"][2]["dropped"]).leave_open()


def events(begin):
    window = {"seconds": 3, "default_reward": 0, "max_interrupted": 1}
    counted = begin("events", two_clicks(), metric="signup", window=window, **CLICK_ON_ONE)
    visitors = counted.batch(units=(units := [f"visitor-{n}" for n in range(40)]))
    send_events(
        counted,
        [
            {"unit": unit, "metric": "signup"}
            for unit, one in zip(units, visitors, strict=True)
            if any(counted.truth.feedback(one["action"], counted.rng)["rewards"].values())
        ],
    )
    eventually(lambda: not counted.view()["pending"])
    ok(counted.report({visitors[0]["action"][0]: 1}, visitors[0]))

    latency = {"metric": "latency", "reward": STARS, "goal": "minimize", "default": None}
    guarded = {"baseline": ["old"], "holdout": 0.3, "guardrails": [REFUNDS, latency]}
    held = _orders(begin, "events-held", MAX_SECONDS, can_decide=False, **guarded)
    send_events(
        held,
        [
            {"unit": "buyer-0", "metric": "refund", "event_id": "refund-0"},
            {"unit": "buyer-1", "metric": "latency", "value": 2.5, "event_id": "load-1"},
        ],
    )


def closing_windows(begin, seconds):
    """Windows with held events, which whoever opens the database next has to close and count."""
    return _orders(begin, "events-due", seconds, seed=None)  # with one, every request folds


def _orders(begin, name, seconds, **fields):
    """The unit `buyer-n` has n % 3 orders of 20 each, in a window that no outage voids."""
    trial = begin(
        name,
        Truth({"old": 10.0, "new": 30.0}, ["new"], sigma=10.0),
        structure=ONE,
        reward={"model": "bounded", "low": 0, "high": 50, "clip": True},
        metric=name,
        window={"seconds": seconds, "default_reward": 0, "aggregate": "sum", "max_interrupted": 1},
        **fields,
    )
    trial.batch(units=[f"buyer-{n}" for n in range(9)])
    send_events(
        trial,
        [
            {"unit": f"buyer-{n}", "metric": name, "value": 20, "event_id": f"order-{n}-{order}"}
            for n in range(9)
            for order in range(n % 3)
        ],
    )
    return trial


def imports(begin):
    rows = [("old", int(n % 4 == 0)) for n in range(8)] + [("new", n % 2) for n in range(8)]
    with_ids = (f"{n:04},{arm},{y},2025-01-{n + 1:02}T09:00Z" for n, (arm, y) in enumerate(rows))
    files = {
        "imported-ids": ({}, "event_id,arm,reward,at", *with_ids),
        "imported-rows": ({}, "arm,reward", *(f"{arm},{y}" for arm, y in rows)),
        "imported-totals": ({"trials_column": "n"}, "arm,reward,n", "old,12,40", "new,22,40"),
    }
    for name, (query, *lines) in files.items():
        trial, text = begin(name, two_clicks(), **CLICK_ON_ONE).run(4), "\n".join(lines)
        ok(trial.upload(text, **query))
        trial.imports.append({"text": text, "query": query})
        trial.run(4).leave_open()


def holds(begin):
    """Each has a log in which a round's rewards rise and fall together."""
    truth = Truth({"a": 1.0, "b": 2.0, "c": 3.0}, ["b", "c"], sigma=1.0)

    def held(name, **fields):
        trial = begin(name, truth, **fields)
        ok(trial.upload(correlated_log()))
        assert trial.view()["held_by"] == ["correlation"]
        return trial

    held("held").leave_open()
    ok(held("hold-accepted").accept("correlation"))
    held("hold-ended", sampler="pfws_paper").run_until(lambda view: view["ended_by"] == "hold")
    held("moved").run_until(lambda view: view["method"] == "randomised").leave_open()


def visitors(begin):
    """Regulars click more. One experiment loses bots from its folded epochs, and a customer."""
    described = {"attributes": {"kind": "category", "past": "number"}, "baseline": ["old"]}
    trial = begin("described", two_clicks(0.3, 0.42), **described, **CLICK_ON_ONE)
    for first in range(0, 400, 10):
        units = [
            {"unit": f"described-{n}", "attributes": {"kind": "ab"[n % 2], "past": n % 2}}
            for n in range(first, first + 10)
        ]
        clicks = iter([0, 1] * 5)
        trial.answer(trial.batch(units=units), lambda _, clicks=clicks: next(clicks))
    trial.take_out("remove", "described-50", "described-51", "described-390", "never-seen")
    trial.take_out("erase", "described-60")
    trial.leave_open()


FEATURES = (
    statuses,
    reward_models,
    samplers_and_thresholds,
    structures,
    seasonal,
    whole_actions,
    changes_of_arms,
    exclusions,
    controls,
    holdouts,
    conclusions,
    events,
    imports,
    holds,
    visitors,
)
