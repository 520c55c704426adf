"""What a guess of the rates saves in an A/B test of clicks, and what a wrong one costs."""

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI
from benchmarks.engine.pairs import runs_of_pairs
from benchmarks.engine.runner import arguments, header, rounds_ratio, row

SEEDS = 1000
CASES = ((0.04, 0.02), (0.04, 0.1), (0.04, 0.5), (0.3, 0.2))  # the base rate and the lift
GUESSES = {"Right": 1, "Half the lift": 0.5, "Twice": 2, "A tenth": 0.1, "Ten times": 10}


def runs(rate, lift, seeds, **guess):
    case = instances.top(1, [rate * (1 + lift), rate]).but(reward=BERNOULLI | guess, delta=0.05)
    return runs_of_pairs(case.world(), seeds)


def main():
    seeds = arguments(__doc__).seeds or SEEDS
    header("Rounds, over those with no guess", *GUESSES)
    for rate, lift in CASES:
        unguided = runs(rate, lift, seeds)
        guided = (
            runs(rate, lift, seeds, expected_rates=[rate, rate * (1 + factor * lift)])
            for factor in GUESSES.values()
        )
        row(f"{rate:.0%}, +{lift:.0%}", *(rounds_ratio(each, unguided) for each in guided))


if __name__ == "__main__":
    main()
