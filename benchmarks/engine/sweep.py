"""Rounds of an A/B test of clicks, over base rates and lifts, and with a guess of the rates."""

from benchmarks.engine.instances import BERNOULLI, best_of
from benchmarks.engine.runner import COARSE, arguments, header, rounds, row, runs_of
from pfws_engine import forecast

SEEDS = 100
DELTA = 0.05
RATES = (0.005, 0.02, 0.1, 0.5)
LIFTS = (0.02, 0.05, 0.1, 0.2, 0.5)
GUESSED = ((0.04, 0.02), (0.04, 0.1), (0.04, 0.5), (0.3, 0.2))  # the base rate and the lift
GUESSES = {"Right": 1, "Half the lift": 0.5, "Twice": 2, "A tenth": 0.1, "Ten times": 10}


def a_b(rate, lift, **guess):
    return best_of(rate * (1 + lift), rate).but(reward=BERNOULLI | guess, delta=DELTA)


def forecast_rounds(case):
    return forecast(case.problem(), case.means).expected_rounds


def main():
    seeds, wrong = arguments(__doc__).seeds or SEEDS, 0
    header("Base rate", *(f"+{lift:.0%}" for lift in LIFTS))
    for rate in RATES:
        cells = [runs_of(a_b(rate, lift).world(), seeds, batch_share=COARSE) for lift in LIFTS]
        wrong += sum(run.wrong for runs in cells for run in runs)
        row(f"{rate:.1%}", *map(rounds, cells))
    print(f"\nWrong: {wrong} of {seeds * len(RATES) * len(LIFTS):,}")

    header("Forecast rounds, over those with no guess", *GUESSES)
    for rate, lift in GUESSED:
        unguided = forecast_rounds(a_b(rate, lift))
        guided = (
            forecast_rounds(a_b(rate, lift, expected_rates=[rate, rate * (1 + factor * lift)]))
            for factor in GUESSES.values()
        )
        row(f"{rate:.0%}, +{lift:.0%}", *(f"{each / unguided:.2f}" for each in guided))


if __name__ == "__main__":
    main()
