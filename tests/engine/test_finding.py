"""A whole experiment from a function."""

import os
import re
from fractions import Fraction

import numpy as np
import pytest

from pfws_engine import InvalidInput, Problem, find_best
from tests.engine import cases
from tests.engine.cases import CASES, CLICKS

AB = {"arms": ["control", "new"]}
RATES = {"control": 0.3, "new": 0.7}


def clicks(seed=0, calls=None):
    rng = np.random.default_rng(seed)

    def play(action):
        if calls is not None:
            calls.append(action)
        return rng.random() < RATES[action[0]]

    return play


def test_it_plays_until_the_stop_and_a_seed_repeats_it(capsys):
    calls = []
    found = find_best(AB, clicks(calls=calls), seed=1)
    assert (found.stop, found.leader, found.guarantee) == (True, ("new",), "proven")
    assert found.rounds == len(calls)
    assert find_best(Problem(AB), clicks(), seed=1) == found
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("budget", [0, 1, 45])
def test_it_keeps_its_budget(budget):
    calls = []
    found = find_best(AB, lambda action: calls.append(action) or 0, max_rounds=budget)
    assert (found.stop, found.rounds, len(calls)) == (False, budget, budget)


@pytest.mark.parametrize("feedback", ["arms", "total"])
def test_actions_of_several_arms_take_a_reward_for_each_or_one_for_all(feedback):
    rng, problem = np.random.default_rng(0), cases.top(2, 3).problem(feedback=feedback)

    def play(action):
        rewards = {arm: rng.normal(int(arm[1]), 0.3) for arm in action}
        return rewards if feedback == "arms" else sum(rewards.values())

    assert find_best(problem, play, seed=0).leader == ("a1", "a2")


@pytest.mark.parametrize("kind", [bool, int, np.bool_, np.int8, np.float32, Fraction])
def test_any_real_number_is_a_reward(kind):
    def play(action):
        return kind(action == ("new",))

    assert find_best(AB, play, seed=0).stop
    assert find_best(AB, lambda action: {action[0]: play(action)}, seed=0).stop


def test_none_is_a_missing_reward():
    rng, play = np.random.default_rng(0), clicks(1)
    found = find_best(AB, lambda action: None if rng.random() < 0.3 else play(action), seed=0)
    assert (found.stop, found.leader, found.guarantee) == (True, ("new",), "conditional")
    assert found.rounds < found.counted


def test_it_gives_up_on_a_hold_that_cannot_end():
    play = clicks()
    found = find_best(AB, lambda a: play(a) if a == ("new",) else play(a) or None, 20_000, seed=0)
    assert (found.stop, found.hold_is_final) == (False, True)
    assert "uneven_feedback" in found.held_by
    assert found.counted < 20_000


def test_an_empty_action_whose_reward_is_missing_is_not_waited_for():
    problem = CASES["oracle"].randomised(reward=CLICKS, feedback="total")
    found = find_best(problem, lambda action: 0 if action else None, 700, seed=0)
    assert found.guarantee == "conditional"


@pytest.mark.parametrize(
    ("definition", "reward", "message"),
    [
        (AB, "1", "numbers, and not str"),
        (AB, [1], "numbers, and not list"),
        (AB, 1j, "numbers, and not complex"),
        (AB, lambda action: {action[0]: "1"}, "numbers, and not str"),
        (AB, 0.5, "neither 0 nor 1"),
        (AB, float("nan"), "not a number"),
        (AB, {"control": 1, "new": 1}, "for just the arms of"),
        ({"arms": [*"abc"], "structure": {"kind": "top_m", "m": 2}}, 1, "returned one number"),
        (AB | {"feedback": "total"}, lambda action: {action[0]: 1}, "one reward for the whole"),
        ({"arms": ["a"]}, 1, "arms: "),
    ],
)
def test_what_does_not_fit_is_refused(definition, reward, message):
    with pytest.raises(InvalidInput, match=message):
        find_best(definition, reward if callable(reward) else lambda action: reward)


def test_a_negative_budget_is_refused():
    with pytest.raises(InvalidInput, match="max_rounds"):
        find_best(AB, clicks(), max_rounds=-1)


@pytest.fixture
def terminal(monkeypatch):
    """Runs a function with a terminal for standard error, and returns what that was sent."""
    reader, writer = pytest.importorskip("pty").openpty()
    monkeypatch.setattr("pfws_engine.finding.REDRAW_SECONDS", 0)

    def shown_by(function):
        with open(writer, "w") as screen, monkeypatch.context() as patched:
            patched.setattr("sys.stderr", screen)
            function()
            print(end="$", file=screen, flush=True)
            text = b""
            while not text.endswith(b"$"):
                text += os.read(reader, 4096)
        return text.decode().removesuffix("$")

    yield shown_by
    os.close(reader)


def test_a_terminal_sees_one_line_that_is_rewritten_and_then_cleared(terminal):
    _, *lines, last = terminal(lambda: find_best(AB, clicks(), 20, seed=0)).split("\r\x1b[K")
    assert (len(lines), last) == (21, "")
    assert re.fullmatch(r"20 rounds, 0% of the evidence, led by '(new|control)'", lines[-1])


def test_the_line_fits_and_is_cleared_before_an_error_is_shown(terminal):
    def fail():
        with pytest.raises(ZeroDivisionError):
            find_best({"arms": ["a\n" * 90, "b\n" * 90]}, lambda action: 1 / 0)

    _, line, last = terminal(fail).split("\r\x1b[K")
    assert (len(line), "\n" in line, last) == (79, False, "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((AB, lambda _: None), "None all 200 times"),
        ((AB, lambda action: None if action == ("new",) else 1), "200 times for 'new'"),
        ((["a", "b"], clicks()), "must be a mapping"),
        ((AB | {"max_rounds": 10}, clicks()), "give max_rounds to find_best itself"),
        ((AB, clicks(), None), "max_rounds must be a number"),
    ],
)
def test_a_slip_is_named_at_once(arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        find_best(*arguments)
