"""How often a client's bad habit is warned of before the decision, and a healthy client is."""

import heapq
import itertools
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from benchmarks.engine.runner import arguments, header, over_seeds, row, selected
from service.experiments.outcomes.feedback import TAKE
from service.experiments.outcomes.reports import Report
from service.experiments.outcomes.withdrawing import WITHDRAW
from tests.harness.experiment import CLICKS, ONE
from tests.harness.in_process import START, InProcess

SEEDS = 100
STEP_SECONDS = 30
WINDOW = {"window": {"seconds": 1_800, "default_reward": 0}}
RATES = {"a": 0.30, "b": 0.25}


@dataclass(frozen=True)
class Client:
    """A site with some visitors every half minute, which reports each by its unit."""

    rates: dict = field(default_factory=lambda: RATES)
    fields: dict = field(default_factory=dict)
    visitors: int = 50
    steps: int = 400

    def begin(self, experiment, rng):
        """Before the first visitor."""

    def unit(self, number, rng):
        return f"u{number}"

    def reports(self, unit, arm, click, rng):
        """Each as a delay in seconds, a unit and a reward."""
        return [(0, unit, click)] if click or "window" not in self.fields else []

    def after_step(self, experiment, served, rng):
        """`served` holds each of the step's assignments, with its visitor's click."""


@dataclass(frozen=True)
class Slow(Client):
    mean_delay: float = 300
    fixed: bool = False
    loss: float = 0.0

    def reports(self, unit, arm, click, rng):
        delay = self.mean_delay if self.fixed else rng.exponential(self.mean_delay)
        sent = super().reports(unit, arm, click, rng) if rng.random() >= self.loss else []
        return [(delay, unit, reward) for *_, reward in sent]


class ZeroFirst(Client):
    def reports(self, unit, arm, click, rng):
        return [(0, unit, 0), *[(60, unit, 1)] * click]


class Twice(Client):
    def reports(self, unit, arm, click, rng):
        return super().reports(unit, arm, click, rng) * 2


@dataclass(frozen=True)
class LosesZeros(Client):
    share: float = 0.5
    delay: float = 0

    def reports(self, unit, arm, click, rng):
        is_lost = arm == "b" and not click and rng.random() < self.share
        return [] if is_lost else [(rng.exponential(self.delay), unit, click)]


class Misspells(Client):
    def reports(self, unit, arm, click, rng):
        return [(0, unit.upper() if rng.random() < 0.3 else unit, click)]


class Undefined(Client):
    def unit(self, number, rng):
        return "undefined" if rng.random() < 0.1 else f"u{number}"


class Mute(Client):
    def reports(self, unit, arm, click, rng):
        return []


@dataclass(frozen=True)
class Withdraws(Client):
    """A tenth of the visitors turn out to be bots. Zeros may still be on their way by then."""

    zero_delay: float = 0

    def reports(self, unit, arm, click, rng):
        return [(0 if click else self.zero_delay, unit, click)]

    def after_step(self, experiment, served, rng):
        bots = [one.assignment_id for one, _ in served if rng.random() < 0.1]
        experiment.run_all(WITHDRAW, bots)


@dataclass(frozen=True)
class ImportsHistory(Client):
    rate: float = 0.10

    def begin(self, experiment, rng):
        clicks = rng.random(4_000) < self.rate
        experiment.upload([(f"e{n}", "a", int(one), START - 10**6) for n, one in enumerate(clicks)])


class ImportsOwnLog(Client):
    def after_step(self, experiment, served, rng):
        if experiment.now == START + 5 * STEP_SECONDS:
            rows = [(f"e{n}", one.action[0], click) for n, (one, click) in enumerate(served)]
            experiment.upload([(*one, experiment.now) for one in rows])


