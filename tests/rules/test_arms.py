"""Adding and retiring arms: who is served what afterwards, and when a change is refused."""

import numpy as np
import pytest

from service import limits
from service.errors import Conflict, Refusal
from service.experiments.lifecycle import changing
from tests.harness.experiment import CLICKS, ONE, edges
from tests.rules.test_holdout import REFUNDS, SHOP, WINDOW, trade

UNITS = [f"u{place}" for place in range(40)]
SLOTS = {"structure": {"kind": "slots"}, "reward": CLICKS}
SLOTS["arms"] = [{"name": name, "slot": name[0]} for name in ("x1", "x2", "x3", "y1", "y2")]


def decide(experiment, means):
    for _ in range(50):
        experiment.answer(experiment.batch(40), means.get)
        if experiment.record.decision:
            return experiment.record.decision.action
    raise AssertionError(experiment.view())


def code_of(change, *arms, **fields):
    with pytest.raises(Conflict) as refused:
        change(*arms, **fields)
    return refused.value.code


def test_a_unit_keeps_the_rest_of_its_action_and_counts_once(create):
    experiment = create(**SLOTS)
    before = experiment.enrol(UNITS)
    experiment.retire("x1")
    after = experiment.enrol(UNITS)
    for old, new in zip(before, after, strict=True):
        assert (new.assignment_id, new.action[1]) == (old.assignment_id, old.action[1])
        assert new.action[0] in (("x2", "x3") if old.action[0] == "x1" else old.action[:1])
    experiment.add({"name": "x4", "slot": "x"})
    assert [one.action for one in experiment.enrol(UNITS)] == [a.action for a in after]

    old, new = next(pair for pair in zip(before, after, strict=True) if "x1" in pair[0].action)
    receipt = experiment.report(dict.fromkeys(new.action, 1), new)
    assert (receipt.accepted, receipt.ignored) == (1, 1)
    assert experiment.report({"x1": 1}, old).accepted == 1  # it was shown before its retirement
    assert (experiment.record.rounds, experiment.view().ignored) == (1, {"substitute": 1})


def test_a_unit_whose_route_is_cut_gets_another_whole_route(create):
    path = {"kind": "path", "source": "s", "target": "t"}
    experiment = create(structure=path, arms=edges("sa", "at", "sb", "bt", "st"), feedback="total")
    experiment.enrol(UNITS)
    experiment.retire("at")
    assert {one.action for one in experiment.enrol(UNITS)} == {("sb", "bt"), ("st",)}
    assert (experiment.view().unused_arms, experiment.record.pending) == (["sa"], 40)


def test_repeating_a_change_does_nothing(create):
    experiment = create(structure=ONE, baseline=["a"])
    for _ in range(2):
        experiment.add("d")
        experiment.retire("a", baseline=["b"])
    assert experiment.happened() == ["arms_added", "arms_retired"]
    assert code_of(experiment.add, "a") == "arm_retired"
    assert code_of(experiment.retire, "a", baseline=["c"]) == "arms_unchanged"


def test_a_decision_takes_no_arms_and_gives_one_up_only_after_serve(create):
    experiment = create(structure=ONE)
    assert decide(experiment, {"a": 3.0, "b": 1.0, "c": 0.0}) == ("a",)
    assert code_of(experiment.add, "d") == "experiment_ended"
    assert code_of(experiment.retire, "a") == "arm_in_use"
    experiment.amend(serve=["c"])
    assert code_of(experiment.retire, "c") == "arm_in_use"
    experiment.retire("a")
    with pytest.raises(Refusal, match="retired"):
        experiment.amend(serve=["a"])
    assert code_of(experiment.amend, serve=None) == "arm_retired"
    assert (experiment.next().action, experiment.view().decision.action) == (("c",), ["a"])


def test_a_retired_leader_is_no_fallback(create):
    experiment = create(structure=ONE, delta=1e-12)
    experiment.answer(experiment.batch(12), {"a": 1.0, "b": 0.5, "c": 0.0}.get)
    experiment.stop()
    assert (experiment.next().action, code_of(experiment.add, "d")) == (("a",), "experiment_ended")
    experiment.retire("a")
    assert experiment.next().action == ("b",)


def test_retiring_the_only_close_rival_decides_at_once(create):
    experiment = create(structure=ONE, sampler="uniform")
    experiment.answer(experiment.batch(90), {"a": 3.0, "b": 3.0, "c": 0.0}.get)
    experiment.retire("b")
    assert experiment.happened()[-2:] == ["arms_retired", "decided"]


def test_a_stop_that_was_waiting_does_not_outlast_an_addition(create):
    experiment, means = create(structure=ONE, min_duration_seconds=100), {"a": 3.0, "d": 6.0}
    experiment.answer(experiment.batch(90), lambda arm: means.get(arm, 0.0))
    assert experiment.record.snapshot.assessment.stop
    experiment.wait(90)
    experiment.add("d")
    experiment.wait(20)
    experiment.answer(experiment.batch(200), lambda arm: means.get(arm, 0.0))
    experiment.wait(79)
    assert experiment.record.decision is None  # the new arm must see the minimum duration too
    experiment.wait(2)
    assert experiment.record.decision.action == ("d",)


