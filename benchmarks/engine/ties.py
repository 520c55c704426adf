"""Ties with a baseline at 4% and ε = 0.004: errors and visitors, beside GrowthBook's interval.

Thousands of whole runs would take hours. So with one variant, the engine's own pilot, bets and
threshold are applied to all of a run's looks at once. `--only check` gives the same sums to the
whole engine, and compares the stops.
"""

import math
from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np

from benchmarks.engine.instances import best_of
from benchmarks.engine.runner import arguments, header, over_seeds, rounds, row
from benchmarks.engine.sums import after_epoch
from pfws_engine import assess, start
from pfws_engine.bets.bernstein import BernsteinTest, Spread
from pfws_engine.core.moments import Moments
from pfws_engine.error_budget import parts
from pfws_engine.loop.stepping import step
from pfws_engine.methods.randomised import pilot
from pfws_engine.methods.randomised.rule import SHORTEST_EPOCH
from pfws_engine.simulation.batches import play_batch
from pfws_engine.simulation.runs import Run, play

RATE, EPSILON, DELTA = 0.04, 0.004, 0.05
SEEDS, WHOLE_SEEDS, CHECKED_SEEDS = 4_000, 200, 6
LIFTS = {"−ε/4": -0.25, "0": 0, "ε/2": 0.5, "ε": 1, "2ε": 2}
GROWTH, COARSE_GROWTH = 0.01, 0.15  # of the visitors so far, from one look to the next
MOST_VISITORS = 3_000_000
LOOKS_AT_ONCE = 100
GROWTHBOOK = {
    "GrowthBook, as it comes": {"alpha": DELTA, "tuning": 5_000},
    "GrowthBook, tuned": {"alpha": 2 * DELTA, "tuning": 70_000},
}


def world_of(*lifts, **fields):
    """The variants' lifts are in units of ε."""
    case = best_of(RATE, *(RATE + EPSILON * lift for lift in lifts))
    return case.but(**{"baseline": ["a0"], "epsilon": EPSILON, "delta": DELTA} | fields).world()


def _epoch_lengths():
    ends = [0, 2 * SHORTEST_EPOCH]
    while ends[-1] < MOST_VISITORS:
        ends.append(ends[-1] + max(int(GROWTH * ends[-1]), SHORTEST_EPOCH))
    return np.array([end - first for first, end in pairwise(ends)])


LENGTHS = _epoch_lengths()


def epochs_of(world, seed):
    """Each epoch's visitors and clicks by arm, on an even split."""
    rng, size = np.random.default_rng(seed), world.problem.size
    visitors = rng.multinomial(LENGTHS, np.full(size, 1 / size))
    return visitors, rng.binomial(visitors, world.means)


def quick_run(world, seed):
    """One variant. Its guess is both arms' rate so far, where the engine's moves a little apart."""
    problem, (visitors, clicks) = world.problem, epochs_of(world, seed)
    seen, clicked = visitors.cumsum(axis=0), clicks.cumsum(axis=0)
    setting = problem.model, problem.tolerance, problem.randomised.design

    def rewards(epoch):
        rates = clicked[epoch] / np.maximum(seen[epoch], 1)
        return Moments(1.0 * seen[epoch], rates, seen[epoch] * rates * (1 - rates))

    last = int(clicked.sum(axis=1).searchsorted(pilot.TELLING_REWARDS))
    while not pilot.is_long_enough(rewards(last), *setting):
        last += 1
    test = BernsteinTest(pilot.Aim.of(rewards(last), *setting).weights)
    threshold = problem.randomised.union.at(parts.for_stop(DELTA, "own", False)).base

    guess = (clicked.sum(axis=1) / seen.sum(axis=1))[last:-1, None]
    visitors, clicks = visitors[last + 1 :], clicks[last + 1 :]
    totals = ((clicks - guess * visitors) @ [-1, 1]).cumsum()
    squares = (clicks * (1 - guess) ** 2 + (visitors - clicks) * guess**2).cumsum(axis=0)
    below, above = np.maximum.accumulate(guess), 1 - np.minimum.accumulate(guess)
    weights, drop = LENGTHS[last + 1 :].cumsum() / 2, np.maximum(below, above)[:, 0]

    def passes(excess, raised, looks):
        own, other = squares[looks, raised], squares[looks, 1 - raised]
        cubes = below[looks, 0] * own + above[looks, 0] * other
        spread = Spread(own + other, cubes, drop[looks], 1.0)
        return test.log_evidence(spread, excess[looks]) >= threshold

    for first in range(0, len(totals), LOOKS_AT_ONCE):
        looks = slice(first, first + LOOKS_AT_ONCE)
        is_better = passes(totals, 1, looks)
        if (stops := is_better | passes(EPSILON * weights - totals, 0, looks)).any():
            at = stops.argmax()
            return _run(world, seen[last + 1 + first + at].sum(), int(is_better[at]))
    return _run(world, seen[-1].sum(), None)


