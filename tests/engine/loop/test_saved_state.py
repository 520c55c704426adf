"""A saved state knows its arms, and a malformed one is refused."""

import json
import pickle
from functools import cache

import numpy as np
import pytest

from pfws_engine import (
    Feedback,
    InvalidInput,
    Problem,
    State,
    abandon,
    add_arms,
    assess,
    assign,
    diagnose,
    difference,
    estimates,
    observe,
    release,
    retire_arms,
    standings,
    start,
)
from pfws_engine.core.saving import packed
from pfws_engine.loop.dealing import with_draws
from pfws_engine.loop.stepping import step
from pfws_engine.reports.estimates import estimated_value
from tests.engine import cases
from tests.engine.cases import CASES, CLICKS
from tests.engine.damage import changed, damaged, use
from tests.engine.data import answers, clicked


def top_two(arms="abc", **fields):
    structure, reward = {"kind": "top_m", "m": 2}, {"model": "gaussian", "sigma": 1}
    return Problem({"arms": list(arms), "structure": structure, "reward": reward, **fields})


def rng():
    return np.random.default_rng(1)


def fresh(problem):
    return assess(problem, start(problem))


USES = {
    "assign": lambda problem, state: assign(problem, state, rng()),
    "assign nothing": lambda problem, state: assign(problem, state, rng(), 0),
    "with_draws": lambda problem, state: with_draws(problem, state, {}),
    "observe": lambda problem, state: observe(problem, state, [Feedback({"a": 1})]),
    "release": lambda problem, state: release(problem, state, ["a"]),
    "abandon": lambda problem, state: abandon(problem, state, []),
    "apply": lambda problem, state: step(problem, start(problem), rng()).applied_to(problem, state),
    "assess": assess,
    "step": lambda problem, state: step(problem, state, rng()),
    "estimates": estimates,
    "estimated_value": lambda problem, state: estimated_value(problem, state, ["a"]),
    "difference": lambda problem, state: difference(problem, state, "ab", "ab"),
    "standings": lambda problem, state: standings(problem, state, fresh(problem)),
    "diagnose": lambda problem, state: diagnose(problem, state, fresh(problem)),
    "add_arms": lambda problem, state: add_arms(problem, state, ["n"]),
    "retire_arms": lambda problem, state: retire_arms(problem, state, ["a"]),
}


@pytest.mark.parametrize("name", USES)
def test_a_state_of_other_arms_is_refused(name):
    state = start(top_two())
    USES[name](top_two("abc"), state)
    for arms, cause in {
        "cba": "another order, with 'a' where the problem has 'c'",
        "abz": "the problem lacks its arm 'c'",
        "abcd": "it lacks the problem's arm 'd'",
    }.items():
        with pytest.raises(InvalidInput, match=f"{cause}; use the definition that it was started"):
            USES[name](top_two(arms), state)


@pytest.mark.parametrize(
    ("saved_for", "other"),
    [
        (cases.slots("xxyy"), cases.slots("xyxy")),
        (cases.slots("xxyy"), cases.top(2, 4)),
        (cases.top(1, 4), cases.top(2, 4)),
        (cases.top(1, 4), cases.explicit([(0, 1), (2, 3)], 4)),
        (cases.explicit([(0, 1), (2, 3)], 4), cases.tree([(0, 1), (1, 2), (0, 1), (1, 2)])),
    ],
)
def test_the_randomised_rules_sums_are_refused_by_another_structure(saved_for, other):
    problem = saved_for.problem(reward=CLICKS)
    state = clicked(problem, start(problem), dict.fromkeys(problem.names, 0.5), rng(), 100)
    with pytest.raises(InvalidInput, match="does not belong to this problem"):
        assess(other.problem(reward=CLICKS), state)


def test_a_state_that_would_deal_an_unlisted_action_is_refused():
    saved_for, other = (cases.explicit(a, 3).problem() for a in ([(0, 1), (2,)], [(0,), (1, 2)]))
    with pytest.raises(InvalidInput, match="not one of the listed actions"):
        assign(other, start(saved_for), rng())


def test_numpy_rewards_leave_a_state_that_json_accepts():
    problem = top_two()
    state = observe(problem, start(problem), [Feedback(dict.fromkeys("ab", np.float32(2)))])
    assert json.loads(json.dumps(state.to_dict()))["copies"]["identical"] == 1


