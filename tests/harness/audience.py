"""Visitors for an experiment in process, each with a level that explains half of the variance."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from service.experiments.outcomes.feedback import TAKE
from service.experiments.outcomes.reports import Report
from tests.harness.experiment import CLICKS, ONE
from tests.harness.in_process import InProcess

KINDS = {"score": "number", "tier": "category"}
SPREAD = math.sqrt(0.5)
REGULARS, RATE = 0.2, 0.2  # the share of visitors who click often, and the overall rate
GROWTH, SMALLEST_BATCH = 0.03, 20


def telling(levels, rng, elapsed):
    """Like the others, it gives the attributes of visitors with these levels."""
    return [{"score": level, "tier": "high" if level > 0.5 else "low"} for level in levels.tolist()]


def useless(levels, rng, elapsed):
    return telling(rng.normal(size=len(levels)), rng, elapsed)


def drifting(levels, rng, elapsed):
    """The scale and the origin keep moving, so each fit is out of date."""
    return telling((1 + elapsed / 300) * levels + elapsed / 200, rng, elapsed)


def partly_missing(levels, rng, elapsed):
    """Those with a high level hide it more often."""
    is_hidden = rng.random(len(levels)) < np.where(levels > 0.5, 0.6, 0.2)
    told = zip(telling(levels, rng, elapsed), is_hidden, strict=True)
    return [{} if hides else attributes for attributes, hides in told]


def misleading(levels, rng, elapsed):
    """It teaches the fit one sign and then turns to the other, with some huge values too."""
    sign = (-1) ** int(math.log2(1 + elapsed / 50))
    return telling(sign * levels * np.where(rng.random(len(levels)) < 0.02, 1e9, 1), rng, elapsed)


@dataclass(frozen=True)
class Audience:
    """Rewards are clicks or amounts. With `describe` None, no attributes are declared."""

    lifts: tuple[float, ...]
    clicks: bool = False
    describe: Callable | None = telling

    @property
    def arms(self):
        return ["control", *(f"v{place}" for place in range(1, len(self.lifts)))]

    def experiment(self, seed=0, **fields):
        reward, kinds = CLICKS if self.clicks else {"model": "gaussian"}, self.describe and KINDS
        defined = {"arms": self.arms, "structure": ONE, "reward": reward, "attributes": kinds or {}}
        return InProcess(id="audience", seed=seed, **defined | fields)

    def levels(self, count, rng):
        if not self.clicks:
            return SPREAD * rng.normal(size=count)
        return RATE + SPREAD * ((rng.random(count) < REGULARS) - REGULARS)

    def rewards(self, levels, arms, rng):
        means = levels + np.array(self.lifts)[arms]
        if self.clicks:
            return 1.0 * (rng.random(len(means)) < means)
        return 10 + means + SPREAD * rng.normal(size=len(means))

    def visit(self, experiment, count):
        """Returns each visitor's unit, what they were served, and their reward."""
        first, seed = experiment.record.intake.assigned, experiment.experiment.definition.seed
        rng, own_rng = np.random.default_rng([seed, first]).spawn(2)
        units, levels = [f"u{first + place}" for place in range(count)], self.levels(count, rng)
        served = experiment.enrol(units, self.describe and self.describe(levels, own_rng, first))
        arms = [self.arms.index(one.action[0]) for one in served]
        visits = list(zip(units, served, self.rewards(levels, arms, rng).tolist(), strict=True))
        reports = [Report({one.action[0]: value}, one.assignment_id) for _, one, value in visits]
        experiment.run_all(TAKE, [report for report in reports if report.round_id])
        experiment.now += 1
        return visits

    def play(self, seed, most=math.inf, **fields):
        """The experiment, once it has ended or had `most` visitors."""
        experiment = self.experiment(seed, **fields)
        while experiment.record.status == "running" and experiment.record.rounds < most:
            self.visit(experiment, max(int(GROWTH * experiment.record.rounds), SMALLEST_BATCH))
        return experiment