def warnings_until_the_end(client, seed):
    """The codes that showed at any step until it ended, and whether it was decided."""
    rng, numbers, waiting, seen = np.random.default_rng(seed), itertools.count(), [], set()
    fields = {"structure": ONE, "arms": [*client.rates], "reward": CLICKS, **client.fields}
    experiment = InProcess(id="x", seed=seed, **fields)
    client.begin(experiment, rng)
    for _ in range(client.steps):
        units = [client.unit(next(numbers), rng) for _ in range(client.visitors)]
        served = []
        for unit, one in zip(units, experiment.enrol(units), strict=True):
            (arm,) = one.action
            served.append((one, click := int(rng.random() < client.rates[arm])))
            for delay, name, reward in client.reports(unit, arm, click, rng):
                # Among reports that are due together, the order must not depend on the arm.
                heapq.heappush(waiting, (experiment.now + delay, rng.random(), name, arm, reward))
        due = []
        while waiting and waiting[0][0] <= experiment.now:
            *_, name, arm, reward = heapq.heappop(waiting)
            due.append(Report({arm: reward}, unit=name))
        experiment.run_all(TAKE, due)
        client.after_step(experiment, served, rng)
        experiment.wait(STEP_SECONDS)
        if decision := experiment.record.decision:
            return seen | {concern.code for concern in decision.warnings}, True
        seen |= experiment.warnings().keys()
        if experiment.record.status != "running":
            break
    return seen, False


FOUR = {"a": 0.30, "b": 0.26, "c": 0.2, "d": 0.1}
TEN_AND_THIRTEEN = {"a": 0.10, "b": 0.13}
HEALTHY = {
    "Prompt feedback": Client(),
    "Every report sent twice": Twice(),
    "Four arms, all 5 minutes late on average": Slow(FOUR),
    "Four arms, all exactly 30 minutes late": Slow(FOUR, mean_delay=1_800, fixed=True),
    "Four arms, 20 minutes late, 30% lost at random": Slow(FOUR, mean_delay=1_200, loss=0.3),
    "A window, clicks only, 5 minutes late": Slow(fields=WINDOW),
    "A window, clicks at 2% and 3%": Client({"a": 0.02, "b": 0.03}, WINDOW),
    "A window, 0 first and then the click": ZeroFirst(fields=WINDOW),
    "Bots withdrawn, whatever they did": Withdraws(),
    "An import with today's mean": ImportsHistory(TEN_AND_THIRTEEN),
}
FAULTY = {
    "uneven_feedback: B loses half its zeros": LosesZeros(),
    "uneven_feedback: the same, all 5 minutes late": LosesZeros(delay=300),
    "uneven_feedback: B loses a tenth of its zeros": LosesZeros(share=0.1),
    "ignored_feedback: 37% of clicks miss their window": Slow(fields=WINDOW, mean_delay=1_800),
    "ignored_feedback: 30% of units are misspelt": Misspells(),
    "ignored_feedback: 10% of visitors are 'undefined'": Undefined(),
    "ignored_feedback: 0 first and then the click, with no window": ZeroFirst(steps=50),
    "no_feedback: nothing is reported": Mute(steps=130, visitors=5),
    "selective_withdrawal: bots' clicks have counted, their zeros not": Withdraws(zero_delay=60),
    "import_overlap: a log of the live traffic": ImportsOwnLog(),
    "import_disagrees: 20% imported, now 10% against 13%, pooled": ImportsHistory(
        TEN_AND_THIRTEEN, {"seasonal": False}, rate=0.2
    ),
}


def main():
    args = arguments(__doc__)
    seeds = args.seeds or SEEDS
    header("Healthy client", "Runs", "Decided", "Any warning", "Which")
    for name, client in selected(HEALTHY, args):
        runs = over_seeds(partial(warnings_until_the_end, client), seeds)
        seen, decided = zip(*runs, strict=True)
        row(name, seeds, sum(decided), sum(map(bool, seen)), ", ".join(sorted(set().union(*seen))))

    header("Warning", "Habit", "Runs", "Decided", "Warned by then")
    for name, client in selected(FAULTY, args):
        code, habit = name.split(": ")
        runs = over_seeds(partial(warnings_until_the_end, client), seeds)
        seen, decided = zip(*runs, strict=True)
        row(f"`{code}`", habit, seeds, sum(decided), sum(code in codes for codes in seen))


if __name__ == "__main__":
    main()
