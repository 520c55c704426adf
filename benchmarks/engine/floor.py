"""The heuristic stop on the top 10 of 60, if every round showed all 60 arms."""

import math

import numpy as np

from benchmarks.engine.instances import DEFAULTS, TOP_10_OF_60
from benchmarks.engine.runner import arguments

SEEDS = 40_000


def main():
    runs = arguments(__doc__).seeds or SEEDS
    rng, m = np.random.default_rng(0), TOP_10_OF_60.definition["structure"]["m"]
    means = np.array(list(TOP_10_OF_60.means.values()))
    sums, stops, rounds = np.zeros((runs, len(means))), [], 0
    while len(sums):
        rounds += 1
        sums += rng.normal(means, 1, sums.shape)
        # With equal counts, the closest challenger swaps the m-th best arm for the next.
        outsider, insider = np.sort(sums, axis=1)[:, -m - 1 :][:, :2].T
        statistic = (insider - outsider) ** 2 / (4 * rounds)
        stopped = statistic >= math.log((1 + math.log(rounds)) / DEFAULTS["delta"])
        stops += [rounds] * stopped.sum()
        sums = sums[~stopped]
    print(f"{np.mean(stops):.0f} ± {np.std(stops, ddof=1) / math.sqrt(runs):.0f} rounds")


if __name__ == "__main__":
    main()
