"""Which rule judges, when outside data make a log, and when the pooled rule gives way."""

import math
from functools import partial

import numpy as np
import pytest

from pfws_engine import (
    Feedback,
    InvalidInput,
    Problem,
    add_arms,
    assess,
    assign,
    diagnose,
    estimates,
    observe,
    retire_arms,
    start,
)
from pfws_engine.loop.changing import carry_over
from pfws_engine.simulation.runs import play
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.cases import CLICKS, GAUSSIAN, REWARDS
from tests.engine.data import by_name, clicked, codes, finished, played, reloaded, state_with

DELTA = 0.05
TWO, SQUARE = cases.top(1, 2), cases.slots("xxyy")
ROUTES = cases.explicit([range(6), range(6, 12)], 12)
EVEN = {"a0": 0.5, "a1": 0.5}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def method(problem, state=None):
    return assess(problem, state or start(problem)).method


def part_of_delta(problem, state):
    """With two arms and no epsilon, either arm has half of it."""
    return pytest.approx(2 * math.exp(-assess(problem, state).threshold) / DELTA)


@pytest.mark.parametrize(
    ("model", "fields", "expected"),
    [
        ("bernoulli", {}, "randomised"),
        ("bounded", {}, "randomised"),
        ("unknown_sigma", {}, "randomised"),
        ("known_sigma", {}, "pooled"),
        ("known_sigma", {"seasonal": None}, "pooled"),
        ("known_sigma", {"seasonal": True}, "randomised"),
        ("bernoulli", {"seasonal": False}, "pooled"),
        ("bernoulli", {"sampler": "pfws_paper"}, "pooled"),
        ("bernoulli", {"sampler": "uniform"}, "randomised"),
        ("known_sigma", {"feedback": "total"}, "pooled"),
        ("known_sigma", {"feedback": "total", "interactions": False}, "randomised"),
        (
            "bernoulli",
            {"feedback": "total", "interactions": False, "seasonal": False},
            "randomised",
        ),
    ],
)
def test_the_definition_chooses_the_rule(model, fields, expected):
    assert method(SQUARE.problem(reward=REWARDS[model], **fields)) == expected


def test_a_sigma_on_every_arm_declares_the_papers_model_too():
    arms = [{"name": name, "sigma": 1} for name in "ab"]
    assert method(Problem({"arms": arms, "reward": {"model": "gaussian"}})) == "pooled"


def test_a_state_keeps_its_rule_where_the_definition_leaves_that_open(rng):
    left_open = TWO.problem(reward=CLICKS)
    state = clicked(left_open, start(TWO.pooled(reward=CLICKS)), EVEN, rng, 300)
    assert method(left_open, state) == method(*add_arms(left_open, state, ["n"])) == "pooled"
    assert method(TWO.problem(), start(TWO.randomised())) == "randomised"
    with pytest.raises(InvalidInput, match="seasonal is switched on midway"):
        assess(TWO.randomised(reward=CLICKS), state)


@pytest.mark.parametrize(("slots", "interactions"), [("xxyy", False), ("xyz" * 3, True)])
def test_a_state_keeps_its_form_of_page_where_the_definition_leaves_that_open(
    slots, interactions, rng
):
    fields = {"reward": CLICKS, "feedback": "total"}
    left_open = cases.slots(slots).problem(**fields)
    stated = cases.slots(slots).problem(**fields, interactions=interactions)
    assert left_open.is_factorial != stated.is_factorial
    state = clicked(left_open, start(stated), dict.fromkeys(stated.names, 0.2), rng, 300)
    assert assess(left_open, state) == assess(stated, state)
    assert estimates(left_open, state) == estimates(stated, state)

    added = [{"name": "n", "slot": "x"}]
    changed = left_open.with_change({"add": added})
    expected = assess(*add_arms(stated, state, added))
    assert assess(changed, add_arms(left_open, state, added)[1]) == expected
    assert assess(changed, carry_over(left_open, changed, state)) == expected


def log_of(rates, count=1_000):
    """Outside events in which each arm's clicks are evenly spread."""
    return [
        Feedback({arm: int((number + 1) * rate) - int(number * rate)})
        for number in range(count)
        for arm, rate in rates.items()
    ]


def test_outside_data_are_judged_as_a_log_until_a_hundred_assigned_rounds_are_answered(rng):
    problem = TWO.problem(reward=CLICKS)
    state = observe(problem, start(problem), log_of({"a0": 0.4, "a1": 0.6}))
    log = assess(problem, state)
    assert (log.method, log.stop, log.leader) == ("pooled", True, ("a1",))
    assert (log.guarantee, part_of_delta(problem, state)) == ("conditional", 0.45)

    _, state = assign(problem, state, rng, 1)
    state = reloaded(clicked(problem, state, EVEN, rng, 99))
    assert method(problem, state) == "pooled"
    state = observe(problem, clicked(problem, state, EVEN, rng, 1), log_of({"a1": 1.0}, 5))
    own = assess(problem, state)
    assert (own.method, own.stop, own.guarantee) == ("randomised", False, "proven")
    assert (own.rounds, part_of_delta(problem, state)) == (2_105, 0.45)

    final, _ = finished(World(problem, {"a0": 0.6, "a1": 0.4}), state, rng)
    assert (final.leader, final.guarantee) == (("a0",), "proven")


