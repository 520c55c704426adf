import sqlite3
from collections import Counter
from contextlib import closing
from itertools import product

from service import limits
from tests.harness.experiment import Experiment, at_once, ok, refused
from tests.harness.server import Server


def test_an_assignment_carries_payloads_and_is_not_cached(create, http):
    payload = {"url": "/v", "weights": [1e22, -0.0, 0.1 + 0.2], "none": None}
    experiment = create(arms=["a", "b", {"name": "c", "payload": payload}])
    assert http.get(f"{experiment.path}/next").headers["cache-control"] == "no-store"
    for one in experiment.batch(10):
        assert one["payloads"] == ({"c": payload} if "c" in one["action"] else {})
        assert one["expires_at"].endswith("Z")
    assert experiment.view()["pending"] == 11


def test_calls_without_feedback_cover_every_arm(create):
    arms = [f"arm{place}" for place in range(60)]
    experiment = create(arms=arms)
    shown = Counter(
        arm
        for calls in at_once(8, lambda _: [experiment.next() for _ in range(125)])
        for one in calls
        for arm in one["action"]
    )
    assert min(shown[arm] for arm in arms) >= 2000 / 60 / 2


def test_position_favours_no_arm(create):
    actions = [one["action"] for one in create(seed=0).batch(1000)]
    for arm in "abc":
        places = [action.index(arm) for action in actions if arm in action]
        assert 0.42 < sum(places) / len(places) < 0.58


def test_simultaneous_first_calls_for_a_unit_give_one_assignment(create):
    experiment = create()
    served = at_once(20, lambda _: experiment.next(unit="visitor ü/1"))
    assert all(one == served[0] for one in served)
    assert experiment.view()["pending"] == 1
    ok(experiment.report(dict.fromkeys(served[0]["action"], 1.0), served[0]))
    assert experiment.next(unit="visitor ü/1") == served[0]


def test_a_batch_of_units_keeps_their_order_and_their_assignments(create):
    experiment = create()
    known = experiment.next(unit="u2")
    first, second, again = experiment.batch(units=["u1", "u2", "u1"])
    assert (second, again) == (known, first)
    assert experiment.view()["pending"] == 2


def test_a_seed_makes_the_draws_reproducible(create):
    def actions(seed):
        experiment = create(id="seeded", seed=seed)
        drawn = [one["action"] for one in experiment.batch(30)]
        ok(experiment.http.delete(experiment.path), 204)
        return drawn

    assert actions(0) == actions(0) != actions(1)


def test_withdrawing_frees_the_unit_and_the_budget(create):
    experiment = create(max_rounds=1)
    unseen = experiment.next(unit="u")
    for _ in range(2):
        ok(experiment.withdraw(unseen), 204)
    refused(experiment.report({unseen["action"][0]: 1.0}, unseen), 409, "assignment_withdrawn")
    shown = experiment.next(unit="u")
    assert shown["assignment_id"] not in (None, unseen["assignment_id"])
    ok(experiment.report({shown["action"][0]: 1.0}, shown))
    refused(experiment.withdraw(shown), 409, "assignment_has_reward")
    refused(experiment.withdraw({"assignment_id": "nothing"}), 404, "unknown_assignment")


def page(http, *experiments, **body):
    ids = [getattr(experiment, "id", experiment) for experiment in experiments]
    return ok(http.post("/assignments", json={"experiments": ids, **body}))["assignments"]


def test_a_page_gets_what_each_call_would_and_one_experiment_fails_alone(create, http):
    running, paused, known = create(), create(), create()
    ok(paused.do("pause"))
    earlier = known.next(unit="u")
    replies = page(http, running, "absent", paused, known, running, "no/id", unit="u")
    first, absent, idle, kept, again, malformed = replies
    assert first == again == running.next(unit="u")
    assert (absent["code"], malformed["code"]) == ("unknown_experiment", "unknown_experiment")
    assert (idle["status"], idle["assignment_id"], kept) == ("paused", None, earlier)
    assert running.view()["pending"] == 1


def test_a_page_without_a_unit_gets_new_assignments(create, http):
    experiment = create()
    assert len({page(http, experiment)[0]["assignment_id"] for _ in range(3)}) == 3


def test_a_page_has_a_limit(http):
    ids = [f"e{number}" for number in range(limits.MAX_PAGE_EXPERIMENTS + 1)]
    assert "50" in refused(http.post("/assignments", json={"experiments": ids}), 422)


def test_a_page_takes_one_commit_and_a_returning_visitor_writes_nothing(tmp_path):
    with Server(f"sqlite:///{tmp_path}/pfws.db") as server:
        experiments = [Experiment.create(server.http) for _ in range(10)]
        commits = server.total("pfws_requests_per_commit_count")
        first = page(server.http, *experiments, unit="u")
        assert server.total("pfws_requests_per_commit_count") == commits + 1
        with closing(sqlite3.connect(tmp_path / "pfws.db")) as stored:
            for table, change in product(("pfws_visits", "pfws_journal"), ("INSERT", "UPDATE")):
                stored.execute(
                    f"CREATE TRIGGER no_{change}_{table} BEFORE {change} ON {table}"
                    " BEGIN SELECT raise(ABORT, 'a write'); END"
                )
        assert page(server.http, *experiments, unit="u") == first
        assert experiments[0].next(unit="u") == first[0]
