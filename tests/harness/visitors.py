"""Visitors for an experiment in process, who buy and ask for refunds at set rates."""

import itertools

import numpy as np

from service.experiments.outcomes.events import TAKE, Event
from service.experiments.results.conclusion import kind_of
from tests.harness.experiment import CLICKS, ONE

HOUR = 3_600
SHOP = {"id": "shop", "seed": 0, "structure": ONE, "reward": CLICKS, "metric": "purchase"}
SHOP |= {"arms": ["control", "new"], "window": {"seconds": HOUR, "default_reward": 0}}
REFUNDS = {"metric": "refund", "reward": CLICKS, "goal": "minimize", "tolerance": 0.04}
REVENUE = {"name": "revenue", "event": "purchase", "aggregate": "sum"}
REVENUE |= {"reward": {"model": "bounded", "low": 0, "high": 100}}
_units = itertools.count()


def visit(experiment, buys, refunds=None, basket=None, count=300):
    """An hour's visitors. Each mapping gives what an arm adds, and a basket is 50 by default."""
    rng = np.random.default_rng(
        [experiment.record.intake.assigned, experiment.experiment.definition.seed]
    )
    units, events = [f"u{next(_units)}" for _ in range(count)], []
    served = experiment.enrol(units)
    for unit, given in zip(units, served, strict=True):
        buy, refund, value = (
            sum((table or {}).get(arm, 0) for arm in given.action)
            for table in (buys, refunds, basket)
        )
        events += [Event(unit, "purchase", value or 50.0, unit)] * (rng.random() < buy)
        events += [Event(unit, "refund", 1.0, unit)] * (rng.random() < refund)
    experiment.run_all(TAKE, events)
    experiment.wait(HOUR)
    return served


def visit_until(experiment, kinds, *rates, **options):
    """Returns the view, once its conclusion is of one of these kinds."""
    for _ in range(200):
        visit(experiment, *rates, **options)
        if kind_of(experiment.record) in kinds:
            return experiment.view()
    raise AssertionError(experiment.view().conclusion)


ENDED = ("best", "better", "no_worse", "keep_baseline", "inconclusive")