MIDWAY = {
    "pilot": (cases.top(1, 3), {}, 10),
    "swaps": (cases.top(2, 4), {}, 90),
    "page": (cases.slots("xxyy"), {"feedback": "total", "interactions": False}, 90),
    "path": (CASES["path"], {}, 90),
    "paired": (cases.top(2, 3), {"seasonal": False, "reward": CLICKS | {"correlated": True}}, 90),
}


@cache
def midway(name):
    """A problem, its saved state with rounds of every kind, and the open rounds' feedback."""
    (case, fields, rounds), draws = MIDWAY[name], rng()
    problem = case.problem(**{"reward": CLICKS} | fields)
    means = dict.fromkeys(problem.names, 0.3)
    state = clicked(problem, start(problem), means, draws, rounds)
    state = clicked(problem, state, means, draws, 2, exclude=["a1"])
    assignments, state = assign(problem, state, draws, 6)
    state = abandon(problem, state, assignments[:1])
    feedback = answers(problem, assignments[1:], means, draws)
    return problem, observe(problem, state, feedback[:2]).to_dict(), feedback[2:]


@pytest.mark.parametrize("name", MIDWAY)
def test_a_problem_and_its_state_can_go_to_another_process_apart(name):
    problem, saved, _ = midway(name)
    state = State.from_dict(saved)
    assessment = assess(problem, state)
    assert assess(*(pickle.loads(pickle.dumps(each)) for each in (problem, state))) == assessment
    assert state.to_dict() == saved


def doubles(*values):
    return packed(np.array(values, dtype=float))


EPOCH = ("randomised", "ledger", "epochs", 0)
MALFORMED = {
    "no format number": ("paired", ["format"], "3"),
    "rounds: Field required": ("paired", ["counts", "rounds"], ...),
    "assigned: .* greater than or equal to 0": ("paired", ["counts", "assigned"], -1),
    "names an arm twice": ("paired", ["arms", 1], "a0"),
    "figures for 2 arms, and not for 3": ("paired", ["counts", "lost"], doubles(0, 0)),
    "mean: .* not finite": ("paired", ["counts", "rewards", "mean"], doubles(0, np.nan, 0)),
    "squares: .* negative": ("paired", ["counts", "rewards", "squares"], doubles(0, -1, 0)),
    "not doubles in Base64": ("paired", ["counts", "pending"], [0, 0, 0]),
    "neither rule": ("paired", ["pooled"], None),
    "role: ": ("paired", ["pooled", "role"], "other"),
    "an arm beyond the 3": ("paired", ["pooled", "deck", "actions", 0, 0], 3),
    "beyond the 3 that exist": ("paired", ["candidates"], [[7]]),
    "holds an arm twice": ("paired", ["pooled", "deck", "actions", 0], [1, 1]),
    "differ in length": ("paired", ["pooled", "deck", "left"], []),
    "more left than it has copies": ("paired", ["pooled", "deck", "left", 0], 500),
    "it has no cards": ("paired", ["pooled", "deck", "copies", 0], 0),
    "more than 1,000,000 cards": ("paired", ["pooled", "deck", "copies", 0], 10**12),
    "do not sum to a number of picks": ("swaps", ["randomised", "lottery", "tickets", 0], 5),
    "has no arms, or no tickets": ("path", ["randomised", "lottery", "tickets", 0], 0),
    "out of order": ("swaps", [*EPOCH, "start"], 10**6),
    "once its pilot has ended": ("swaps", [*EPOCH, "guess"], None),
    "differ in the assignments made": ("swaps", ["counts", "assigned"], 10**6),
    "weights that sum to 1": ("swaps", ["randomised", "aim", "weights"], doubles(*[1] * 49)),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_state_is_refused_with_its_cause(cause):
    name, path, value = MALFORMED[cause]
    with pytest.raises(InvalidInput, match=f"malformed .*{cause}.*State.to_dict"):
        State.from_dict(changed(midway(name)[1], path, value))


@pytest.mark.parametrize(
    "data", [None, [], "{}", {}, {"format": 0}, *({"format": n} for n in (True, 1, 2, 3))]
)
def test_what_is_no_state_at_all_is_refused(data):
    with pytest.raises(InvalidInput, match="malformed"):
        State.from_dict(data)


@pytest.mark.parametrize("name", MIDWAY)
def test_damage_anywhere_is_refused_or_leaves_a_usable_state(name):
    problem, saved, feedback = midway(name)
    assert use(problem, saved, feedback) == "used"
    outcomes = {where: use(problem, data, feedback) for where, data in damaged(saved)}
    assert {where: it for where, it in outcomes.items() if it not in ("used", "refused")} == {}
