"""How surely and how soon each warning shows, through the public loop."""

from functools import partial

import numpy as np

from benchmarks.engine import deliveries, draws, instances, movements
from benchmarks.engine.instances import BERNOULLI
from benchmarks.engine.runner import arguments, header, over_seeds, row, selected
from benchmarks.engine.scenario import Scenario, run

SEEDS = 40
LADDER = np.array([3, 2, 1, 0, -1, -3])
SECOND = LADDER == 2
GAUSSIAN = instances.top(2, 0.07 * LADDER)
RARE_CLICKS = instances.top(2, 0.02 + 0.004 * LADDER).but(reward=BERNOULLI)

gaussian = partial(Scenario, GAUSSIAN, draw=draws.normal, batch_share=0.1)
clicks = partial(Scenario, RARE_CLICKS, batch_share=0.1)
pooled_clicks = partial(Scenario, RARE_CLICKS.but(seasonal=False), batch_share=0.1, budget=20_000)
FAULTS = {
    "drift: all means rise by 0.2σ at round 2,000": gaussian(
        move=partial(movements.stepping, 2_000, 0.2)
    ),
    "drift: one mean falls by 0.3σ at round 2,000": gaussian(
        move=partial(movements.stepping, 2_000, -0.3 * SECOND)
    ),
    "drift: a cycle of ±0.2σ every 2,000 rounds": gaussian(
        move=partial(movements.cycling, 0.2, 2_000)
    ),
    "drift: pooled clicks go from 2% to 4% at round 2,000": pooled_clicks(
        move=partial(movements.stepping, 2_000, 0.02)
    ),
    "drift: the same at round 10,000": pooled_clicks(
        move=partial(movements.stepping, 10_000, 0.02)
    ),
    "correlation: 0.3 between the two arms of a round": gaussian(
        draw=partial(draws.correlated, 0.3), budget=3_000
    ),
    "copied_outcome: gaussian": gaussian(draw=partial(draws.copied, draws.normal), budget=1_000),
    "copied_outcome: clicks near 3%": clicks(
        draw=partial(draws.copied, draws.clicks), budget=3_000
    ),
    "missing_zeros: clicks near 2%": clicks(lose=deliveries.zeros, budget=3_000),
    "missing_feedback: 70% of all rewards are lost": clicks(
        lose=partial(deliveries.at_random, 0.7), budget=3_000
    ),
    "spread_above_sigma: 1.5 times the declared σ": gaussian(
        draw=partial(draws.normal, sigma=1.5), budget=3_000
    ),
    "uneven_feedback: one arm loses 30%, the others 10%": clicks(
        lose=partial(deliveries.at_random, 0.1 + 0.2 * SECOND), budget=5_000
    ),
    "uneven_feedback: the same, pooled": gaussian(
        lose=partial(deliveries.at_random, 0.1 + 0.2 * SECOND), budget=5_000
    ),
    "near_tie: two equal gaussian arms": Scenario(
        instances.top(1, [0, 0, -0.5]), draws.normal, batch_share=0.1, budget=40_000
    ),
}


def main():
    args = arguments(__doc__)
    header("Warning", "Fault", "Budget", "Runs", "Warned", "Median round")
    for name, scenario in selected(FAULTS, args):
        code, fault = name.split(": ")
        outcomes = over_seeds(partial(run, scenario, watch_warnings=True), args.seeds or SEEDS)
        times = [one.warned_at[code] for one in outcomes if code in one.warned_at]
        median = f"{np.median(times):,.0f}" if times else ""
        row(f"`{code}`", fault, f"{scenario.budget:,}", len(outcomes), len(times), median)


if __name__ == "__main__":
    main()
