"""Whether the lift's limits cover the truth, and how well the rounds left are guessed."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI, RATINGS
from benchmarks.engine.runner import COARSE, arguments, header, over_seeds, row, selected
from pfws_engine import difference
from pfws_engine.simulation.runs import looks

SEEDS = 100


@dataclass(frozen=True)
class Watched:
    covered_at_end: bool  # absolute and relative
    always_covered: bool
    lower: float  # at the decision
    upper: float
    guessed: float  # halfway through, the guess of the rounds left, over their true number


def watch(world, seed):
    problem, covered, guesses = world.problem, [], []
    base = world.means[problem.measured_mask(problem.baseline, "baseline")].sum()
    for assessment, state in looks(world, seed, batch_share=COARSE):
        guesses.append((state.rounds, assessment.rounds_left))
        if lift := difference(problem, state, assessment.leader, problem.baseline, assessment):
            real = world.means[problem.measured_mask(assessment.leader, "leader")].sum() - base
            covered.append(
                _is_within(real, lift.lower, lift.upper)
                and _is_within(real / base, lift.relative_lower, lift.relative_upper)
            )
        if assessment.stop:
            break
    half, left = next(guess for guess in guesses if guess[0] >= state.rounds / 2)
    guessed = np.nan if left is None else left / max(state.rounds - half, 1)
    return Watched(covered[-1], all(covered), lift.lower, lift.upper, guessed)


def _is_within(value, lower, upper):
    return (lower is None or lower <= value + 1e-12) and (upper is None or value <= upper + 1e-12)


def worlds():
    three = instances.top(1, [0.10, 0.13, 0.09]).but(reward=BERNOULLI, baseline=["a0"], delta=0.05)
    top = instances.top(3, np.linspace(3, 4, 8)).but(baseline=["a0", "a3", "a5"], delta=0.05)
    page = instances.slots([[0, 0.01, 0.03], [0, 0.02], [0, -0.01, 0.005]]).but(
        reward=BERNOULLI, baseline=["s0.0", "s1.0", "s2.0"], delta=0.05, epsilon=0.01
    )
    return {
        "10%, 13% and 9%, pooled": three.world(),
        "10%, 13% and 9%, `seasonal`": three.but(seasonal=True).world(),
        "Top 3 of 8, `bounded`, pooled": top.but(reward=RATINGS).spread(1.0).world(),
        "Top 3 of 8, Gaussian, `seasonal`": top.but(seasonal=True).world(),
        "A page of 3 slots, factorial": page.but(feedback="total").world(intercept=0.1),
        "The same, with `interactions`": page.but(feedback="total", interactions=True).world(
            intercept=0.1
        ),
    }


def main():
    args = arguments(__doc__)
    limits = "Mean limits", "Least lower limit"
    header("Instance", "Covered at the decision", "At all times", *limits, "Rounds left, guessed")
    for name, world in selected(worlds(), args):
        runs = over_seeds(partial(watch, world), args.seeds or SEEDS)
        lower, upper = np.array([(run.lower, run.upper) for run in runs]).T
        guesses = np.nanquantile([run.guessed for run in runs], [0.25, 0.5, 0.75])
        row(
            name,
            f"{sum(run.covered_at_end for run in runs)} of {len(runs)}",
            sum(run.always_covered for run in runs),
            f"{lower.mean():.3f} to {upper.mean():.3f}",
            f"{lower.min():.4f}",
            "{1:.1f} ({0:.1f} to {2:.1f})".format(*guesses),
        )


if __name__ == "__main__":
    main()
