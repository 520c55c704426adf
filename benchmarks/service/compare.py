"""This checkout's requests a second, over those of another installed pfws."""

import argparse
from statistics import median

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import (
    DATABASES,
    load_feedback,
    load_next,
    new_experiment,
    serving,
)

SECONDS = 2
ROUNDS = 5_000  # played before the load


def rates(server, experiment):
    asked = load_next(server, [experiment], SECONDS)
    answered = load_feedback(server, [experiment], SECONDS, max(2 * asked.requests, 8_000))
    return asked.rate, answered.rate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="the path of the other `pfws` command")
    parser.add_argument("--only", choices=DATABASES)
    parser.add_argument("--passes", type=int, default=7)
    args = parser.parse_args()
    for name in [args.only] if args.only else DATABASES:
        with serving(name) as ours, serving(name, command=[args.other]) as theirs:
            sides = [(server, new_experiment(server, ROUNDS)) for server in (ours, theirs)]
            # They take turns, so that a slow spell of the machine falls on both.
            passes = [[rates(*side) for side in sides] for _ in range(args.passes)]
        header(name, "This, requests/s", "The other", "Median ratio")
        for place, route in enumerate(("`/next`", "`/feedback`")):
            pairs = [(mine[place], other[place]) for mine, other in passes]
            medians = (f"{median(side):,.0f}" for side in zip(*pairs, strict=True))
            row(route, *medians, f"{median(mine / other for mine, other in pairs):.2f}")


if __name__ == "__main__":
    main()
