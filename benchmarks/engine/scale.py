"""Each rule's time, memory and state, up to the largest problems that the engine accepts."""

import json
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise, product
from unittest.mock import patch

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.batched import states_with_a_step_due
from benchmarks.engine.instances import BERNOULLI, LAYERS_OF_200_EDGES, layered_path, random_means
from benchmarks.engine.runner import arguments, header, row, selected
from pfws_engine.loop.stepping import step
from pfws_engine.simulation import batches

GROWTH = 0.25  # of the rounds so far, from one step to the next
LEAD = 1.0  # of each arm of the best action, so that a decision comes
MOST_ROUNDS = 10**9
MILESTONES = (10**5, 10**7, 10**9, 10**11, 10**13)
SIMULATED_ENTRIES = 500_000  # rows times arms in one batch, or the simulation takes all the time
RULES = {"randomised": {"seasonal": True}, "pooled": {"seasonal": False}}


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


def long_cycles(nodes, edges):
    """The best tree is a line, and each other edge joins its two ends: the most swaps possible."""
    line = list(pairwise(range(nodes)))
    chords = list(islice(product(range(100), range(nodes - 100, nodes)), edges - len(line)))
    return instances.tree(line + chords, random_means(edges) + 10 * (np.arange(edges) < len(line)))


def sparse_matching(side, degree):
    """The oracle's cost follows the number of nodes, not of edges."""
    edges = [(f"l{u}", f"r{(u + k * k) % side}") for u, k in product(range(side), range(degree))]
    return instances.instance(instances.edge_arms(edges), random_means(len(edges)), kind="matching")


def tied_clicks(case, **fields):
    rate = 0.1 / case.problem().action_size
    return replace(case, means=dict.fromkeys(case.means, rate)).but(reward=BERNOULLI, **fields)


TIMED = {
    "top 10 of 200": partial(top, 200, 10),
    "top 10 of 2,000": partial(top, 2_000, 10),
    "top 10 of 10,000": partial(top, 10_000, 10),
    "top 527 of 10,000 (worst)": partial(top, 10_000, 527),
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
    "path, 9 layers": partial(layered_path, LAYERS_OF_200_EDGES),
    "path, 21 layers": partial(layered_path, [9] + [10] * 19 + [9]),
    "path, 500 layers (worst)": partial(layered_path, [2] * 500),
}
SAVED = {
    "state: one of 2": lambda: tied_clicks(top(2, 1)),
    "state: 5 slots of 5, factorial": lambda: tied_clicks(slots(25), feedback="total"),
    "state: top 10 of 200": lambda: tied_clicks(top(200, 10)),
    "state: top 10 of 2,000": lambda: tied_clicks(top(2_000, 10)),
    "state: top 10 of 10,000": lambda: tied_clicks(top(10_000, 10)),
    "state: 2,000 slots of 5": lambda: tied_clicks(slots(10_000)),
    "state: top 10 of 10,000, pooled": lambda: tied_clicks(top(10_000, 10), seasonal=False),
}


def with_a_lead(case):
    problem, means = case.problem(), np.array(list(case.means.values()))
    means += LEAD * problem.structure.best(means)
    return replace(case, means=dict(zip(case.means, means.tolist(), strict=True)))


def states_of(world):
    rows = min(int(SIMULATED_ENTRIES / world.problem.action_size), batches.MOST_ROWS)
    with patch.object(batches, "MOST_ROWS", rows):
        yield from states_with_a_step_due(world, GROWTH)


def whole_step(problem, state):
    result = step(problem, state, np.random.default_rng(0))
    result.applied_to(problem, state)
    return result.assessment


def cost_of_steps(world):
    """Over one run to its decision: the median step, and the slowest with its peak memory."""
    seconds, slowest = [], None
    for state in states_of(world):
        began = time.process_time()
        assessment = whole_step(world.problem, state)
        seconds.append(time.process_time() - began)
        slowest = state if seconds[-1] == max(seconds) else slowest
        if assessment.stop or assessment.search_unfinished or state.assigned >= MOST_ROUNDS:
            break
    tracemalloc.start()
    whole_step(world.problem, slowest)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    median = np.median(seconds[len(seconds) // 2 :])
    note = "" if assessment.stop else " (no stop)"
    return f"{1e3 * median:,.0f} ms", f"{1e3 * max(seconds):,.0f} ms, {peak / 1e6:,.0f} MB{note}"


def sizes_of_states(world):
    states = states_of(world)
    for milestone in MILESTONES:
        state = next(state for state in states if state.assigned >= milestone)
        yield f"{len(json.dumps(state.to_dict(), separators=(',', ':'))) / 1e3:,.0f} kB"
    states.close()


def main():
    args = arguments(__doc__)
    header("Structure", "Arms", "Randomised: step", "Slowest", "Pooled: step", "Slowest")
    for name, build in selected(TIMED, args):
        case = with_a_lead(build())
        costs = (cost_of_steps(case.but(**fields).world()) for fields in RULES.values())
        row(name, f"{len(case.means):,}", *(cell for cells in costs for cell in cells))
    header("Saved, after so many rounds", *(f"{milestone:.0e}" for milestone in MILESTONES))
    for name, build in selected(SAVED, args):
        row(name, *sizes_of_states(build().world()))


if __name__ == "__main__":
    main()
