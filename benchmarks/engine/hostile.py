"""The randomised rule in worlds that are built to hurt it, round by round through the public loop.

The actions are tied or nearly so, on average over the run, so almost any decision would be wrong.
Two broken variants of the rule show that the check can fail.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI, Instance
from benchmarks.engine.runner import arguments, header, over_seeds, row, selected
from pfws_engine import Feedback, assess, assign, difference, observe, start
from pfws_engine.methods.randomised.lottery import ActionLottery
from pfws_engine.methods.randomised.sampler import EvenLotterySampler
from pfws_engine.scores.tally import ScoredTally
from pfws_engine.scores.variation import Variation

SEEDS = 100
DELTA = 0.05
SMALLEST_BATCH = 16
BATCH_SHARE = 0.05  # of the rounds so far
UNIT_RANGE = {"model": "bounded", "low": 0, "high": 1}


# How the means move. Each takes the means, the rounds' numbers with shape (R, 1), and the leader.


def still(means, times, leader):
    return means + 0 * times


def cycling(amplitude, period, means, times, leader):
    return means + amplitude * np.sin(2 * np.pi * times / period)


def falling(means, times, leader):
    return means * (1 - 0.8 * np.minimum(times / 5_000, 1))


def stepping(at, change, means, times, leader):
    return means + np.asarray(change) * (times >= at)


def taking_turns(means, times, leader):
    """Each arm in turn is the best, for stretches that grow with the run."""
    turn = np.floor(4 * np.log2(times + 1)) % len(means)
    return means + 0.04 * (turn == np.arange(len(means)))


def against_the_leader(means, times, leader):
    """Whichever arms lead become a little worse, so a lucky leader is always a wrong one."""
    return means - 0.002 * leader + 0 * times


# How rewards are drawn around an array of means.


def normal(means, rng):
    return rng.normal(means)


def clicks(means, rng):
    return 1.0 * (rng.random(means.shape) < means)


def one_coin(means, rng):
    """All the arms of a round share one random number."""
    return 1.0 * (rng.random((len(means), 1)) < means)


def steady_or_jackpot(means, rng):
    """The first arm always pays its mean. The others pay 1, or nearly always nothing."""
    return np.column_stack([means[:, 0], clicks(means[:, 1:], rng)])


# How many rounds late each reward comes.


def prompt(rewards):
    return np.zeros(rewards.shape)


def last_arm_slow(rewards):
    return 2_000 * (np.arange(rewards.shape[1]) == rewards.shape[1] - 1) + 0 * rewards


def clicks_slow(rewards):
    return last_arm_slow(rewards) * rewards


def each_apart(rewards):
    return 30 * np.arange(rewards.shape[1]) + 0 * rewards


class Lopsided(EvenLotterySampler):
    """After the pilot, it plays the second of two arms once in 2,000 rounds."""

    def _lottery(self, last, look):
        if look.comparisons is None:
            return self.first_deck()
        return ActionLottery(((0,), (1,)), np.array([1_999, 1]), 0)


@dataclass(frozen=True)
class Case:
    instance: Instance
    draw: Callable = clicks
    move: Callable = still
    delay: Callable = prompt
    sampler: type | None = None
    budget: int = 10_000

    def problem(self):
        """Its baseline is the action with the lowest means."""
        instance = self.instance.but(delta=DELTA, seasonal=True)
        plain, means = instance.problem(), np.array(list(instance.means.values()))
        problem = instance.but(baseline=list(plain.named(plain.structure.best(-means)))).problem()
        if self.sampler is not None:
            problem.sampler = self.sampler(problem.structure, problem.exploration)
        return problem


@dataclass(frozen=True)
class Outcome:
    decided: bool
    wrong: bool  # also if the decision only ties with the best
    lift_missed: bool  # at any look


def run(case, seed, watch_lift=True):
    problem, rng = case.problem(), np.random.default_rng(seed)
    means, baseline = np.array(list(case.instance.means.values())), problem.baseline
    state, leader, missed = start(problem, patient=True), np.zeros(problem.size), False
    truths, waiting = np.zeros((0, problem.size)), []
    while state.issued < case.budget:
        count = max(SMALLEST_BATCH, int(BATCH_SHARE * state.issued))
        now = case.move(means, state.issued + np.arange(count)[:, None], leader)
        assignments, state = assign(problem, state, rng, count)
        truths = np.vstack([truths, now])
        waiting += _feedback(case, problem, assignments, now, rng)
        state = observe(problem, state, [item for due, item in waiting if due < state.issued])
        waiting = [(due, item) for due, item in waiting if due >= state.issued]

        assessment = assess(problem, state)
        leader = problem.mask(assessment.leader, "leader")
        if not len(counted := truths[problem.rule.scoring.pilot : state.tally.ledger.edges[0]]):
            continue
        truth = counted.mean(axis=0)
        if watch_lift and (
            lift := difference(problem, state, assessment.leader, baseline, assessment)
        ):
            real = truth @ (1.0 * leader - problem.mask(baseline, "baseline"))
            missed |= not _is_within(real, lift.lower, lift.upper)
        if assessment.stop:
            return Outcome(True, _is_wrong(problem, truth, leader), missed)
    return Outcome(False, False, missed)


def _feedback(case, problem, assignments, means, rng):
    """Each piece of feedback, with the round at which it arrives."""
    if problem.question.feedback == "total":
        shown = np.array([problem.mask(one.action, "action") for one in assignments])
        rewards = case.draw((means * shown).sum(axis=1, keepdims=True), rng)[:, 0].tolist()
        return [
            (one.number, Feedback(assignment=one, reward=reward))
            for one, reward in zip(assignments, rewards, strict=True)
        ]
    rewards, pieces = case.draw(means, rng), []
    for one, values, delays in zip(
        assignments, rewards.tolist(), case.delay(rewards).tolist(), strict=True
    ):
        by_delay = {}
        for name in one.action:
            by_delay.setdefault(delays[problem.index[name]], {})[name] = values[problem.index[name]]
        for place, delay in enumerate(sorted(by_delay)):
            pieces.append((one.number + delay, Feedback(by_delay[delay], one, place > 0)))
    return pieces


def _is_within(value, lower, upper):
    return (lower is None or lower <= value + 1e-12) and (upper is None or value <= upper + 1e-12)


def _is_wrong(problem, truth, leader):
    others = [action for _, action in problem.structure.alternatives(leader, truth)]
    return (
        max(truth @ (1.0 * other - leader) for other in others) > problem.question.epsilon - 1e-12
    )


def without_cross_terms():
    """Takes yᵀQy for Σ Q_kk, as if the arms of a round were independent."""
    return patch.object(Variation, "along", lambda self, sets, *_: sets.total(self.diagonal))


def with_played_arms_only():
    """Takes c from the weights of the arms that were played, and not of all that could be."""
    dealing, rewards = ScoredTally.after_dealing, ScoredTally.after_rewards

    def after_dealing(self, scoring, count, weights):
        return dealing(self, scoring, count, 0 * weights)

    def after_rewards(self, scoring, rounds):
        heaviest = self.heaviest.copy()
        np.maximum.at(heaviest, rounds.arms, rounds.weights)
        return rewards(replace(self, heaviest=heaviest), scoring, rounds)

    return patch.multiple(ScoredTally, after_dealing=after_dealing, after_rewards=after_rewards)


def two_routes(mean):
    """Two disjoint routes of eight edges, tied."""
    nodes = [["s", *(f"{route}{hop}" for hop in range(7)), "t"] for route in "ab"]
    return instances.path([(n[hop], n[hop + 1]) for n in nodes for hop in range(8)], [mean] * 16)


def best_of(*rates):
    return instances.top(1, rates).but(reward=BERNOULLI)


def page(gap):
    """Two slots of two variants, with one reward for the page."""
    return instances.slots([[0.15, 0.15 + gap]] * 2).but(reward=BERNOULLI, feedback="total")


FAST_CYCLE = Case(
    two_routes(0).but(reward={"model": "gaussian", "sigma": 1.75}),
    normal,
    partial(cycling, 2, 24),
    budget=5_000,
)
SHARED_COIN = Case(two_routes(0.5).but(reward=BERNOULLI), one_coin, budget=5_000)
LOPSIDED = Case(
    best_of(0.6, 0.05), move=partial(stepping, 40, [0, 0.9]), sampler=Lopsided, budget=3_000
)
CASES = {
    "A fast cycle on two routes, Gaussian": FAST_CYCLE,
    "Two routes whose edges share one coin": SHARED_COIN,
    "The same, with each reward sent apart": replace(SHARED_COIN, delay=each_apart, budget=3_000),
    "A trend, top 2 of 4": Case(instances.top(2, [0.6] * 4).but(reward=BERNOULLI), move=falling),
    "A step": Case(best_of(0.1, 0.1), move=partial(stepping, 1_000, 0.7)),
    "A best arm that keeps changing": Case(best_of(0.3, 0.3, 0.3), move=taking_turns),
    "Means that turn against the leader": Case(best_of(0.5, 0.5), move=against_the_leader),
    "A trend, with one arm 2,000 rounds late": Case(
        best_of(0.8, 0.8), move=falling, delay=last_arm_slow
    ),
    "One arm's clicks 2,000 rounds late": Case(best_of(0.3, 0.3), delay=clicks_slow),
    "Two tied arms": Case(best_of(0.5, 0.5), budget=50_000),
    "Clicks at 0.1%": Case(best_of(0.001, 0.001), budget=50_000),
    "A steady 0.01 against a rare 1": Case(
        best_of(0.01, 0.0101).but(reward=UNIT_RANGE), steady_or_jackpot
    ),
    "A page on a fast cycle, tied": Case(page(0), move=partial(cycling, 0.12, 24)),
    "A page whose gaps add up to just over ε": Case(page(0.021).but(epsilon=0.04)),
    "A sampler that starves an arm as it improves": LOPSIDED,
}
BROKEN = {
    "No cross terms: the fast cycle": (FAST_CYCLE, without_cross_terms),
    "No cross terms: the shared coin": (SHARED_COIN, without_cross_terms),
    "c over played arms: the starved arm": (LOPSIDED, with_played_arms_only),
}


def run_with(case, variant, seed):
    with variant():
        return run(case, seed)


def main():
    args = arguments(__doc__)
    header("World", "Runs", "Decided", "Wrong", "Lift ever missed")
    sound = {name: (case, nullcontext) for name, case in CASES.items()}
    for name, (case, variant) in selected(sound | BROKEN, args):
        runs = over_seeds(partial(run_with, case, variant), args.seeds or SEEDS)
        counts = np.sum([(one.decided, one.wrong, one.lift_missed) for one in runs], axis=0)
        row(name, len(runs), *counts)


if __name__ == "__main__":
    main()
