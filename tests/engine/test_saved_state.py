"""A saved state knows its arms, older formats still load, and a malformed one is refused.

The files in saved/ were written by pfws 0.1.0, which also gave the figures expected of them.
"""

import copy
import json
import pickle
from contextlib import suppress
from functools import reduce
from operator import getitem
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
    assign,
    diagnose,
    estimates,
    observe,
    release,
    start,
)
from pfws_engine.reports.estimates import estimated_value
from pfws_engine.loop import deal, step
from tests.engine import cases
from tests.engine.data import answers


def top_two(arms="abc", **fields):
    structure, reward = {"kind": "top_m", "m": 2}, {"model": "gaussian", "sigma": 1}
    return Problem({"arms": list(arms), "structure": structure, "reward": reward, **fields})


def format_1(name="plain"):
    return json.loads((Path(__file__).parent / "saved" / f"format_1_{name}.json").read_text())


def format_2(name="plain"):
    return State.from_dict(format_1(name)).to_dict() | {"arms": ["a", "b", "c"]}


def rng():
    return np.random.default_rng(1)


CHANGES = {
    "assign": lambda problem, state: assign(problem, state, rng())[1],
    "assign nothing": lambda problem, state: assign(problem, state, rng(), 0)[1],
    "deal": lambda problem, state: deal(problem, state, rng(), 1)[1],
    "observe": lambda problem, state: observe(problem, state, [Feedback({"a": 1})]),
    "release": lambda problem, state: release(problem, state, ["a"]),
    "apply a step": lambda problem, state: step(problem, start(problem), rng()).applied_to(state),
}
USES = CHANGES | {
    "assess": assess,
    "step": lambda problem, state: step(problem, state, rng()),
    "estimates": estimates,
    "estimated_value": lambda problem, state: estimated_value(problem, state, ["a"]),
    "diagnose": lambda problem, state: diagnose(problem, state, assess(problem, start(problem))),
}


@pytest.mark.parametrize("use", USES)
def test_a_state_of_other_arms_is_refused(use):
    state = State.from_dict(format_2())
    USES[use](top_two("abc"), state)
    for arms, cause in {
        "cba": "another order, with 'a' where the problem has 'c'",
        "abz": "the problem lacks its arm 'c'",
        "abcd": "it lacks the problem's arm 'd'",
    }.items():
        with pytest.raises(InvalidInput, match=f"{cause}; use the definition that it was started"):
            USES[use](top_two(arms), state)
    with pytest.raises(InvalidInput, match="it has 3 arms, and the problem has 4"):
        USES[use](top_two("abcd"), State.from_dict(format_1()))


def test_a_state_without_weights_cannot_turn_seasonal():
    with pytest.raises(InvalidInput, match="seasonal is switched on midway"):
        assess(top_two(seasonal=True), start(top_two()))


def test_a_state_that_would_deal_an_unlisted_action_is_refused():
    saved_for, other = (cases.explicit(a, 3).problem() for a in ([(0, 1), (2,)], [(0,), (1, 2)]))
    with pytest.raises(InvalidInput, match="not one of the listed actions"):
        assign(other, start(saved_for), rng())


@pytest.mark.parametrize(
    ("name", "statistic", "assignments"),
    [
        ("plain", 8.993991669729544, [(("a", "c"), None), (("b", "a"), None)]),
        ("seasonal", 4.464632245662827, [(("b", "a"), (2, 1)), (("a", "c"), (1, 2))]),
    ],
)
def test_format_1_goes_on_as_it_would_have(name, statistic, assignments):
    problem, data = top_two(seasonal=name == "seasonal"), format_1(name)
    state = State.from_dict(data)
    assert data == format_1(name)
    assessment = assess(problem, state)
    assert (assessment.stop, assessment.leader, assessment.rounds) == (True, ("a", "b"), 15)
    assert assessment.statistic == pytest.approx(statistic, rel=1e-12)
    draws = rng()
    stepped = step(problem, state, draws, 3).applied_to(state) if state.needs_step else state
    assert assign(problem, stepped, draws, 3)[0][:2] == [Assignment(*each) for each in assignments]
    saved = state.to_dict()
    assert (saved["format"], saved["arms"], saved["deck"]) == (2, None, data["plan"])
    assert saved["tally"]["plain"] == data["moments"]
    for kept in ("issued", "pending", "lost", "drift", "copies"):
        assert saved[kept] == data[kept]
    assert State.from_dict(saved).to_dict() == saved


@pytest.mark.parametrize("change", CHANGES)
def test_format_1_gains_its_names_when_it_changes(change):
    state = CHANGES[change](top_two(), State.from_dict(format_1()))
    assert state.to_dict()["arms"] == ["a", "b", "c"]