@pytest.mark.parametrize(
    ("before", "expected", "part"), [(50, "pooled", 0.72 / 19), (100, "randomised", 0.9)]
)
def test_a_log_that_comes_after_the_pilot_takes_nothing_from_the_rules_own_part(
    before, expected, part, rng
):
    problem = TWO.problem(reward=CLICKS)
    state = observe(problem, clicked(problem, start(problem), EVEN, rng, before), log_of(EVEN))
    assert (method(problem, state), part_of_delta(problem, state)) == (expected, part)
    assert part_of_delta(problem, clicked(problem, state, EVEN, rng, 50)) == 0.9


def test_with_seasonal_stated_outside_data_are_never_evidence_or_always_are(rng):
    never, always = TWO.randomised(reward=CLICKS), TWO.pooled(reward=CLICKS)
    log = log_of({"a0": 0.4, "a1": 0.6})
    shown = assess(never, observe(never, start(never), log))
    assert (shown.method, shown.stop, shown.leader) == ("randomised", False, ("a1",))
    state = observe(always, start(always), log)
    assert assess(always, state).guarantee == "conditional"
    kept = assess(always, clicked(always, state, {"a0": 0.4, "a1": 0.6}, rng, 100))
    assert (kept.method, kept.stop, kept.guarantee) == ("pooled", True, "proven")


def test_a_log_whose_means_and_shares_have_moved_is_held_until_rounds_of_its_own_come():
    problem = TWO.problem(reward=CLICKS)
    state = observe(problem, start(problem), log_of({"a0": 0.2, "a1": 0.2}))
    steady = observe(problem, state, log_of({"a0": 0.8, "a1": 0.6}))
    assert assess(problem, steady).stop
    held = assess(problem, moved := observe(problem, state, log_of({"a1": 0.8})))
    assert (held.stop, held.held_by, held.hold_is_final) == (False, ("drift",), False)
    assert "Let it assign rounds" in diagnose(problem, moved, held)[0].detail


def after_a_sale(problem, rng, means):
    state = start(problem)
    for turn in range(30):
        level = 1.0 * (turn >= 20)
        state = played(problem, state, rng, lambda arm: rng.normal(means[arm] + level, 0.5), 50)  # noqa: B023
    return state


def test_drift_while_the_shares_move_starts_the_evidence_again_under_the_randomised_rule(rng):
    problem, means = cases.top(1, 3).problem(), [0.01, 0, -0.3]
    state = reloaded(after_a_sale(problem, rng, means))
    assert (state.move.causes, state.move.rounds, state.rounds) == (("drift",), 1_050, 1_500)
    assert (method(problem, state), codes(problem, state)) == ("randomised", {"drift"})
    final, _ = finished(World(problem, by_name(problem, means)), state, rng)
    assert (final.leader, final.held_by, final.guarantee) == (("a0",), (), "asymptotic")


@pytest.mark.parametrize(
    ("case", "fields"), [(TWO, {}), (cases.top(1, 3), {"sampler": "uniform"})], ids=["two", "even"]
)
def test_drift_at_steady_shares_is_harmless_and_moves_nothing(case, fields, rng):
    problem = case.problem(**fields)
    state = after_a_sale(problem, rng, [0.01, 0, -0.3])
    assert state.pooled.drift.means_moved
    assert (method(problem, state), "drift" in codes(problem, state)) == ("pooled", False)


@pytest.mark.parametrize("jump", [2.0, -2.0, 4.0])
def test_no_stop_slips_in_between_a_sudden_sale_and_the_move(jump):
    """The sampler piles onto the weak arm as it rises, and it could win within 60 rounds."""
    problem, means = cases.top(1, 3).problem(), np.array([0.05, 0, -0.25])
    winners = []
    for rng in map(np.random.default_rng, range(40)):
        state = start(problem)
        for level in [0.0] * 6 + [jump] * 8:
            reward = partial(rng.normal, means + level / 2, 0.5)
            state = played(problem, state, rng, lambda arm, r=reward: r()[arm], 10 if level else 50)
            if level and (found := assess(problem, state)).stop:
                winners.append(found.leader)
    assert set(winners) <= {("a0",)}


