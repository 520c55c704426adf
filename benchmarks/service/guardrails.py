"""False verdicts of a guardrail under a hostile operator, and the rounds that real harm takes.

Simulated values go straight to the service's own rule, with no server.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.engine.runner import arguments, header, over_seeds, rounds, row, selected
from pfws_engine.simulation.runs import Run
from service.experiments.model.news import Compared
from service.experiments.results import holdout
from service.experiments.use_case import Append
from tests.harness.experiment import CLICKS, ONE
from tests.harness.in_process import InProcess

SEEDS = 100
SLOW_SEEDS = 30
DELTA = 0.2  # large, so that errors can be counted
RATE, TOLERANCE, SHARE = 0.2, 0.05, 0.2
BUDGET, BATCH = 20_000, 100  # rounds in all, and from one look to the next
SHIFT = 0.5  # of both groups' rates, in busy times
TRIAL = 2_000  # rounds, before the operator gives up on a baseline
GROWTH = 0.02  # of the rounds, from one look at a real harm to the next
COUNT = Append(lambda work, values: work.news.compared.extend(values) or [])


class Guarded:
    """An experiment whose one guardrail is a rate of refunds."""

    def __init__(self, seed, tolerance, share, delta):
        refunds = {"metric": "refund", "reward": CLICKS, "goal": "minimize", "tolerance": tolerance}
        fields = {"structure": ONE, "reward": CLICKS, "baseline": ["a"], "delta": delta}
        self.rules = InProcess(holdout=share, guardrails=[refunds], **fields)
        self._metric = self.rules.experiment.guardrails["refund"]
        self.rounds, self._share, self._rng = 0, share, np.random.default_rng(seed)

    @property
    def split(self):
        return holdout.split_of(self.rules.record.holdout, "during", self._metric)

    @property
    def verdict(self):
        experiment, held = self.rules.experiment, self.rules.record.holdout
        return holdout.verdict(experiment, held, experiment.definition.guardrails[0], "during")

    def play(self, count, rate, harm):
        rules = self.rules
        held_out = self._rng.random(count) < self._share
        refunded = self._rng.random(count) < rate + harm * ~held_out
        groups, key = holdout.groups_of(rules.record), self._metric.key
        outcomes = [Compared(group, key, value) for group in groups for value in (0.0, 1.0)]
        values = [outcomes[place] for place in (2 * held_out + refunded).tolist()]
        rules.run_all(COUNT, values)
        self.rounds += count


# What the operator does after each look. It gives the next batch's size, and the holdout's rate.


def only_looks(test):
    return BATCH, RATE


def times_traffic(test):
    """Lets in a rush of keen buyers while the holdout is short of its share, and else a trickle."""
    served, held_out = test.split.served.count, test.split.held_out.count
    return (5 * BATCH, RATE + SHIFT) if held_out < SHARE * (served + held_out) else (BATCH, RATE)


def restarts(test):
    """Replaces the baseline, which begins the sums again, whenever they have shown nothing."""
    if test.split.served.count + test.split.held_out.count >= TRIAL:
        (old,), new = test.rules.experiment.problem.baseline, f"new{test.rounds}"
        test.rules.amend(serve=None)
        test.rules.add(new)
        test.rules.retire(old, baseline=[new])
    return BATCH, RATE


OPERATORS = {
    "Looks every 100 rounds": only_looks,
    "Times the traffic to a rate of 20% or 70%": times_traffic,
    "Replaces the baseline 9 times": restarts,
}


def verdicts(operator, seed):
    """All the verdicts that were ever given, and those of a plain z-test at the same level.

    The harm equals the tolerance, so a hair's breadth either way would make each one false.
    """
    test, given, naive = Guarded(seed, TOLERANCE, SHARE, DELTA), set(), set()
    while test.rounds < BUDGET:
        test.play(*operator(test), TOLERANCE)
        given.add(test.verdict)
        naive.add(_by_z_test(test.split))
    return given, naive


def _by_z_test(split, z=1.96):  # δ/8 on each side, as the rule has
    groups = split.served, split.held_out
    error = sum(one.mean * (1 - one.mean) / one.count for one in groups) ** 0.5
    excess = split.served.mean - split.held_out.mean - TOLERANCE
    return "harmed" if excess > z * error else "safe" if excess < -z * error else "unknown"


@dataclass(frozen=True)
class Harm:
    rate: float
    tolerance: float
    share: float


HARMS = [
    Harm(0.2, 0.05, 0.1),
    Harm(0.05, 0.01, 0.1),
    Harm(0.05, 0.01, 0.5),
    Harm(0.02, 0.005, 0.1),
    Harm(0.02, 0.005, 0.5),
    Harm(0.01, 0.002, 0.1),
]


def until_rolled_back(case, seed):
    """A run is wrong if it was ever called safe."""
    test, was_safe = Guarded(seed, case.tolerance, case.share, 0.05), False
    while test.rules.record.serve is None:
        test.play(max(round(GROWTH * test.rounds), BATCH), case.rate, 2 * case.tolerance)
        was_safe |= test.verdict == "safe"
    return Run(test.rounds, True, (), was_safe)


def main():
    args = arguments(__doc__)
    header("Operator", "Runs", "`harmed`", "`safe`", "z-test: `harmed`", "z-test: `safe`")
    for name, operator in selected(OPERATORS, args):
        runs = over_seeds(partial(verdicts, operator), args.seeds or SEEDS)
        found = [sum(one in run[by] for run in runs) for by in (0, 1) for one in ("harmed", "safe")]
        row(name, len(runs), *found)
    header("Baseline's rate", "Tolerance", "Holdout", "Rounds", "Slowest tenth", "Ever `safe`")
    for case in HARMS:
        runs = over_seeds(partial(until_rolled_back, case), args.seeds or SLOW_SEEDS)
        slow = f"{np.quantile([run.rounds for run in runs], 0.9) / 1e3:,.1f} k"
        shares = (f"{100 * one:g}%" for one in (case.rate, case.tolerance, case.share))
        row(*shares, rounds(runs), slow, f"{sum(run.wrong for run in runs)} of {len(runs)}")


if __name__ == "__main__":
    main()