def test_a_problem_and_its_state_can_go_to_another_process_apart():
    problem, state = top_two(seasonal=True), State.from_dict(format_2("seasonal"))
    copies = (pickle.loads(pickle.dumps(each)) for each in (problem, state))
    assert assess(*copies) == assess(problem, state)


def test_numpy_rewards_leave_a_state_that_json_accepts():
    problem = top_two()
    state = observe(problem, start(problem), [Feedback(dict.fromkeys("ab", np.float32(2)))])
    assert json.loads(json.dumps(state.to_dict()))["copies"]["identical"] == 1


def changed(data, path, value):
    data = copy.deepcopy(data)
    holder = reduce(getitem, path[:-1], data)
    if value is ...:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return data


MALFORMED = {
    "no format number": (["format"], "2"),
    "rounds: Field required": (["rounds"], ...),
    "issued: .* greater than or equal to 0": (["issued"], -1),
    "arms: duplicate 'a'": (["arms", 1], "a"),
    "2 arms, but a list of figures for 3": (["arms", 2], ...),
    "3 arms, but a list of figures for 2": (["tally", "plain", 1, 2], ...),
    r"plain\[1\]\[0\]: .* finite": (["tally", "plain", 1, 0], float("nan")),
    r"plain\[2\]\[0\]: .* greater than": (["tally", "plain", 2, 0], -1),
    "tally: .*'other'": (["tally", "kind"], "other"),
    "weighted: Field required": (["tally", "kind"], "weighted"),
    "an arm beyond the 3": (["deck", "actions", 0, 0], 3),
    "beyond the 3 that there are": (["candidates"], [[7]]),
    "holds an arm twice": (["deck", "actions", 0], [1, 1]),
    "differ in length": (["deck", "left"], []),
    "more cards left": (["deck", "left", 0], 5),
    r"copies\[0\]: .* greater than": (["deck", "copies", 0], 0),
    "more than 1,000,000 cards": (["deck", "copies", 0], 10**12),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_state_is_refused_with_its_cause(cause):
    with pytest.raises(InvalidInput, match=f"malformed .*{cause}.*State.to_dict"):
        State.from_dict(changed(format_2(), *MALFORMED[cause]))


@pytest.mark.parametrize("data", [None, [], "{}", {}, {"format": 0}, {"format": 1}])
def test_what_is_no_state_at_all_is_refused(data):
    with pytest.raises(InvalidInput, match="malformed"):
        State.from_dict(data)


def places(data, path=()):
    """The path to every field, and to the first item of every list."""
    keys = data if isinstance(data, dict) else [0] if isinstance(data, list) and data else []
    for key in keys:
        yield (*path, key)
        yield from places(data[key], (*path, key))


@pytest.mark.parametrize("saved", [format_1, format_2])
def test_damage_anywhere_is_refused_or_harmless(saved):
    problem, data = top_two(seasonal=True), saved("seasonal")
    for path in places(data):
        for value in (..., None, "x", -1, 1e300, []):
            with suppress(InvalidInput):
                state = State.from_dict(changed(data, path, value))
                _, state = assign(problem, state, rng(), 21)
                diagnose(problem, state, assess(problem, state))


def midway(case, answered, **fields):
    """A problem under the randomised rule, and its saved state with some rounds still open."""
    problem, draws = case.problem(reward=cases.REWARDS["bernoulli"], **fields), rng()
    assignments, state = assign(problem, start(problem), draws, 100)
    feedback = answers(problem, assignments, dict.fromkeys(problem.names, 0.3), draws)
    _, state = assign(problem, observe(problem, state, feedback[answered]), draws, 5)
    return problem, state.to_dict(), feedback[0]


@pytest.mark.parametrize("answered", [slice(1, 60), slice(0, 60)], ids=["pilot", "later"])
@pytest.mark.parametrize(
    ("case", "fields"),
    [(cases.slots("xxyy"), {"feedback": "total"}), (cases.CASES["path"], {"seasonal": True})],
    ids=["page", "path"],
)
def test_damage_to_scores_or_a_lottery_is_refused_or_harmless(case, fields, answered):
    problem, data, feedback = midway(case, answered, **fields)
    for path in places({part: data[part] for part in ("tally", "deck", "form", "issued")}):
        for value in (..., None, "x", "AAAAAAAAAAA=", -1, 10**6, 1e300, []):
            with suppress(InvalidInput):
                state = observe(problem, State.from_dict(changed(data, path, value)), [feedback])
                _, state = assign(problem, state, rng(), 21)
                diagnose(problem, state, assess(problem, state))
