"""The landing page from its first visitor to its decision, over HTTP, with units and a window."""

from itertools import count

import numpy as np

from benchmarks.engine.factorial import DAILY, landing_page
from benchmarks.engine.runner import arguments, header, row
from benchmarks.service.setting import DATABASES, serving
from tests.harness.experiment import Experiment

INTERCEPT = 0.04
BATCH = 1_000
WINDOW = {"seconds": 10, "default_reward": 0}


def visit(experiment, means, first, rng):
    """A batch of new visitors. Only those who buy are reported."""
    units = [f"visitor-{number}" for number in range(first, first + BATCH)]
    season = 1 + DAILY["growth"] * DAILY["shape"](np.arange(first, first + BATCH) / DAILY["span"])
    pages = experiment.batch(units=units)
    rates = [INTERCEPT + sum(means[arm] for arm in page["action"]) for page in pages]
    buyers = np.array(units)[rng.random(BATCH) < season * rates].tolist()
    items = [{"experiment_id": experiment.id, "unit": unit, "reward": 1} for unit in buyers]
    experiment.report_all(items)
    return pages[-1]["status"]


def main():
    args = arguments(__doc__, data=True)
    page = landing_page(args.data)
    baseline = [name for name in page.means if name.endswith("-0")]
    header("Database", "Counted", "Enrolled", "Regret", "Lift", "Guarantee", "Warnings")
    for name in filter(lambda name: args.only in name, DATABASES):
        with serving(name) as server:
            fields = page.definition | {"window": WINDOW, "baseline": baseline}
            experiment, rng = Experiment.create(server.http, **fields), np.random.default_rng(0)
            for first in count(0, BATCH):
                if visit(experiment, page.means, first, rng) != "running":
                    break
            decision = experiment.view()["decision"]
        truth = page.world(intercept=INTERCEPT).truth
        regret = truth.regret(page.problem().measured_mask(decision["action"], "action"))
        lift = "{value:.4f}, from {lower:.4f} to {upper:.4f}".format(**decision["lift"])
        codes = ", ".join(one["code"] for one in decision["warnings"]) or "None"
        counts = (f"{decision['rounds']:,}", f"{first:,}")
        row(name, *counts, f"{regret:.3f}", lift, decision["guarantee"], codes)


if __name__ == "__main__":
    main()