def after_shared_noise(problem, rng, in_parts=False, rounds=40):
    """Each round's rewards have the correlation 0.8. The first route is better by 3."""
    state = start(problem)
    for _ in range(rounds):
        [one], state = assign(problem, state, rng)
        noise = 0.8**0.5 * rng.normal(0, 0.5) + 0.2**0.5 * rng.normal(0, 0.5, 6)
        rewards = dict(zip(one.action, noise + 0.5 * ("a0" in one.action), strict=True))
        items = list(rewards.items())
        parts = [
            Feedback(dict([items[at]]), one, at > 0, earlier=dict(items[:at])) for at in range(6)
        ]
        for feedback in parts if in_parts else [Feedback(rewards, one)]:
            state = observe(problem, state, [feedback])
    return state


@pytest.mark.parametrize("in_parts", [False, True])
def test_undeclared_correlation_moves_it_with_the_second_rules_part_of_delta(in_parts, rng):
    problem = ROUTES.problem()
    state = after_shared_noise(problem, rng, in_parts)
    assert (state.move.causes, state.move.rounds < 30) == (("correlation",), True)
    assert (codes(problem, state), part_of_delta(problem, state)) == ({"correlation"}, 0.72 / 19)


def test_declared_correlation_moves_nothing(rng):
    problem = ROUTES.problem(reward=GAUSSIAN | {"correlated": True})
    assert method(problem, after_shared_noise(problem, rng)) == "pooled"


def test_a_reward_from_before_the_move_is_counted_and_is_no_evidence(rng):
    problem = ROUTES.problem()
    state = after_shared_noise(problem, rng, rounds=80)
    early = assign(problem, start(problem), rng)[0][0]
    late = observe(problem, state, [Feedback(dict.fromkeys(early.action, 0.3), early)])
    assert late.rounds == 81
    assert assess(problem, late).statistic == pytest.approx(assess(problem, state).statistic, 0.01)


def test_the_papers_sampler_cannot_move_and_so_its_decision_is_held_for_good(rng):
    problem = ROUTES.problem(sampler="pfws_paper")
    held = assess(problem, state := after_shared_noise(problem, rng))
    assert (held.method, held.stop, held.progress) == ("pooled", False, 0.99)
    assert (held.held_by, held.hold_is_final) == (("correlation",), True)
    assert codes(problem, state) == {"correlation"}


@pytest.mark.usefixtures("few_looks")
@pytest.mark.parametrize("model", REWARDS)
def test_steady_means_do_not_move_it(model):
    problem = cases.top(3, 12).pooled(reward=REWARDS[model])
    world = World(problem, by_name(problem, np.linspace(0.05, 0.06, 12)), 0.5)
    runs = (play(world, seed, max_rounds=10**5, batch_share=0.25) for seed in range(2))
    assert not any(state.move for _, state in runs)


@pytest.mark.parametrize("rate", [0.003, 0.05, 0.5])
def test_independent_clicks_are_not_taken_for_correlated(rate):
    problem = cases.top(4, 5).pooled(reward=CLICKS, sampler="uniform")
    for seed in range(8):
        rng, state = np.random.default_rng(seed), start(problem)
        for count in (4, 8, 16, 32, 64, 128, 256):
            state = clicked(problem, state, dict.fromkeys(problem.names, rate), rng, count)
        assert state.move is None


@pytest.mark.parametrize(
    ("count", "gap", "stops"), [(29, 0.25, False), (30, 0.25, True), (29, 0.9, True)]
)
def test_before_round_thirty_a_stop_on_several_arms_must_hold_in_the_box(count, gap, stops):
    """With 29 rewards an arm, the product needs a gap of 0.21 for each link, and the box 0.8."""
    problem = ROUTES.problem()
    assessment = assess(problem, state_with(problem, count, [gap] * 6 + [0] * 6))
    assert assessment.statistic > assessment.threshold
    assert (assessment.stop, assessment.progress == 1) == (stops, stops)


def test_single_arms_need_no_box():
    problem = TWO.problem()
    assert assess(problem, state_with(problem, 10, [0.9, 0])).stop


def test_a_change_leaves_each_rule_a_nineteenth_of_its_part(rng):
    for problem in (cases.top(1, 3).problem(), cases.top(1, 3).randomised()):
        threshold = assess(*retire_arms(problem, start(problem), ["a2"])).threshold
        assert threshold == pytest.approx(math.log(2 * 6 / (0.95 / 19 * DELTA)))


def test_a_retirement_that_outgrows_a_log_ends_the_pooled_rule(rng):
    problem = cases.explicit([(0,), (1,), (2, 3, 4)], 5).problem(reward=CLICKS, sampler="uniform")
    state = observe(problem, start(problem), [Feedback({"a0": 1})])
    while state.counts.live.count.sum() < 110:
        state = played(problem, state, rng, lambda _: 0)
    assert method(problem, state) == "pooled"
    assert method(*retire_arms(problem, state, ["a2"])) == "randomised"
