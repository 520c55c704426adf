"""Rounds of an A/B test of clicks, over base rates and lifts, on an even split."""

from benchmarks.engine import instances
from benchmarks.engine.pairs import runs_of_pairs
from benchmarks.engine.runner import arguments, header, row

SEEDS = 2000
RATES = (0.005, 0.02, 0.1, 0.3, 0.5, 0.8)
LIFTS = (0.02, 0.05, 0.1, 0.2, 0.5)


def main():
    seeds, wrong, total = arguments(__doc__).seeds or SEEDS, 0, 0
    header("Base rate", *(f"+{lift:.0%}" for lift in LIFTS))
    for rate in RATES:
        cells = [""] * len(LIFTS)
        for column, lift in enumerate(LIFTS):
            if rate * (1 + lift) < 1:
                case = instances.top(1, [rate * (1 + lift), rate])
                runs = runs_of_pairs(
                    case.but(reward=instances.BERNOULLI, delta=0.05).world(), seeds
                )
                cells[column] = f"{sum(run.rounds for run in runs) / seeds:,.0f}"
                wrong, total = wrong + sum(run.wrong for run in runs), total + seeds
        row(f"{rate:.1%}", *cells)
    print(f"\nWrong: {wrong} of {total:,}")


if __name__ == "__main__":
    main()
