"""A definition or reward that cannot be used is refused, and the message names the culprit."""

import math
from dataclasses import replace
from itertools import combinations

import pytest

from pfws_engine import InvalidInput, Oracle, assess, start
from tests.engine import cases
from tests.engine.cases import CASES, REWARDS

TOP = cases.top(1, 3)
ONLY_A0_AND_A1 = {"kind": "explicit", "actions": [["a0"], ["a1"]]}
BAD_STRUCTURES = {
    "too many cycles": cases.path(list(combinations(range(12), 2)), 0, 1, directed=False),
    "side by side": cases.path(list(combinations(range(40), 2)), 0, 1, directed=False),
    'unless "directed" is false': cases.path([(1, 0), (1, 0)], 0, 1),
    "target '3' is unreachable": cases.path([(0, 1), (2, 3)], 0, 3),
    "source '9' is not an end": cases.path([(0, 1), (0, 1)], 9, 1),
    "'b' and 'c' closes a cycle of odd length": cases.matching(["ab", "bc", "ca"]),
    "'a' and 'a' closes a cycle": cases.matching(["ab", "aa"]),
    "m is 4, but there are only 3": cases.top(4, 3),
    "m must be less than": cases.top(3, 3),
    "only one action": cases.tree([(0, 1), (1, 2), (2, 2)]),
    "slot 'q', which no arm has": cases.slots("xx", q=1),
    "3 arms of slot 'x', which has 2": cases.slots("xx", x=3),
    "a slot on every arm: 'a0'": replace(TOP, structure={"kind": "slots"}),
    "a target on every arm: 'a0'": replace(TOP, structure={"kind": "matching"}),
    "arms: duplicate 'a'": replace(TOP, arms=["a", "b", "a"]),
    r"actions\[1\] has the same arms as actions\[0\]": cases.explicit([(0, 1), (1, 0)], 2),
    r"actions\[0\]: duplicate 'a0'": cases.explicit([(0, 0), (1,)], 2),
    "unknown arms: 'a7'": cases.explicit([(0,), (7,)], 2),
    "distinct arm indices": replace(TOP, structure=Oracle(lambda weights: [0, 0])),
    "at most 10000 items": cases.top(1, 10_001),
    "the limit is 5,000,000": cases.top(2_500, 5_000),
    "at most 2,000 arms": cases.matching(cases.complete_bipartite(45, 45)),
    "product may be at most 40,000": cases.matching([(n, f"c{n}") for n in range(201)]),
    "actions times arms": cases.explicit([(arm,) for arm in range(1_500)], 1_500),
    "more than 200,000 rewards": cases.slots(["x"] * 500 + cases.names(500)),
}
BAD_FIELDS = {
    "exploration: no action plays 'a2'": {"exploration": ONLY_A0_AND_A1},
    "baseline: .* is not an action": {"baseline": ["a0", "a1"]},
    "baseline: unknown arm 'z'": {"baseline": ["z"]},
    "delta: .* less than 1": {"delta": 1.0},
    "epsilon: .* finite": {"epsilon": math.nan},
    "detla: unknown field": {"detla": 0.1},
    "not pfws_paper": {"seasonal": True, "sampler": "pfws_paper"},
    "at most 500 arms": {"arms": cases.names(501), "sampler": "pfws_paper"},
    "must be above low": {"reward": {"model": "bounded", "low": 1, "high": 1}},
    "no range to clip to": {"reward": {"model": "gaussian", "clip": True}},
    "expected_rates are equal": {"reward": {"model": "bernoulli", "expected_rates": [0.1, 0.1]}},
    "expected_rates.* less than 1": {"reward": {"model": "bernoulli", "expected_rates": [4, 5]}},
    "expected_rates.* at least 2": {"reward": {"model": "bernoulli", "expected_rates": [0.1]}},
    "min_rewards is for rewards with no sigma": {"reward": cases.GAUSSIAN | {"min_rewards": 9}},
    "min_rewards: .* greater than": {"reward": {"model": "gaussian", "min_rewards": -1}},
    "NUL": {"arms": ["a", "b\0"]},
    "have a sigma, but not 'b'": {
        "arms": [{"name": "a", "sigma": 1}, "b"],
        "reward": {"model": "gaussian"},
    },
}


@pytest.mark.parametrize("message", BAD_STRUCTURES)
def test_bad_structure(message):
    with pytest.raises(InvalidInput, match=message):
        BAD_STRUCTURES[message].problem()


@pytest.mark.parametrize("message", BAD_FIELDS)
def test_bad_field(message):
    with pytest.raises(InvalidInput, match=message):
        TOP.problem(**BAD_FIELDS[message])


@pytest.mark.parametrize(
    ("model", "reward"),
    [
        ("known_sigma", math.nan),
        ("known_sigma", math.inf),
        ("unknown_sigma", 1e308),
        ("bernoulli", 0.5),
        ("bounded", 1.5),
    ],
)
def test_bad_reward(model, reward):
    with pytest.raises(InvalidInput, match="arm 'a1'"):
        TOP.problem(reward=REWARDS[model]).admit({"a0": 1, "a1": reward})


def test_clip_moves_a_reward_to_the_nearer_bound():
    problem = TOP.problem(reward=REWARDS["bounded"] | {"clip": True})
    assert problem.admit({"a0": -7, "a1": 7}) == {"a0": -0.25, "a1": 1}


def test_arms_in_no_action_are_reported():
    assert CASES["path"].problem().unused_arms == ("a7",)


@pytest.mark.parametrize(
    ("model", "fields", "guarantee"),
    [
        ("known_sigma", {}, "proven"),
        ("known_sigma", {"seasonal": True}, "asymptotic"),
        ("known_sigma", {"seasonal": True, "threshold": "heuristic"}, "heuristic"),
        ("known_sigma", {"threshold": "heuristic"}, "heuristic"),
        ("unknown_sigma", {}, "asymptotic"),
        ("unknown_sigma", {"seasonal": False}, "asymptotic"),
        ("bernoulli", {}, "proven"),
        ("bounded", {}, "proven"),
    ],
)
def test_the_guarantee_is_labelled(model, fields, guarantee):
    problem = TOP.problem(reward=REWARDS[model], **fields)
    assert assess(problem, start(problem)).guarantee == guarantee


@pytest.mark.parametrize(("epsilon", "ways"), [(0.0, 2), (0.1, 1)])
def test_either_of_two_tied_arms_could_be_named(epsilon, ways):
    problem = cases.top(1, 2).problem(epsilon=epsilon, delta=0.1)
    assert assess(problem, start(problem)).threshold == pytest.approx(math.log(ways / 0.09))
