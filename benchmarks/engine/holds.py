"""Whether the `interaction` hold stops wrong decisions, and what holds cost healthy runs."""

from functools import partial
from unittest.mock import patch

from benchmarks.engine import deliveries, instances, movements
from benchmarks.engine.instances import BERNOULLI, best_of
from benchmarks.engine.loops import SummedLoop
from benchmarks.engine.runner import arguments, header, over_seeds, row, selected
from benchmarks.engine.scenario import Scenario, run
from pfws_engine.loop import stepping
from pfws_engine.methods.randomised.analysis import RandomisedAnalysis

SEEDS = 200
FACTORIAL = {"reward": BERNOULLI, "feedback": "total", "interactions": False, "epsilon": 0.002}


def clash(played):
    """The pages then convert at 4.0, 4.9, 4.9 and 4.6%."""
    return -0.012 * (played[..., 1] & played[..., 3])


summed = partial(Scenario, loop=SummedLoop, budget=10**6, smallest_batch=400, batch_share=0.2)
PAGE = instances.slots([[0.02, 0.029]] * 2).but(**FACTORIAL)
CYCLE = partial(movements.cycling, 0.005, 10_000)
SCENARIOS = {
    "A 2 × 2 page whose variants clash": summed(PAGE, interaction=clash, batch_share=0.03),
    "Healthy: the same, additive, on a cycle, late": summed(
        PAGE, move=CYCLE, delay=partial(deliveries.after, deliveries.LATE), patient=True
    ),
    "Healthy: one of 3, on a cycle, 1% strays": summed(
        best_of(0.04, 0.05, 0.042).but(epsilon=0.004),
        move=CYCLE,
        delay=partial(deliveries.strays, 0.01),
    ),
}


def with_and_without(scenario, seed):
    """A run that was never held is the same without holds."""
    if not (outcome := run(scenario, seed)).held_by:
        return outcome, outcome
    with (
        patch.object(stepping, "with_holds", lambda problem, state, look: look),
        patch.object(RandomisedAnalysis, "suspect_losses", ()),
    ):
        return outcome, run(scenario, seed)


def main():
    args = arguments(__doc__)
    columns = "Wrong", "Ever held", "Held for good", "Wrong without holds", "Rounds over theirs"
    header("World", "Runs", *columns)
    for name, scenario in selected(SCENARIOS, args):
        pairs = over_seeds(partial(with_and_without, scenario), args.seeds or SEEDS)
        held, free = zip(*pairs, strict=True)
        row(
            name,
            len(held),
            sum(one.wrong for one in held),
            sum(bool(one.held_by) for one in held),
            sum(bool(one.held_by) and not one.decided for one in held),
            sum(one.wrong for one in free),
            f"{sum(one.rounds for one in held) / sum(one.rounds for one in free):.3f}",
        )


if __name__ == "__main__":
    main()
