"""States of earlier formats open with their counts, and finish on the right action.

The files in saved/ were written by the releases of those formats, which also gave the figures.
"""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from pfws_engine import (
    Assignment,
    Feedback,
    InvalidInput,
    Problem,
    State,
    assess,
    diagnose,
    difference,
    estimates,
    observe,
)
from pfws_engine.simulation.world import World
from tests.engine.damage import damaged, use
from tests.engine.data import finished, reloaded

SAVED = Path(__file__).parent.parent / "saved"
FORMAT_2 = json.loads((SAVED / "format_2.json").read_text())


def format_1(name):
    return json.loads((SAVED / f"format_1_{name}.json").read_text())


def top_two(arms="abc", **fields):
    structure, reward = {"kind": "top_m", "m": 2}, {"model": "gaussian", "sigma": 1}
    return Problem({"arms": list(arms), "structure": structure, "reward": reward, **fields})


def opened(name):
    saved = FORMAT_2[name]
    return Problem(saved["definition"], saved["changes"]), State.from_dict(saved["state"])


def test_a_pooled_state_of_format_1_keeps_its_evidence():
    data = format_1("plain")
    state = State.from_dict(data)
    assert data == format_1("plain")
    assessment = assess(top_two(), state)
    assert (assessment.leader, assessment.rounds, state.assigned) == (("a", "b"), 15, 20)
    assert assessment.statistic == pytest.approx(8.993991669729544, rel=1e-12)
    assert (state.counts.pending.tolist(), state.counts.lost.tolist()) == ([2, 3, 3], [0, 1, 1])


def test_a_seasonal_one_keeps_its_counts_and_starts_its_evidence_again():
    problem, state = top_two(seasonal=True), State.from_dict(format_1("seasonal"))
    assert [arm.count for arm in estimates(problem, state)] == [15, 8, 7]
    assessment = assess(problem, state)
    assert (assessment.method, assessment.stop, assessment.statistic) == ("randomised", False, None)
    world = World(problem, {"a": 3.5, "b": 2, "c": 3})  # the saved rewards say otherwise
    assert finished(world, state, np.random.default_rng(0))[0].leader == ("a", "c")


def test_format_1_has_no_names_and_so_only_its_size_can_be_checked():
    state = reloaded(observe(top_two(), State.from_dict(format_1("plain")), [Feedback({"a": 1})]))
    assert (state.arms, assess(top_two("xyz"), state).leader) == ((), ("x", "y"))
    with pytest.raises(InvalidInput, match="does not belong to this problem"):
        assess(top_two("abcd"), state)


@pytest.mark.parametrize("name", FORMAT_2)
def test_a_state_of_format_2_opens_with_its_figures(name):
    saved, (problem, state) = FORMAT_2[name], opened(name)
    assessment, before = assess(problem, state), saved["assessment"]
    found = estimates(problem, state)
    assert [arm.count for arm in found] == [arm["count"] for arm in saved["estimates"]]
    assert (assessment.rounds, reloaded(state).to_dict()) == (before["rounds"], state.to_dict())
    assert state.counts.pending.tolist() == saved["state"]["pending"]
    is_pooled = saved["state"]["tally"]["kind"] in ("plain", "paired")
    assert assessment.method == ("pooled" if is_pooled else "randomised")
    if is_pooled:
        assert [arm.mean for arm in found] == [arm["mean"] for arm in saved["estimates"]]
        assert set(assessment.leader) == set(before["leader"])


@pytest.mark.parametrize("name", ["pooled_bernoulli", "pooled_known_sigma", "pooled_tree"])
def test_pooled_evidence_is_as_it_was_and_only_its_part_of_delta_is_less(name):
    assessment, before = assess(*opened(name)), FORMAT_2[name]["assessment"]
    assert assessment.statistic == pytest.approx(before["statistic"])
    assert assessment.threshold == pytest.approx(before["threshold"] - math.log(0.9))


@pytest.mark.parametrize(
    "name", ["scored_top_1", "scored_top_2", "scored_tree", "scored_path", "factorial_large"]
)
def test_scored_rounds_keep_their_estimates_and_much_of_their_evidence(name):
    (problem, state), before = opened(name), FORMAT_2[name]
    assessment = assess(problem, state)
    means = [arm.mean for arm in estimates(problem, state)]
    assert means == pytest.approx([arm["mean"] for arm in before["estimates"]], abs=0.02)
    assert set(assessment.leader) == set(before["assessment"]["leader"])
    assert assessment.statistic > 0


def feedback_for(problem, saved):
    """For the rounds that were open, each with the reward nearest to its mean."""
    truth, number = saved["truth"], saved["state"]["issued"]

    def reward(mean):
        return round(mean) if problem.question.reward.model == "bernoulli" else mean

    for one in saved["open"]:
        weights = one["weights"] and tuple(one["weights"])
        assignment = Assignment(tuple(one["action"]), weights, one["number"])
        if one["restricted"]:  # those had no numbers
            assignment, number = Assignment(assignment.action, None, number, 0), number + 1
        means = {arm: truth["means"][arm] for arm in one["action"] if arm not in one["observed"]}
        if problem.question.feedback == "total":
            total = sum(means.values()) + (truth["intercept"] or 0)
            yield Feedback(assignment=assignment, reward=reward(total))
        else:
            rewards = {arm: reward(mean) for arm, mean in means.items()}
            yield Feedback(rewards, assignment, continued=bool(one["observed"]))


@pytest.mark.parametrize("name", FORMAT_2)
def test_a_state_of_format_2_takes_its_open_rounds_and_finishes_on_the_best_action(name):
    saved, (problem, state) = FORMAT_2[name], opened(name)
    problem, truth = problem.as_started(state), saved["truth"]
    state = observe(problem, state, list(feedback_for(problem, saved)))
    world = World(problem, truth["means"], truth["sigma"], truth["intercept"] or 0)
    assessment, state = finished(world, state, np.random.default_rng(0))
    assert set(assessment.leader) == set(truth["best"])
    margin = difference(problem, reloaded(state), assessment.leader, assessment.challenger)
    real = sum(truth["means"][arm] for arm in assessment.leader)
    assert margin.lower <= real - sum(truth["means"][arm] for arm in assessment.challenger)
    assert {one.code for one in diagnose(problem, state, assessment)} <= {"one_way_links"}


@pytest.mark.parametrize("name", ["plain", "seasonal", "paired_changed", "factorial_small"])
def test_damage_to_an_old_state_is_refused_or_leaves_a_usable_one(name):
    if name in FORMAT_2:
        problem, data = opened(name)[0], FORMAT_2[name]["state"]
    else:
        problem, data = top_two(seasonal=name == "seasonal"), format_1(name)
    outcomes = {where: use(problem, spoilt) for where, spoilt in damaged(data)}
    assert {where: it for where, it in outcomes.items() if it not in ("used", "refused")} == {}
