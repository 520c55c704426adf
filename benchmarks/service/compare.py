"""This checkout's requests a second, over those of another installed pfws."""

import argparse
from functools import partial
from statistics import median

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import (
    DATABASES,
    load_feedback,
    load_next,
    new_experiment,
    play,
    serving,
)
from tests.harness.experiment import CLICKS, ONE, Experiment

SECONDS = 2
PASSES = 7
ROUNDS = 5_000  # played before the load


class Clicks(Experiment):
    def item(self, rewards, assignment):
        """A click on a sixth of the visits."""
        return super().item({arm: int(value > 1) for arm, value in rewards.items()}, assignment)


def new_ab_test(server, rounds, kind=Clicks, **fields):
    experiment = kind.create(
        server.http, arms=["control", "new"], structure=ONE, reward=CLICKS, delta=1e-9, **fields
    )
    play(experiment, rounds)
    return experiment


CASES = {
    "A/B test of clicks": new_ab_test,
    "Slots of clicks": partial(new_experiment, kind=Clicks, reward=CLICKS),
    "Slots with a declared sigma": new_experiment,
}


def rates(server, experiment):
    asked = load_next(server, [experiment], SECONDS)
    answered = load_feedback(server, [experiment], SECONDS, max(2 * asked.requests, 8_000))
    return asked.rate, answered.rate


def compare(titles, sides, passes):
    """Each side is a server and an experiment. The last is what the first is set against."""
    # They take turns, so that a slow spell of the machine falls on both.
    results = [[rates(*side) for side in sides] for _ in range(passes)]
    header(*titles, "Median ratio")
    for place, route in enumerate(("`/next`", "`/feedback`")):
        pairs = [(mine[place], other[place]) for mine, other in results]
        medians = (f"{median(side):,.0f}" for side in zip(*pairs, strict=True))
        row(route, *medians, f"{median(mine / other for mine, other in pairs):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="the path of the other `pfws` command")
    parser.add_argument("--only", choices=DATABASES)
    parser.add_argument("--passes", type=int, default=PASSES)
    args = parser.parse_args()
    for name in [args.only] if args.only else DATABASES:
        with serving(name) as ours, serving(name, command=[args.other]) as theirs:
            for case, create in CASES.items():
                sides = [(server, create(server, ROUNDS)) for server in (ours, theirs)]
                compare((f"{case}, {name}", "This, requests/s", "The other"), sides, args.passes)


if __name__ == "__main__":
    main()
