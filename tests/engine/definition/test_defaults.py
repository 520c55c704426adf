"""What a definition means by the fields that it leaves out."""

import numpy as np
import pytest

from pfws_engine import Problem, add_arms, assess, retire_arms, standings, start
from pfws_engine.simulation.world import NoiselessWorld
from tests.engine import cases
from tests.engine.cases import CLICKS
from tests.engine.data import by_name, decided, simulated

PAGE = {"reward": CLICKS, "feedback": "total"}


def test_two_names_are_a_whole_definition():
    problem = Problem({"arms": ["new", "control"]})
    assessment, _ = decided(problem, {"control": 0.2, "new": 0.6})
    assert (assessment.leader, assessment.method) == (("new",), "randomised")
    assert (assessment.guarantee, problem.baseline) == ("proven", ("control",))


def test_arms_with_slots_are_one_from_each():
    problem = Problem({"arms": cases.slots("xyxy").arms})
    assert assess(problem, start(problem)).leader == ("a0", "a1")


@pytest.mark.parametrize(
    ("fields", "baseline"),
    [
        ({"baseline": None}, None),
        ({"baseline": ["b"]}, ("b",)),
        ({"structure": {"kind": "top_m", "m": 2}}, None),
        ({"arms": ["Control", "b"]}, None),
        ({"feedback": "total"}, ("control",)),
    ],
    ids=str,
)
def test_control_is_the_baseline_only_of_one_pick_that_names_none(fields, baseline):
    assert Problem({"arms": ["b", "control", "c"], **fields}).baseline == baseline


def test_a_control_stays_the_baseline_while_it_is_in_play_and_a_later_one_never_is():
    first, other = Problem({"arms": ["control", "b"]}), Problem({"arms": ["a", "b"]})
    grown, state = add_arms(first, start(first), ["c"])
    assert grown.baseline == ("control",)
    assert retire_arms(grown, state, ["control"])[0].baseline is None
    assert retire_arms(grown, state, ["control"], baseline=["b"])[0].baseline == ("b",)
    assert add_arms(other, start(other), ["control"])[0].baseline is None


@pytest.mark.parametrize(
    ("slots", "is_factorial"),
    [("xxyy", False), ("xy" * 4, False), ("wxyz" * 2, False), ("x" * 17, True), ("xxxyyyzz", True)],
)
def test_up_to_sixteen_pages_are_listed(slots, is_factorial):
    assert cases.slots(slots).problem(**PAGE).is_factorial == is_factorial


def test_no_change_of_arms_alters_whether_pages_are_listed():
    small, large = cases.slots("xy" * 4).problem(**PAGE), cases.slots("xxxyyyzz").problem(**PAGE)
    assert not add_arms(small, start(small), [{"name": "n", "slot": "x"}])[0].is_factorial
    assert retire_arms(large, start(large), ["a0", "a3"])[0].is_factorial


@pytest.mark.parametrize("seasonal", [False, True])
@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_a_listed_slot_stands_against_its_best_other_page_whatever_else_that_shows(goal, seasonal):
    problem = cases.slots("xxyy").problem(goal=goal, seasonal=seasonal, **PAGE)
    world = NoiselessWorld(problem, by_name(problem, [0.25] * 4))
    # The pages are a0 + a2, a0 + a3, a1 + a2 and a1 + a3.
    world.means = 0.5 + problem.direction * np.array([0.2, -0.2, -0.1, 0.199])
    state = simulated(world, start(problem), np.random.default_rng(0), 5_000)
    for slot, other in zip(standings(problem, state, assess(problem, state)), "13", strict=True):
        assert (slot.runner_up, slot.settled) == (f"a{other}", False)
        assert slot.lead == pytest.approx(problem.direction * 0.001)
        assert slot.lower < 0 < slot.upper


def test_a_listed_slot_is_settled_once_every_page_with_another_variant_is_beaten():
    problem = cases.slots("xxxyy").problem(**PAGE)
    world = NoiselessWorld(problem, by_name(problem, [0.1, 0.5, 0.3, 0.001, 0]))
    state = simulated(world, start(problem), np.random.default_rng(0), 8_000)
    clear, close = standings(problem, state, assess(problem, state))
    assert (clear.slot, clear.leader, clear.runner_up, clear.settled) == ("x", ("a1",), "a2", True)
    assert (close.slot, close.leader, close.runner_up, close.settled) == ("y", ("a3",), "a4", False)
    assert (clear.lead, close.lead) == pytest.approx((0.2, 0.001))