def replayed_run(world, seed):
    """The sums of `quick_run`, through the whole engine."""
    problem, state = world.problem, start(world.problem, patient=True)
    for visitors, clicks in zip(*epochs_of(world, seed), strict=True):
        state = after_epoch(problem, state, visitors, clicks)
        if (assessment := assess(problem, state)).stop:
            return _run(world, state.assigned, problem.index[assessment.leader[0]])
    return _run(world, state.assigned, None)


def coarse_looks(world, problem, state, rng, growth=COARSE_GROWTH):
    """The whole engine with its sampler: the assessment and the state after each long epoch."""
    while True:
        result = step(problem, state, rng, max(int(growth * state.assigned), 400))
        state = result.applied_to(problem, state)
        yield result.assessment, state
        batch, state = play_batch(world, state, state.remaining, MOST_VISITORS, 0.0, rng)
        state = batch.arrived(problem, state)


def whole_run(world, seed):
    problem, rng = world.problem, np.random.default_rng(seed)
    for assessment, state in coarse_looks(world, problem, start(problem, patient=True), rng):
        if assessment.stop:
            return _run(world, state.assigned, problem.index[assessment.leader[0]])
    raise AssertionError


def growthbook_limits(visitors, clicks, kind, alpha, tuning):
    """Its sequential interval for the second arm less the first: `absolute` or `relative`."""
    from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
    from gbstats.models.statistics import ProportionStatistic

    config = SequentialConfig(alpha=alpha, sequential_tuning_parameter=tuning, difference_type=kind)
    arms = (ProportionStatistic(n=int(n), sum=s) for n, s in zip(visitors, clicks, strict=True))
    return SequentialTwoSidedTTest(*arms, config).compute_result().ci


def growthbook_finding(visitors, clicks, tolerance, kind, alpha, tuning):
    lower, upper = growthbook_limits(visitors, clicks, kind, alpha, tuning)
    if lower == upper:  # it has too little data
        return None
    return "better" if lower > 0 else "keep_baseline" if upper < tolerance else None


def growthbook_run(world, seed, alpha, tuning):
    """Each variant against the baseline, with Bonferroni, on the sums of `quick_run`.

    It ships the leader once that is better, and so does not ask that it be within ε of the best.
    The interval is worked out for all looks at once, and gbstats has to agree at the stop.
    """
    seen, clicked = (sums.cumsum(axis=0) for sums in epochs_of(world, seed))
    is_ready = clicked.min(axis=1) >= 25  # GrowthBook shows no result on very few conversions
    seen, clicked, alpha = seen[is_ready], clicked[is_ready], alpha / (world.problem.size - 1)
    rates, count = clicked / seen, seen[:, :1] + seen[:, 1:]
    variances, gaps = rates * (1 - rates) / seen, rates[:, 1:] - rates[:, :1]
    growth = count * (math.log(1 - 2 * math.log(alpha)) - 2 * math.log(alpha)) / tuning
    squared = (1 + 1 / growth) * (np.log1p(growth) - 2 * math.log(alpha))
    radii = np.sqrt(squared * (variances[:, :1] + variances[:, 1:]))
    leaders = gaps.argmax(axis=1)
    is_better = (gaps - radii)[np.arange(len(gaps)), leaders] > 0
    if not (stops := is_better | (gaps + radii < EPSILON).all(axis=1)).any():
        return _run(world, seen[-1].sum(), None)
    at = stops.argmax()
    pair = [0, leaders[at] + 1]
    lower, upper = growthbook_limits(seen[at, pair], clicked[at, pair], "absolute", alpha, tuning)
    assert math.isclose(upper - lower, 2 * radii[at, leaders[at]], rel_tol=1e-6)
    return _run(world, seen[at].sum(), pair[1] if is_better[at] else 0)


