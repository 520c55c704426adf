"""What a client's bad habits do to the decision, and what holds cost a healthy client."""

import heapq
import itertools
from dataclasses import dataclass, field
from functools import partial
from typing import get_args

import numpy as np

from benchmarks.engine.runner import arguments, header, over_seeds, row, selected
from pfws_engine.hosting import HoldCode
from pfws_engine.simulation.runs import Run
from service.experiments.lifecycle.accepting import OwnCode
from service.experiments.outcomes.feedback import TAKE
from service.experiments.outcomes.reports import Report
from service.experiments.outcomes.withdrawing import WITHDRAW
from tests.harness.experiment import CLICKS, GAUSSIAN, ONE
from tests.harness.in_process import START, InProcess

SEEDS = 200
STEP_SECONDS = 30
WINDOW = {"window": {"seconds": 1_800, "default_reward": 0}}
SHORT_TTL = {"assignment_ttl_seconds": 300}
AMOUNTS = {"model": "bounded", "low": 0, "high": 100}
RATES = {"a": 0.30, "b": 0.22}


@dataclass(frozen=True)
class Client:
    """A site with some visitors every half minute, which reports each by its unit."""

    rates: dict = field(default_factory=lambda: RATES)
    fields: dict = field(default_factory=dict)
    visitors: int = 50
    steps: int = 400

    def begin(self, experiment, rng):
        """Before the first visitor."""

    def season(self, step):
        return 1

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


class OnlyOrders(Client):
    """The arm that sells less has the larger baskets, and earns less."""

    def reports(self, unit, arm, click, rng):
        return [(0, unit, rng.normal(50 if arm == "a" else 55, 5))] * click


class SlowForTheBest(Client):
    """The better arm's clicks take 45 minutes on average, so half of them miss their window."""

    def reports(self, unit, arm, click, rng):
        return [(rng.exponential(2_700 if arm == "a" else 120), unit, 1)] * click


class Cycling(Client):
    def season(self, step):
        return 1 + 0.3 * np.sin(step / 5)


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


def run(client, has_holds, seed):
    """It is wrong if it decides for any arm but the best. `held_by` is its last hold, if any."""
    rng, numbers, waiting = np.random.default_rng(seed), itertools.count(), []
    fields = {"structure": ONE, "arms": [*client.rates], "reward": CLICKS, **client.fields}
    experiment = InProcess(id="x", seed=seed, **fields)
    if not has_holds:
        experiment.accept(*get_args(HoldCode), *get_args(OwnCode))
    client.begin(experiment, rng)
    held_by = ()
    for step in range(client.steps):
        units = [client.unit(next(numbers), rng) for _ in range(client.visitors)]
        served = []
        for unit, one in zip(units, experiment.enrol(units), strict=True):
            (arm,) = one.action
            served.append(
                (one, click := int(rng.random() < client.season(step) * client.rates[arm]))
            )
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
        held_by = experiment.record.assessment.held_by or held_by
        if experiment.record.status != "running":
            break
    record, best = experiment.record, (max(client.rates, key=client.rates.get),)
    is_decided = record.decision is not None
    is_wrong = is_decided and record.answer != best
    return Run(record.intake.assigned, is_decided, record.answer, is_wrong, held_by=held_by)


FOUR = {"a": 0.30, "b": 0.22, "c": 0.2, "d": 0.1}
TEN_AND_THIRTEEN = {"a": 0.10, "b": 0.13}
HEALTHY = {
    "Prompt feedback on a cycle": Cycling(),
    "Every report sent twice": Twice(),
    "Four arms, all 5 minutes late on average": Slow(FOUR),
    "One assignment in 50 is never answered": Slow(mean_delay=0, loss=0.02, fields=SHORT_TTL),
    "A window, clicks only, 5 minutes late": Slow(fields=WINDOW),
    "A window, 0 first and then the click": ZeroFirst(fields=WINDOW),
    "Bots withdrawn, whatever they did": Withdraws(),
    "An import with today's mean": ImportsHistory(TEN_AND_THIRTEEN),
}
FAULTY = {
    "An arm loses half its zeros": LosesZeros(fields=SHORT_TTL, steps=40),
    "Only orders are reported": OnlyOrders(RATES, SHORT_TTL | {"reward": AMOUNTS}, 200, 30),
    "Only orders, with σ declared": OnlyOrders(RATES, {"reward": GAUSSIAN | {"sigma": 5}}),
    "Nothing is reported, with a window and an ε": Mute(
        {"a": 0.22, "b": 0.3}, WINDOW | {"epsilon": 0.02}, steps=120
    ),
    "The best arm's clicks miss their window": SlowForTheBest(fields=WINDOW),
    "37% of all clicks miss their window": Slow(fields=WINDOW, mean_delay=1_800),
    "30% of units are misspelt": Misspells(),
    "10% of visitors are 'undefined'": Undefined(),
    "0 first and then the click, with no window": ZeroFirst(steps=50),
    "Bots' clicks have counted, and their zeros not": Withdraws(zero_delay=60),
    "A log of the live traffic is imported": ImportsOwnLog(),
    "20% is imported for an arm at 10%, pooled": ImportsHistory(
        TEN_AND_THIRTEEN, {"seasonal": False}, rate=0.2
    ),
}


def main():
    args = arguments(__doc__)
    seeds = args.seeds or SEEDS
    header("Healthy client", "Runs", "Decided", "Held for good", "Rounds, over those with no holds")
    for name, client in selected(HEALTHY, args):
        runs = over_seeds(partial(run, client, True), seeds)
        free = [run(client, False, seed) if one.held_by else one for seed, one in enumerate(runs)]
        ratio = sum(one.rounds for one in runs) / sum(one.rounds for one in free)
        held = sum(bool(one.held_by) and not one.decided for one in runs)
        row(name, seeds, sum(one.decided for one in runs), held, f"{ratio:.3f}")

    header("Habit", "Runs", "Right", "Wrong", "Held", "Undecided")
    for name, client in selected(FAULTY, args):
        runs = over_seeds(partial(run, client, True), seeds)
        wrong, decided = sum(one.wrong for one in runs), sum(one.decided for one in runs)
        held = sum(bool(one.held_by) and not one.decided for one in runs)
        row(name, seeds, decided - wrong, wrong, held, seeds - decided - held)


if __name__ == "__main__":
    main()