def test_an_analysis_from_before_a_change_is_dropped(create, monkeypatch):
    monkeypatch.setattr("service.experiments.model.experiment.LIGHT_WORK", 0)
    experiment = create(structure=ONE)
    experiment.answer(experiment.batch(90), {"a": 5.0, "b": 2.0, "c": 0.0}.get)
    outdated = experiment.analysis()
    assert outdated.snapshot.assessment.stop
    experiment.retire("a")
    experiment.apply(outdated)
    assert (experiment.record.decision, experiment.view().leader) == (None, ["b"])
    assert ("a",) not in {one.action for one in experiment.batch(20)}
    experiment.apply(experiment.analysis())
    assert experiment.record.decision.action == ("b",)


def test_of_two_changes_prepared_together_the_second_must_be_prepared_again(create):
    experiment = create()
    first, second = (experiment.proposal(changing.Addition(arms=[name])) for name in "de")
    assert [experiment.run(changing.CHANGE, one) for one in (first, second)] == [True, False]
    assert experiment.experiment.problem.names == tuple("abcd")


def test_changes_past_the_limits_are_refused_before_anything_is_prepared(create, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ADDITIONS", 2)
    monkeypatch.setattr(limits, "MAX_CHANGES", 3)
    experiment = create()
    experiment.add("d")
    experiment.add("e")

    def refusal(request):
        return code_of(changing.still_to_do, experiment.experiment, request)

    assert refusal(changing.Addition(arms=["f"])) == "too_many_changes"
    experiment.retire("a")
    assert refusal(changing.Retirement(arms=["b"])) == "too_many_changes"


def test_a_budget_of_cost_holds_when_a_dearer_arm_joins(create):
    experiment = create(structure=ONE, arms=[{"name": a, "cost": 1} for a in "ab"], max_cost=100)
    experiment.batch(10)
    experiment.add({"name": "dear", "cost": 20})
    costs = {"a": 1, "b": 1, "dear": 20}
    given = [one for _ in range(20) for one in experiment.batch(10) if one.assignment_id]
    assert ("dear",) in {one.action for one in given}
    assert 80 < experiment.view().spent == 10 + sum(costs[one.action[0]] for one in given) <= 100


def test_a_new_baseline_restarts_the_holdout_without_its_open_rounds(create):
    experiment = create(guardrails=[REFUNDS], **SHOP, **WINDOW)
    experiment.add("newer")
    same = dict.fromkeys(("old", "new", "newer"), 0.2)
    trade(experiment, lambda: experiment.record.rounds, same)
    held_out = next(u for u in UNITS if not experiment.visit(_id(experiment, u)).is_in_test)
    experiment.retire("old", baseline=["new"])
    assert experiment.next(held_out).action == ("new",)
    experiment.wait(600)
    assert experiment.view().holdout.during.holdout_rounds == 0
    view = trade(experiment, lambda: experiment.view().holdout.during.holdout_rounds, same)
    assert view.holdout.during.holdout_rounds + view.holdout.during.served_rounds == 200


def _id(experiment, unit):
    return experiment.next(unit).assignment_id


WALKS = {
    "pooled": {},
    "correlated": {"reward": CLICKS | {"correlated": True}},
    "seasonal": {"seasonal": True},
    "windowed": {"seasonal": True, "holdout": 0.3, **WINDOW},
    "factorial": {"feedback": "total", "holdout": 0.3},
    "listed": {"feedback": "total", "interactions": True, **WINDOW},
}


@pytest.mark.parametrize("seed", [0])
@pytest.mark.parametrize("kind", WALKS)
def test_a_random_walk_serves_no_barred_arm_and_keeps_the_recount(create, kind, seed):
    experiment = create(**SLOTS | WALKS[kind], baseline=["x1", "y1"], id="x", seed=seed)
    rng, served, retired = np.random.default_rng(seed), [], set()

    def some(count):
        names = experiment.experiment.problem.names
        return [names[place] for place in rng.permutation(len(names))[:count]]

    def visit():
        excluded = some(rng.integers(3))
        served.append(experiment.next(rng.choice([None, *UNITS]), excluded))
        assert not {*served[-1].action} & {*excluded, *retired}

    def report():
        one = served[-min(rng.geometric(0.3), len(served))]
        rewards = {arm: rng.choice([0.0, 1.0, 1.0, None]) for arm in one.action[rng.integers(2) :]}
        if one.assignment_id:
            is_total = not experiment.experiment.reward.is_per_arm
            experiment.report(rewards[one.action[-1]] if is_total else rewards, one)

    def add():
        slot = rng.choice(["x", "y"])
        experiment.add({"name": f"{slot}{len(served) + 10}", "slot": slot})

    def retire():
        (name,) = some(1)
        live = [one for one in some(99) if one not in {name, *retired}]
        experiment.retire(name, baseline=list({one[0]: one for one in live}.values()))
        retired.add(name)

    moves = [visit] * 20 + [report] * 15 + [add, retire, lambda: experiment.wait(400)]
    visit()
    for _ in range(400):
        try:
            rng.choice(moves)()
        except Refusal:
            experiment.audit()
    assert len(retired) > 2
    assert experiment.view().rounds > 20