def _run(world, visitors, arm):
    """It is wrong to ship an arm that is no better, or to pass over one that is ε better."""
    if arm is None:
        return Run(int(visitors), False, (), False)
    means = world.means
    is_wrong = (arm and means[arm] <= means[0]) or means.max() - means[arm] > EPSILON - 1e-12
    return Run(int(visitors), True, (world.problem.names[arm],), bool(is_wrong))


def _cell(runs):
    return f"{rounds(runs)}; {np.mean([run.wrong for run in runs]):.1%}"


def one_variant(seeds):
    """The two lifts at which an error is likeliest get ten times the runs."""
    header("Visitors and errors, at a true lift of", *LIFTS)
    cells = [
        (world_of(lift), (seeds or SEEDS) // (1 if lift in (0, 1) else 10))
        for lift in LIFTS.values()
    ]
    methods = {name: partial(growthbook_run, **one) for name, one in GROWTHBOOK.items()}
    for name, method in {"`pfws`": quick_run, **methods}.items():
        row(name, *(_cell(over_seeds(partial(method, world), runs)) for world, runs in cells))


def four_variants(seeds):
    worlds = {"All four at 0": world_of(0, 0, 0, 0), "One at ε, three at 0": world_of(1, 0, 0, 0)}
    header("Visitors and errors", *worlds)
    methods = {name: partial(growthbook_run, **one) for name, one in GROWTHBOOK.items()}
    for name, method in {"`pfws`": whole_run, **methods}.items():
        runs = (over_seeds(partial(method, one), seeds or WHOLE_SEEDS) for one in worlds.values())
        row(name, *map(_cell, runs))


def check(seeds):
    header("True lift", "Runs", "Same answer", "Same look", "Visitors, whole engine over quick")
    for name in ("0", "ε"):
        world, same = world_of(LIFTS[name]), Counter()
        quick, whole = (
            over_seeds(partial(method, world), seeds or CHECKED_SEEDS)
            for method in (quick_run, replayed_run)
        )
        for one, other in zip(quick, whole, strict=True):
            same.update(
                answer=int(one.leader == other.leader), look=int(one.rounds == other.rounds)
            )
        ratio = sum(run.rounds for run in whole) / sum(run.rounds for run in quick)
        row(name, len(quick), same["answer"], same["look"], f"{ratio:.3f}")


def _played_run(world, seed):
    run = play(world, seed)[0]
    return _run(world, run.rounds, world.problem.index[run.leader[0]])


def played(seeds):
    """As `simulate` runs it, with its own random numbers."""
    worlds = {name: world_of(LIFTS[name]) for name in ("0", "ε")}
    header("Visitors and errors, at a true lift of", *worlds)
    runs = (over_seeds(partial(_played_run, one), seeds or WHOLE_SEEDS) for one in worlds.values())
    row("`pfws`, by `simulate`", *map(_cell, runs))


def main():
    args = arguments(__doc__)
    for table in (one_variant, four_variants, check, played):
        if args.only in table.__name__:
            table(args.seeds)


if __name__ == "__main__":
    main()
