"""What ships past a guardrail, how soon harm is caught, and what confirming costs.

Simulated visitors go straight to the service's own rules, with no server.
"""

from dataclasses import dataclass
from functools import partial

from benchmarks.engine.runner import arguments, header, over_seeds, rounds, row, selected
from pfws_engine.simulation.runs import Run
from tests.harness.in_process import InProcess
from tests.harness.visitors import REFUNDS, SHOP, visit

SEEDS = 200
RATE, TOLERANCE = 0.2, 0.05  # of refunds
BUYS = {"control": 0.1, "new": 0.2, "mild": 0.15}
GROWTH, FEWEST = 0.05, 100  # of the visitors so far, from one look to the next


@dataclass(frozen=True)
class Case:
    """`new` sells best, and raises the refunds by so many times their tolerance."""

    harm: float
    arms: tuple = ("control", "new")
    is_guarded: bool = True


CASES = {
    "No guardrail": Case(0, is_guarded=False),
    "No harm": Case(0),
    "Half the tolerance": Case(0.5),
    "Three quarters": Case(0.75),
    "Just past the tolerance": Case(1.001),
    "Just past it, beside a harmless variant": Case(1.001, tuple(BUYS)),
    "Twice the tolerance": Case(2),
}


def run(case, seed):
    guardrails = [REFUNDS | {"tolerance": TOLERANCE}] * case.is_guarded
    experiment = InProcess(**SHOP | {"seed": seed, "arms": [*case.arms]}, guardrails=guardrails)
    refunds = dict.fromkeys(BUYS, RATE) | {"new": RATE + case.harm * TOLERANCE}
    while (record := experiment.record).status == "running":
        visit(experiment, BUYS, refunds, count=max(int(GROWTH * record.intake.assigned), FEWEST))
    action = record.decision.action if record.decision else ("control",)
    return Run(record.intake.assigned, True, action, action == ("new",) and case.harm > 1)


def main():
    args = arguments(__doc__)
    header("Harm by the best variant", "Runs", "It shipped", "Another did", "Neither", "Visitors")
    for name, case in selected(CASES, args):
        runs = over_seeds(partial(run, case), args.seeds or SEEDS)
        chosen = [sum(one.leader == (arm,) for one in runs) for arm in ("new", "mild", "control")]
        row(name, len(runs), *chosen, rounds(runs))


if __name__ == "__main__":
    main()
