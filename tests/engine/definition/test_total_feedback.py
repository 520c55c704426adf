"""One reward for a whole action: factorial tests, and listed actions."""

from collections import defaultdict

import numpy as np
import pytest

from pfws_engine import (
    Feedback,
    InvalidInput,
    Problem,
    abandon,
    assess,
    assign,
    diagnose,
    estimates,
    forecast,
    observe,
    simulate,
    start,
)
from pfws_engine.reports.estimates import arm_counts, arm_totals, better_action, estimated_value
from tests.engine import cases
from tests.engine.cases import CASES, EVERY_CASE, REWARDS
from tests.engine.data import answers, by_name, clicked, decided, reloaded

CLICKS = {"reward": REWARDS["bernoulli"], "feedback": "total"}
PAGE = cases.slots("xxxyy")
EFFECTS = {"a0": 0.1, "a1": 0.5, "a2": 0.2, "a3": 0.3, "a4": 0.0}
MODES = {
    "factorial": {"interactions": False},
    "listed": {"seasonal": False},
    "listed, seasonal": {},
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=MODES)
def problem(request):
    return PAGE.problem(**CLICKS, **MODES[request.param])


def test_a_page_is_decided_and_described_in_its_own_arms(problem):
    assessment, state = decided(problem, EFFECTS)
    guarantee = "conditional" if problem.is_factorial else "proven"
    assert (assessment.leader, assessment.guarantee) == (("a1", "a3"), guarantee)
    assert set(assessment.challenger) <= EFFECTS.keys()
    assert estimated_value(problem, state, assessment.leader) == pytest.approx(0.8, abs=0.1)
    assert better_action(problem, state, ["a4", "a0"], epsilon=0) == ("a1", "a3")
    assert diagnose(problem, state, assessment) == []
    assert reloaded(state).to_dict() == state.to_dict()


def test_an_arm_shows_the_value_of_the_best_page_that_holds_it(problem, rng):
    state = start(problem)
    assert {arm.mean for arm in estimates(problem, state)} == {None}
    for _ in range(10):
        state = clicked(problem, state, EFFECTS, rng, 1_000)
    arms = estimates(problem, state)
    for arm, value in zip(arms, [0.4, 0.8, 0.5, 0.8, 0.5], strict=True):
        assert value - 0.3 < arm.lower < value < arm.upper < value + 0.3
    assert arms[1].mean == arms[3].mean
    assert sum(arm.allocation for arm in arms) == pytest.approx(2)


def test_the_totals_equal_a_recount(problem, rng):
    assignments, state = assign(problem, start(problem), rng, 300)
    feedback, rewards = answers(problem, assignments[:200], EFFECTS, rng), defaultdict(list)
    state = abandon(problem, observe(problem, state, feedback), assignments[200:230])
    for item in feedback:
        for arm in item.assignment.action:
            rewards[arm].append(item.reward)
    totals = arm_totals(problem, state)
    assert (state.rounds, arm_counts(problem, state)) == (200, [len(rewards[a]) for a in EFFECTS])
    assert totals.rewards.mean == pytest.approx([np.mean(rewards[arm]) for arm in EFFECTS])
    assert totals.rewards.variance == pytest.approx([np.var(rewards[arm]) for arm in EFFECTS])
    for amounts, part in ((totals.lost, assignments[200:230]), (totals.pending, assignments[230:])):
        assert amounts.tolist() == [sum(arm in one.action for one in part) for arm in EFFECTS]


def test_a_reward_in_the_wrong_form_is_shown_the_right_one(problem, rng):
    [one], state = assign(problem, start(problem), rng)
    with pytest.raises(InvalidInput, match='give "reward": 1 in place of "rewards"'):
        observe(problem, state, [Feedback({one.action[0]: 1}, one)])
    with pytest.raises(InvalidInput, match="reward: 2 is outside the range"):
        observe(problem, state, [Feedback(assignment=one, reward=2)])
    with pytest.raises(InvalidInput, match="needs its assignment, or else the action"):
        observe(problem, state, [Feedback(reward=1)])
    by_arms = PAGE.problem()
    with pytest.raises(
        InvalidInput, match=r'give "rewards": \{"a0": 1, ...\} in place of "reward"'
    ):
        observe(by_arms, start(by_arms), [Feedback(reward=1, action=["a0", "a3"])])


def test_outside_events_are_counted_and_all_but_a_factorial_test_judge_them(problem):
    state = observe(problem, start(problem), [Feedback(reward=1, action=["a3", "a0"])])
    assert arm_counts(problem, state) == [1, 0, 0, 1, 0]
    assert assess(problem, state).method == ("randomised" if problem.is_factorial else "pooled")
    with pytest.raises(InvalidInput, match=r"'a0' \+ 'a1' is not an action"):
        observe(problem, start(problem), [Feedback(reward=1, action=["a0", "a1"])])


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.usefixtures("few_looks")
def test_every_action_of_any_structure_is_listed_and_served_in_its_order(kind, rng):
    problem = CASES[kind].problem(feedback="total", interactions=True)
    actions = CASES[kind].actions()
    assignments, _ = assign(problem, start(problem), rng, len(actions))
    assert {frozenset(one.action) for one in assignments} == {
        frozenset(problem.named(action)) for action in actions
    }
    if kind in ("path", "explicit"):
        assert all(
            one.action == problem.served(problem.mask(one.action, "")) for one in assignments
        )
    means = rng.normal(size=problem.size)
    run = simulate(problem, by_name(problem, means), 0, intercept=3)
    assert set(run.leader) == set(problem.named(actions[(actions @ means).argmax()]))


