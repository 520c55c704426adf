"""What attributes save, beside GrowthBook's sequential test, and the errors when they mislead.

pfws runs by the service's own rules, in process. GrowthBook needs gbstats, as in `peers`.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.engine import rivals
from benchmarks.engine.runner import arguments, header, over_seeds, row, selected
from tests.harness import audience
from tests.harness.audience import Audience

DELTA = 0.05
CASES = {
    "Two arms, amounts": Audience((0, 0.1)),
    "Two arms, clicks": Audience((0, 0.04), clicks=True),
    "Eight arms, amounts": Audience((0, 0.15, *[0] * 6)),
    "Eight arms, clicks": Audience((0, 0.06, *[0] * 6), clicks=True),
}
HOSTILE = {
    "Drifting": audience.drifting,
    "Partly missing": audience.partly_missing,
    "Misleading": audience.misleading,
}
NO_BETTER, MOST_ROUNDS = Audience((0, 0), clicks=True), 4_000


def pfws(world, seed):
    return world.play(seed).record.rounds


def growthbook(world, is_adjusted, seed):
    """On an even split, with Bonferroni. The covariate is the visitor's true level."""
    from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
    from gbstats.models.statistics import RegressionAdjustedStatistic, SampleMeanStatistic

    rng, size = np.random.default_rng(seed), len(world.lifts)
    config, sums, count = SequentialConfig(alpha=DELTA / (size - 1)), np.zeros((5, size)), 0

    def statistic(arm):
        after, before = (SampleMeanStatistic(count, *sums[at : at + 2, arm]) for at in (0, 2))
        adjusted = RegressionAdjustedStatistic(count, after, before, sums[4, arm], theta=0)
        return adjusted if is_adjusted else after

    def beats(leader, rival):
        test = SequentialTwoSidedTTest(statistic(rival), statistic(leader), config)
        return test.compute_result().ci[0] > 0

    while True:
        more = math.ceil(audience.GROWTH * count) or rivals.FIRST_LOOK
        levels = world.levels(more * size, rng)
        values = world.rewards(levels, np.arange(len(levels)) % size, rng)
        columns = np.array([values, values**2, levels, levels**2, values * levels])
        sums += columns.reshape(5, more, size).sum(axis=1)
        count += more
        if any(all(beats(a, b) for b in range(size) if b != a) for a in range(size)):
            return count * size


def ships_variant(world, seed):
    decision = world.play(seed, MOST_ROUNDS).record.decision
    return decision is not None and decision.action != ("control",)


def main():
    args = arguments(__doc__)
    others = "GrowthBook", "GrowthBook, adjusted"
    header("Case", "No attributes", "Half explained", "Ratio", "Useless ones, ratio", *others)
    for name, world in selected(CASES, args):
        worlds = replace(world, describe=None), world, replace(world, describe=audience.useless)
        runs = [partial(pfws, one) for one in worlds]
        runs += [partial(growthbook, world, is_adjusted) for is_adjusted in (False, True)]
        plain, told, useless, *peers = (np.mean(over_seeds(one, args.seeds or 200)) for one in runs)
        ratios = f"{told / plain:.2f}", f"{useless / plain:.3f}"
        row(name, f"{plain:,.0f}", f"{told:,.0f}", *ratios, *(f"{peer:,.0f}" for peer in peers))
    header("Attributes", "An equal variant ships")
    for name, describe in selected(HOSTILE, args):
        ships = partial(ships_variant, replace(NO_BETTER, describe=describe))
        row(name, f"{sum(found := over_seeds(ships, args.seeds or 200))} of {len(found)}")


if __name__ == "__main__":
    main()
