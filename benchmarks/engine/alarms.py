"""False alarms and power of each warning, through the public loop, looking after every batch."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI, RATINGS, UNKNOWN_SIGMA, Instance
from benchmarks.engine.runner import (
    arguments,
    header,
    over_seeds,
    row,
    selected,
    share,
    upper_limit,
)
from pfws_engine import Feedback, abandon, assess, assign, diagnose, observe, start

HEALTHY_SEEDS = 100
FAULTY_SEEDS = 40
SMALLEST_BATCH = 20
BATCH_SHARE = 0.1  # of the rounds so far


def normal(means, rounds, rng, sigma=1.0):
    return means + sigma * rng.standard_normal((len(rounds), means.shape[-1]))


def clicks(means, rounds, rng):
    return 1.0 * (rng.random((len(rounds), means.shape[-1])) < means)


def ratings(means, rounds, rng):
    return 1.0 + rng.binomial(4, (means - 1) / 4, (len(rounds), len(means)))


def latencies(means, rounds, rng):
    """Log-normal, with a skewness of 6."""
    return np.minimum(means * np.exp(normal(0 * means, rounds, rng) - 0.5), 100)


def shared_noise(means, rounds, rng):
    return normal(means, rounds, rng, 0.6) + 0.8 * rng.standard_normal((len(rounds), 1))


def stepped(draw, change, means, rounds, rng, at=2_000):
    return draw(means + change * (rounds[:, None] >= at), rounds, rng)


def cycling(means, rounds, rng):
    return normal(means + 0.2 * np.sin(2 * np.pi * rounds[:, None] / 2_000), rounds, rng)


def copied(draw, means, rounds, rng):
    return draw(means, rounds, rng)[:, :1].repeat(len(means), axis=1)


def losing(chance, rewards, rng):
    """`chance` is one for all arms, or one for each."""
    return rng.random(rewards.shape) < chance


def losing_nothing(rewards, rng):
    return np.zeros(rewards.shape, dtype=bool)


def losing_zeros(rewards, rng):
    return rewards == 0


@dataclass(frozen=True)
class Scenario:
    instance: Instance
    draw: Callable = normal  # every arm's reward, in each of the given rounds
    lose: Callable = losing_nothing  # which of those rewards never arrive
    delay: int = 0  # in batches
    budget: int = 10_000


def first_warnings(scenario, seed):
    """The number of assignments at which each warning first shows."""
    problem, rng = scenario.instance.problem(), np.random.default_rng(seed)
    means = np.array(list(scenario.instance.means.values()))
    state, waiting, first = start(problem), deque(), {}
    while state.issued < scenario.budget:
        count = max(SMALLEST_BATCH, int(BATCH_SHARE * state.issued))
        rewards = scenario.draw(means, state.issued + np.arange(count), rng)
        assignments, state = assign(problem, state, rng, count)
        waiting.append((assignments, rewards.tolist(), scenario.lose(rewards, rng).tolist()))
        if len(waiting) > scenario.delay:
            state = _report(problem, state, *waiting.popleft())
        assessment = assess(problem, state)
        for concern in diagnose(problem, state, assessment):
            first.setdefault(concern.code, state.issued)
        if assessment.stop:
            break
    return first


def _report(problem, state, assignments, rewards, lost):
    feedback = []
    for assignment, values, missing in zip(assignments, rewards, lost, strict=True):
        arms = [(name, problem.index[name]) for name in assignment.action]
        feedback.append(
            Feedback({name: values[k] for name, k in arms if not missing[k]}, assignment)
        )
    observed = [item.rewards for item in feedback]
    return abandon(problem, observe(problem, state, feedback), assignments, observed=observed)


LADDER = np.array([3, 2, 1, 0, -1, -3])
GAUSSIAN = instances.top(2, 0.07 * LADDER)
RARE_CLICKS = instances.top(2, 0.02 + 0.004 * LADDER).but(reward=BERNOULLI)
EVEN_CLICKS = instances.top(2, 0.5 + 0.03 * LADDER).but(reward=BERNOULLI)
SKEWED = instances.top(2, 1 + 0.1 * LADDER).but(goal="minimize")

HEALTHY = {
    "gaussian": Scenario(GAUSSIAN),
    "gaussian, top 3 of 40": Scenario(instances.top(3, np.linspace(0, 3, 40))),
    "gaussian, late, 30% lost evenly": Scenario(GAUSSIAN, lose=partial(losing, 0.3), delay=3),
    "gaussian, correlation 0.64, `correlated`": Scenario(
        GAUSSIAN.but(reward=instances.GAUSSIAN | {"correlated": True}), shared_noise
    ),
    "log-normal, σ estimated": Scenario(SKEWED.but(reward=UNKNOWN_SIGMA), latencies),
    "log-normal, bounded": Scenario(
        SKEWED.but(reward={"model": "bounded", "low": 0, "high": 100}), latencies
    ),
    "ratings near 4.6 of 5": Scenario(
        instances.top(2, 4.6 + 0.05 * LADDER).but(reward=RATINGS), ratings
    ),
    "clicks near 2%": Scenario(RARE_CLICKS, clicks),
    "clicks near 50%, late, 30% lost evenly": Scenario(
        EVEN_CLICKS, clicks, partial(losing, 0.3), delay=3
    ),
    "a cycle, `seasonal`, late, 30% lost evenly": Scenario(
        GAUSSIAN.but(seasonal=True), cycling, partial(losing, 0.3), delay=3
    ),
    "successes near 98%, late": Scenario(
        instances.top(2, 0.98 + 0.004 * LADDER).but(reward=BERNOULLI), clicks, delay=3
    ),
}
FAULTY = {
    "drift: all means rise by 0.2σ at round 2,000": Scenario(
        GAUSSIAN, partial(stepped, normal, 0.2)
    ),
    "drift: one mean falls by 0.3σ at round 2,000": Scenario(
        GAUSSIAN, partial(stepped, normal, -0.3 * (LADDER == 2))
    ),
    "drift: a cycle of ±0.2σ every 2,000 rounds": Scenario(GAUSSIAN, cycling),
    "drift: clicks go from 2% to 4% at round 2,000": Scenario(
        RARE_CLICKS, partial(stepped, clicks, 0.02)
    ),
    "drift: the same at round 10,000": Scenario(
        RARE_CLICKS, partial(stepped, clicks, 0.02, at=10_000), budget=20_000
    ),
    "copied_outcome: gaussian": Scenario(GAUSSIAN, partial(copied, normal), budget=1_000),
    "copied_outcome: clicks near 3%": Scenario(RARE_CLICKS, partial(copied, clicks), budget=3_000),
    "missing_zeros: clicks near 2%": Scenario(RARE_CLICKS, clicks, losing_zeros, budget=3_000),
    "spread_above_sigma: 1.5 times the declared σ": Scenario(
        GAUSSIAN, partial(normal, sigma=1.5), budget=3_000
    ),
    "uneven_feedback: one arm loses 30%, the others 10%": Scenario(
        GAUSSIAN, lose=partial(losing, 0.1 + 0.2 * (LADDER == 2)), budget=5_000
    ),
    "uneven_feedback: under `seasonal`, one arm lacks a quarter of its rewards": Scenario(
        GAUSSIAN.but(seasonal=True), cycling, partial(losing, 0.25 * (LADDER == 2))
    ),
    "near_tie: two equal gaussian arms": Scenario(instances.top(1, [0, 0, -0.5]), budget=40_000),
}


def main():
    args = arguments(__doc__)
    header("Healthy run", "Runs", "Any warning", "Upper limit", "Which")
    for name, scenario in selected(HEALTHY, args):
        runs = over_seeds(partial(first_warnings, scenario), args.seeds or HEALTHY_SEEDS)
        warned = [bool(run) for run in runs]
        codes = ", ".join(f"`{code}`" for code in sorted(set().union(*runs)))
        row(name, len(runs), share(warned), upper_limit(warned), codes)

    header("Warning", "Fault", "Budget", "Runs", "Warned", "Median round")
    for name, scenario in selected(FAULTY, args):
        code, fault = name.split(": ")
        runs = over_seeds(partial(first_warnings, scenario), args.seeds or FAULTY_SEEDS)
        times = [run[code] for run in runs if code in run]
        median = f"{np.median(times):,.0f}" if times else ""
        warned = share([code in run for run in runs])
        row(f"`{code}`", fault, f"{scenario.budget:,}", len(runs), warned, median)


if __name__ == "__main__":
    main()