@pytest.mark.parametrize(
    ("case", "fields", "message"),
    [
        (PAGE, {"interactions": True}, 'add feedback: "total"'),
        (PAGE, {"feedback": "total", "exploration": {"kind": "top_m", "m": 1}}, "exploration: "),
        (
            PAGE,
            {"feedback": "total", "interactions": False, "sampler": "pfws_paper"},
            "a factorial test needs the pfws",
        ),
        (cases.top(5, 19), {"feedback": "total"}, "more than 10,000 .* a reward for each arm"),
        (
            cases.slots(cases.names(14) * 2),
            {"feedback": "total", "interactions": True},
            "more than 10,000 .* set interactions to false",
        ),
        (cases.layered_path(2, 14), {"feedback": "total"}, "more than 10,000 of them"),
    ],
)
def test_what_cannot_be_measured_is_refused(case, fields, message):
    with pytest.raises(InvalidInput, match=message):
        case.problem(**fields)


def test_listing_gives_up_in_bounded_time(monkeypatch):
    monkeypatch.setattr("pfws_engine.core.limits.MAX_LISTING_WORK", 1_000)
    with pytest.raises(InvalidInput, match="or too large, to list"):
        EVERY_CASE["searched_matching"].problem(feedback="total")


def test_an_arm_has_no_sigma_of_its_own():
    definition = {"structure": {"kind": "top_m", "m": 1}, "reward": {"model": "gaussian"}}
    with pytest.raises(InvalidInput, match="remove it from 'a'"):
        Problem({"arms": [{"name": "a", "sigma": 1}, "b"], "feedback": "total", **definition})


def test_a_state_cannot_change_what_it_measures():
    square = cases.slots("xxyy")  # four arms, and four pages
    forms = [{"seasonal": True}, *({"feedback": "total", "interactions": i} for i in (False, True))]
    problems = [square.problem(**fields) for fields in forms]
    problems.append(cases.top(3, 4).problem(feedback="total"))
    for problem, other in zip(problems, [*problems[1:], problems[0]], strict=True):
        with pytest.raises(InvalidInput, match="it measures other things"):
            assess(problem, start(other))


def test_warnings_name_listed_actions_by_their_arms(rng):
    problem = PAGE.problem(**CLICKS, interactions=True)
    assignments, state = assign(problem, start(problem), rng, 600)
    lost = [one for one in assignments if one.action == ("a0", "a4")]
    kept = [one for one in assignments if one not in lost]
    state = abandon(problem, observe(problem, state, answers(problem, kept, EFFECTS, rng)), lost)
    [concern] = diagnose(problem, state, assess(problem, state))
    assert "missing more often for 'a0' + 'a4' than" in concern.detail


@pytest.mark.parametrize(("bonus", "codes"), [(0, []), (0.25, ["interaction"])])
def test_effects_that_do_not_add_up_are_warned_of(bonus, codes, rng):
    """The level and the main effects also move, which is no interaction."""
    problem = cases.slots("xxxyyzz").problem(**CLICKS, interactions=False)
    state = start(problem)
    for hour in range(20):
        assignments, state = assign(problem, state, rng, 300)
        feedback = []
        for one in assignments:
            rate = 0.1 + 0.01 * hour * (1 + ("a1" in one.action)) + 0.2 * ("a3" in one.action)
            rate += bonus * ({"a0", "a6"} <= set(one.action))
            feedback.append(Feedback(assignment=one, reward=1.0 * (rng.random() < rate)))
        state = observe(problem, state, feedback)
    concerns = diagnose(problem, state, assess(problem, state))
    assert [concern.code for concern in concerns] == codes
    for concern in concerns:
        assert "slots 'x' and 'z' do not add up, most clearly for 'a0'" in concern.detail
        assert "interactions: true" in concern.detail


@pytest.mark.usefixtures("few_looks")
def test_a_forecast_is_near_what_runs_take(problem):
    effects = {arm: effect / 2 for arm, effect in EFFECTS.items()}
    plan = forecast(problem, effects, intercept=0.1)
    runs = [simulate(problem, effects, seed, intercept=0.1).rounds for seed in range(3)]
    assert (plan.best_action, plan.lower_bound_rounds) == (("a1", "a3"), None)
    assert 0.5 < np.mean(runs) / plan.expected_rounds < 2
    assert sum(plan.allocation.values()) == pytest.approx(2)


@pytest.mark.parametrize(
    ("fields", "options", "message"),
    [
        (CLICKS, {"intercept": 0.3}, r"'a1' \+ 'a3' has the mean 1.1, which must be from 0 to 1"),
        (CLICKS, {"intercept": float("nan")}, "must be within"),
        (CLICKS, {"sigmas": {"a0": 1, "a1": 2}}, "give one sigma"),
        ({}, {"intercept": 1}, "intercept is for feedback total"),
    ],
)
def test_bad_guesses_are_named(fields, options, message):
    with pytest.raises(InvalidInput, match=message):
        simulate(PAGE.problem(**fields), EFFECTS, 0, **options)


def test_a_page_too_large_for_cross_terms_is_still_decided():
    problem = cases.slots(cases.names(3) * 70).problem(feedback="total", epsilon=0.1)
    run = simulate(problem, by_name(problem, [1] * 3 + [0] * 207), 0)
    assert (run.leader, run.decided) == (("a0", "a1", "a2"), True)
