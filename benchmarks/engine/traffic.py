"""Ordinary traffic that misleads pooled means: sales, late and lost rewards, tails, and novelty."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.engine import deliveries, draws, instances, movements, safeguards
from benchmarks.engine.deliveries import LATE, NEVER
from benchmarks.engine.instances import BERNOULLI, FIVE_VARIANTS, UNKNOWN_SIGMA, best_of
from benchmarks.engine.loops import PublicLoop, SummedLoop
from benchmarks.engine.runner import parser, selected
from benchmarks.engine.safeguards import LOW_FLOOR, POOLED, POOLED_UNWATCHED, Variant
from benchmarks.engine.scenario import Scenario, print_table

SEEDS = 100
RATES = np.array(list(FIVE_VARIANTS.means.values()))
long_run = partial(Scenario, loop=SummedLoop, budget=3_000_000, smallest_batch=100)


def both_new(played):
    """Each slot's second variant adds 0.9%, but the two together add only 0.6%."""
    return -0.012 * (played[..., 1] & played[..., 3])


def last_arm(change, arms=5):
    return change * np.eye(arms)[-1]


LOST_ZEROS = long_run(
    best_of(0.12, 0.08),
    delay=partial(deliveries.last_arms_zeros_after, NEVER),
    budget=100_000,
    variants=(safeguards.NO_HOLD,),
)
SAME_RANKING = {
    "A sale": long_run(
        FIVE_VARIANTS,
        move=partial(movements.stepping, 60_000, RATES / 2),
        variants=(POOLED, POOLED_UNWATCHED),
    ),
    "A cycle": long_run(
        FIVE_VARIANTS,
        move=partial(movements.cycling, 0.3 * RATES, 100_000),
        variants=(POOLED, POOLED_UNWATCHED),
    ),
    "Late zeros": long_run(
        FIVE_VARIANTS,
        delay=partial(deliveries.zeros_after, LATE),
        variants=(POOLED, POOLED_UNWATCHED),
    ),
    "Lost zeros": LOST_ZEROS,
    "Lost zeros, which expire": replace(
        LOST_ZEROS,
        delay=partial(deliveries.last_arms_zeros_after, LATE),
        lose=deliveries.last_arms_zeros,
        patient=True,
    ),
    "Withdrawals": long_run(
        best_of(0.042, 0.04),
        move=partial(movements.fading, [0.042, 0.04], 50_000),
        lose=partial(deliveries.at_random, [0, 0.4]),
        variants=(safeguards.NO_HOLD, safeguards.NO_HOLD_OR_REWEIGHTING),
    ),
    "Time-outs": long_run(
        instances.top(1, [0.99 * 100 + 0.01 * 5_000, 120]).but(
            reward=UNKNOWN_SIGMA, goal="minimize"
        ),
        partial(draws.with_extremes, partial(draws.normal, sigma=15), [0.01, 0], 5_000),
        smallest_batch=16,
        variants=(safeguards.NO_WAIT_FOR_TAILS,),
    ),
    "Rare large orders": long_run(
        instances.top(1, [0.03 * 10 + 0.0005 * 1_000, 0.05 * 10]).but(reward=UNKNOWN_SIGMA),
        partial(draws.with_extremes, partial(draws.paying, 10), [0.0005, 0], 1_000),
        variants=(safeguards.NO_WAIT_FOR_TAILS,),
    ),
    "Correlated links": Scenario(
        instances.two_routes(6, 10.5, 10).but(reward={"model": "gaussian", "sigma": 10}),
        partial(draws.correlated, 0.8, sigma=10),
        budget=200_000,
        smallest_batch=2,
        variants=(
            safeguards.NO_EARLY_BOX,
            safeguards.NO_CORRELATION_MONITOR,
            safeguards.NO_BOX_OR_MONITOR,
        ),
    ),
    "A 2 × 2 page that interacts": long_run(
        instances.slots([[0.02, 0.029]] * 2).but(reward=BERNOULLI, feedback="total", epsilon=0.002),
        interaction=both_new,
        variants=(Variant("`interactions: false`", {"interactions": False}),),
    ),
}
# The last arm's mean moves, beside arms at 4.4, 4.2, 4 and 4%, or else at 4.4 and 4%.
ranking_moves = partial(long_run, variants=(LOW_FLOOR,))
mended = partial(long_run, variants=(LOW_FLOOR, safeguards.NO_PLAIN_CHECK))
CHANGING_RANKING = {
    "A fading novelty": ranking_moves(
        best_of(*RATES[:4], 0.038), move=partial(movements.fading, last_arm(0.012), 30_000)
    ),
    "A slow starter": ranking_moves(
        best_of(*RATES[:4], 0.05), move=partial(movements.fading, last_arm(-0.02), 50_000)
    ),
    "Best at weekends": ranking_moves(
        best_of(*RATES[:4], 0.035), move=partial(movements.at_weekends, last_arm(0.025))
    ),
    "Broken at first": mended(
        best_of(*RATES[:4], 0), move=partial(movements.stepping, 20_000, last_arm(0.06))
    ),
    "Broken at first, of three arms": mended(
        best_of(0.044, 0.04, 0), move=partial(movements.stepping, 20_000, last_arm(0.06, arms=3))
    ),
}


def main():
    options = parser(__doc__)
    options.add_argument("--public", action="store_true", help="use no sums, and run no variants")
    args = options.parse_args()
    for title, scenarios in {"World": SAME_RANKING, "Ranking": CHANGING_RANKING}.items():
        chosen = selected(scenarios, args)
        if args.public:
            chosen = [(name, replace(one, loop=PublicLoop, variants=())) for name, one in chosen]
        print_table(title, chosen, args.seeds or SEEDS)


if __name__ == "__main__":
    main()
