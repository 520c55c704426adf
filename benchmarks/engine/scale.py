"""Time, memory and state size up to the largest problems that the engine accepts."""

import json
import resource
import time
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise, product
from multiprocessing import get_context

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI, random_means
from benchmarks.engine.runner import arguments, header, row, selected
from pfws_engine import start
from pfws_engine.estimation.tally import Tally
from pfws_engine.loop import absorb, step
from pfws_engine.simulation.world import World

MIDWAY = 100  # rewards of each arm
DECISIVE = 1e17  # enough to separate the closest of 10,000 random means


def top(arms, m):
    return instances.top(m, random_means(arms))


def slots(arms):
    return instances.slots(random_means((arms // 5, 5)))


def explicit(arms, actions):
    rng = np.random.default_rng(0)
    size = max(10, arms // actions)
    listed = [[f"a{arm}" for arm in rng.choice(arms, size, replace=False)] for _ in range(actions)]
    return instances.instance(
        instances.plain_arms(arms), random_means(arms), kind="explicit", actions=listed
    )


def matching(left, right):
    return instances.matching(random_means((left, right)))


def layered(widths):
    edges = instances.layered_edges(widths)
    return instances.path(edges, random_means(len(edges)))


def as_clicks(case):
    means = {name: 0.01 + mean / 10 for name, mean in case.means.items()}
    return replace(case, means=means).but(reward=BERNOULLI)


def long_cycles(nodes, edges):
    """The best tree is a line, and each other edge joins its two ends: the most swaps possible."""
    line = list(pairwise(range(nodes)))
    chords = list(islice(product(range(100), range(nodes - 100, nodes)), edges - len(line)))
    return instances.tree(line + chords, random_means(edges) + 10 * (np.arange(edges) < len(line)))


def sparse_matching(side, degree):
    """The oracle's cost follows the number of nodes, not of edges."""
    edges = [(f"l{u}", f"r{(u + k * k) % side}") for u, k in product(range(side), range(degree))]
    return instances.instance(instances.edge_arms(edges), random_means(len(edges)), kind="matching")


CASES = {
    "top 10 of 200": partial(top, 200, 10),
    "top 10 of 2,000": partial(top, 2_000, 10),
    "top 10 of 10,000": partial(top, 10_000, 10),
    "top 527 of 10,000 (worst)": partial(top, 10_000, 527),
    "top 527 of 10,000, bernoulli (worst)": lambda: as_clicks(top(10_000, 527)),
    "40 slots of 5": partial(slots, 200),
    "400 slots of 5": partial(slots, 2_000),
    "2,000 slots of 5": partial(slots, 10_000),
    "tree, 50 nodes": partial(instances.random_tree, 50, 200),
    "tree, 200 nodes": partial(instances.random_tree, 200, 2_000),
    "tree, 500 nodes": partial(instances.random_tree, 500, 10_000),
    "tree, 528 nodes, long cycles (worst)": partial(long_cycles, 528, 10_000),
    "explicit, 10,000 actions": partial(explicit, 200, 10_000),
    "explicit, 1,000 actions": partial(explicit, 2_000, 1_000),
    "explicit, 200 actions": partial(explicit, 10_000, 200),
    "matching, 10 × 20": partial(matching, 10, 20),
    "matching, 40 × 50": partial(matching, 40, 50),
    "matching, 200 × 200 (worst)": partial(sparse_matching, 200, 10),
    "path, 9 layers": partial(layered, [5, 5, 5, 5, 4, 5, 5, 5, 5]),
    "path, 21 layers": partial(layered, [9] + [10] * 19 + [9]),
    "path, 500 layers (worst)": partial(layered, [2] * 500),
}


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def with_rewards(world, state, each, rng):
    """The state after `each` more rewards of every arm, with a deck due."""
    problem = world.problem
    moments = problem.model.simulate(
        each * problem.exploration.used * 1.0, world.means, world.variances, rng
    )
    rounds = int(each * len(problem.exploration.cover))
    state = absorb(problem, state, Tally(moments), rounds)
    return replace(state, issued=state.rounds, deck=replace(state.deck, remaining=0))


def measure(name):
    case, rng = CASES[name](), np.random.default_rng(0)
    cells, baseline = [f"{len(case.means):,}"], peak_megabytes()

    def timed(function, *args):
        began = time.process_time()
        result = function(*args)
        milliseconds = 1e3 * (time.process_time() - began)
        cells.append(
            f"{milliseconds:,.{int(milliseconds < 10)}f} ms, {peak_megabytes() - baseline:,.0f} MB"
        )
        return result

    problem = timed(case.problem)
    world = World(problem, case.means)
    state = with_rewards(world, start(problem), MIDWAY, rng)
    state = with_rewards(world, timed(step, problem, state, rng).applied_to(state), 1, rng)
    state = timed(step, problem, state, rng).applied_to(state)
    last = timed(step, problem, with_rewards(world, state, DECISIVE, rng), rng)
    cells[-1] += "" if last.assessment.stop else " (no stop)"
    return [*cells, f"{len(json.dumps(state.to_dict(), separators=(',', ':'))) / 1e3:,.0f} kB"]


def main():
    args = arguments(__doc__)
    header("Structure", "Arms", "`Problem()`", "First step", "Later step", "Deciding step", "State")
    for name, _ in selected(CASES, args):
        # A process for each row, since a process's peak memory never falls.
        with get_context("fork").Pool(1) as pool:
            row(name, *pool.apply(measure, [name]))


if __name__ == "__main__":
    main()
