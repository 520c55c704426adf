"""Replays the ASOS Digital Experiments' metric 1 with a relative tolerance, beside GrowthBook.

Each row of the data is a running total. Its new users are one epoch, with the conversions that came
meanwhile, and there is a look after each. A row that no clicks of its new users could explain waits
for the next.
"""

import csv
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.engine.runner import arguments, header, row
from benchmarks.engine.sums import after_epoch
from benchmarks.engine.ties import growthbook_finding
from pfws_engine import Problem, assess, start
from pfws_engine.methods.randomised.lottery import GroupLottery

TOLERANCE = 0.01
PILOT_EPOCH = 200  # users


@dataclass(frozen=True)
class Totals:
    """The arrays have the control first."""

    day: float
    users: np.ndarray
    conversions: np.ndarray


def comparisons(folder):
    found = defaultdict(list)
    with (folder / "asos_experiments.csv").open(newline="") as file:
        for line in csv.DictReader(file):
            if line["metric_id"] == "1":
                users, means = (
                    np.array([float(line[f"{name}_{side}"]) for side in "ct"])
                    for name in ("count", "mean")
                )
                totals = Totals(float(line["time_since_start"]), users, (users * means).round())
                if users.all():
                    found[line["experiment_id"], line["variant_id"]].append(totals)
    return [sorted(rows, key=lambda totals: totals.day) for rows in found.values()]


def engine(rows, **fields):
    """Its finding and the totals at that moment, or None. The chances are the last row's shares."""
    problem = Problem({"arms": ["control", "variant"], "delta": 0.05, **fields})
    shares = rows[-1].users / rows[-1].users.sum()
    lottery = GroupLottery.of(np.zeros(2, dtype=np.intp), shares, shares, floors=0.0)
    state, users, conversions = start(problem, patient=True), np.zeros(2), np.zeros(2)
    for totals in rows:
        new, clicks = totals.users - users, totals.conversions - conversions
        if (new < 1).any() or (clicks < 0).any() or (clicks > new).any():
            continue
        while state.randomised.aim is None and new.sum() > 2 * PILOT_EPOCH:
            part = np.maximum((new * PILOT_EPOCH / new.sum()).round(), 1)
            state = after_epoch(problem, state, part, clicks * part / new, lottery)
            new, clicks = new - part, clicks * (1 - part / new)
        state = after_epoch(problem, state, new, clicks, lottery)
        users, conversions = totals.users, totals.conversions
        if (assessment := assess(problem, state)).stop:
            return assessment.finding, totals
    return None


def growthbook(rows, tuned=False):
    """Tuned, it has 5% on each side, and is tightest where a fixed test of 0 against ε ends."""
    rate = rows[0].conversions.sum() / rows[0].users.sum()
    settings = {"alpha": 0.05, "tuning": 5_000}
    if tuned:
        settings = {"alpha": 0.1, "tuning": 4 * 3.29**2 * (1 - rate) / (rate * TOLERANCE**2)}
    for totals in rows:
        if finding := growthbook_finding(
            totals.users, totals.conversions, TOLERANCE, "relative", **settings
        ):
            return finding, totals
    return None


METHODS = {
    "`pfws`, `relative_epsilon` 0.01": partial(engine, relative_epsilon=TOLERANCE),
    "GrowthBook, as it comes": growthbook,
    "GrowthBook, tuned": partial(growthbook, tuned=True),
}


def main():
    every = comparisons(arguments(__doc__, data=True).data)
    results = {name: [method(rows) for rows in every] for name, method in METHODS.items()}
    common = [all(found) for found in zip(*results.values(), strict=True)]
    header(
        "Method",
        f"Answered, of {len(every)}",
        "Better",
        "Keep the control",
        "Median day",
        f"Median users, in the {sum(common)} that all answer",
        "Mean share of the users",
    )
    for name, answers in results.items():
        findings = Counter(answer[0] for answer in answers if answer)
        days = [answer[1].day for answer in answers if answer]
        users = [one[1].users.sum() for one, kept in zip(answers, common, strict=True) if kept]
        used = [
            answer[1].users.sum() / rows[-1].users.sum() if answer else 1
            for answer, rows in zip(answers, every, strict=True)
        ]
        counts = findings.total(), findings["better"], findings["keep_baseline"]
        row(
            name,
            *counts,
            f"{np.median(days):g}",
            f"{np.median(users):,.0f}",
            f"{np.mean(used):.0%}",
        )


if __name__ == "__main__":
    main()
