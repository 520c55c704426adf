"""One reward for a whole page: rounds on a landing page, and what happens if effects interact."""

import csv
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI
from benchmarks.engine.moving import MovingWorld, cycle
from benchmarks.engine.runner import (
    COARSE,
    arguments,
    errors,
    header,
    over_seeds,
    rounds,
    row,
    runs_of,
    selected,
)
from pfws_engine import diagnose
from pfws_engine.simulation.runs import Run, looks
from pfws_engine.simulation.world import World

SEEDS = 50
LANDING_SEEDS = 200
TOTAL = {"feedback": "total", "delta": 0.05}
DAILY = {"growth": 0.3, "shape": cycle, "span": 20_000}
LAYERS, CHOICES = 8, 3


def landing_page(data):
    page = instances.load(data, "slots_landing_page", kind="slots")
    return page.but(reward=BERNOULLI, epsilon=0.002, **TOTAL)


def landing_rounds(args):
    page = landing_page(args.data)
    cases = {
        "Factorial, `pfws`": (page, 0, LANDING_SEEDS),
        "Factorial, rewards 100,000 visitors late": (page, 100_000, SEEDS),
        "Factorial, even split": (page.but(sampler="uniform"), 0, SEEDS),
        "Each page on its own": (page.but(interactions=True), 0, SEEDS),
    }
    header("Landing page", "Visitors", "Wrong")
    for name, (case, delay, seeds) in selected(cases, args):
        world = case.world(MovingWorld, intercept=0.04, **DAILY)
        runs = runs_of(world, args.seeds or seeds, delay=delay, batch_share=COARSE)
        row(name, rounds(runs), errors(runs))


class TabledWorld(World):
    """Each round gets one of the recorded runs of its network, at random."""

    def __init__(self, problem, means, sigmas, *, table):
        super().__init__(problem, means, sigmas, intercept=50)
        self.table = table

    def most_rows(self, count):
        return 0

    def answer(self, rounds, first, count, rng):
        results = self.table[tuple(rounds.arms.reshape(-1, LAYERS).T % CHOICES)]
        times = rng.multinomial(rounds.times.astype(int), np.full(results.shape[1], 1 / 3))
        means = (times * results).sum(axis=1) / rounds.times
        squares = (times * (results - means[:, None]) ** 2).sum(axis=1)
        return replace(rounds, rewards=rounds.expand(means), squares=rounds.expand(squares))


def watched_run(world, budget, seed):
    """The run, and the round at which `interaction` first showed, if it did."""
    warned = None
    for assessment, state in looks(world, seed, max_rounds=budget, batch_share=COARSE):
        concerns = [] if warned else diagnose(world.problem, state, assessment)
        if any(concern.code == "interaction" for concern in concerns):
            warned = state.assigned
        if assessment.stop:
            break
    return Run(state.assigned, assessment.stop, assessment.leader, False), warned


def network_search(args):
    table = np.zeros((CHOICES,) * LAYERS + (3,))
    with (args.data / "nas_bench_macro.csv").open(newline="") as file:
        for *choices, run, accuracy in list(csv.reader(file))[1:]:
            table[(*map(int, choices), int(run) - 1)] = float(accuracy)
    values, network = table.mean(axis=-1), instances.slots(np.zeros((LAYERS, CHOICES)))
    cases = {
        "NAS-Bench-Macro, `bounded`": {"model": "bounded", "low": 0, "high": 100},
        "NAS-Bench-Macro, `gaussian`": {"model": "gaussian"},
    }
    header("ε = 0.1", "Rounds", "Mean regret", "Worst", "Over ε", "Warned first", "Median round")
    for name, reward in selected(cases, args):
        case = network.but(reward=reward, epsilon=0.1, **TOTAL).spread(1.0)
        world = case.world(TabledWorld, table=table)
        runs, warned = zip(
            *over_seeds(partial(watched_run, world, 10**7), args.seeds or SEEDS), strict=True
        )
        chosen = [tuple(int(arm[-1]) for arm in run.leader) for run in runs]
        regrets = values.max() - np.array([values[one] for one in chosen])
        times = [time for time in warned if time]
        figures = f"{regrets.mean():.3f}", f"{regrets.max():.3f}", (regrets > 0.1).sum()
        row(
            name, rounds(runs), *figures, f"{len(times)} of {len(runs)}", f"{np.median(times):,.0f}"
        )


def false_alarms(args):
    effects = np.random.default_rng(0).normal(size=(5, 4))
    ratings = {"model": "bounded", "low": 0, "high": 100}
    cases = {
        "Additive: the landing page, on its cycle": landing_page(args.data).world(
            MovingWorld, intercept=0.04, **DAILY
        ),
        "Additive: 5 slots of 4, clicks near 0.3%": instances.slots(0.0002 * effects)
        .but(reward=BERNOULLI, epsilon=0.0005, **TOTAL)
        .world(intercept=0.003),
        "Additive: 5 slots of 4, large Gaussian effects": instances.slots(effects)
        .but(epsilon=0.02, **TOTAL)
        .world(),
        "Additive: 5 slots of 4, skewed `bounded`": instances.slots(0.3 * effects)
        .but(reward=ratings, epsilon=0.3, **TOTAL)
        .spread(4.0)
        .world(intercept=5),
    }
    header("World", "Rounds", "Ever warned of `interaction`")
    for name, world in selected(cases, args):
        found = over_seeds(partial(watched_run, world, 10**7), args.seeds or SEEDS)
        runs, warned = zip(*found, strict=True)
        row(name, rounds(runs), f"{sum(map(bool, warned))} of {len(runs)}")


def main():
    args = arguments(__doc__, data=True)
    landing_rounds(args)
    network_search(args)
    false_alarms(args)


if __name__ == "__main__":
    main()
