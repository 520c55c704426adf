"""Rounds and errors on instances whose means come from real data, beside an even split."""

import math

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI, RATINGS
from benchmarks.engine.runner import (
    COARSE,
    COMPARISON,
    arguments,
    compare_with_uniform,
    errors,
    header,
    rounds,
    rounds_ratio,
    row,
    runs_of,
    selected,
)

SEEDS = 60
CLICKS = "slots_upworthy_packages"
KILOMETRES = {"reward": {"model": "gaussian", "sigma": 20}, "goal": "minimize", "epsilon": 5}
# Each file's structure, and the rest of its definition.
FILES = {
    "topm_mmlupro_models": ({"kind": "top_m", "m": 5}, {"reward": BERNOULLI, "epsilon": 0.01}),
    "topm_cuisine_ratings": ({"kind": "top_m", "m": 5}, {"reward": RATINGS, "epsilon": 0.05}),
    CLICKS: ({"kind": "slots"}, {"reward": BERNOULLI, "epsilon": 0.002}),
    "slots_mmlupro_routing": ({"kind": "slots"}, {"reward": BERNOULLI, "epsilon": 0.01}),
    "matching_mmlupro_5x5": ({"kind": "matching"}, {"reward": BERNOULLI, "epsilon": 0.01}),
    "path_att_backbone": ({"kind": "path", "source": "SNFN", "target": "NY54"}, KILOMETRES),
    "tree_geant2012": ({"kind": "spanning_tree"}, KILOMETRES),
}


def clicks_as_gaussian(case, bernoulli_runs):
    """Declare the sigma that is safe for any click rate; the noise stays that of the real rates."""
    noise = {name: math.sqrt(rate * (1 - rate)) for name, rate in case.means.items()}
    world = case.but(reward={"model": "gaussian", "sigma": 0.5}).spread(noise).world()
    runs = runs_of(world, len(bernoulli_runs), batch_share=COARSE)
    header("Instance", "`gaussian`, σ = ½", "Wrong", "`bernoulli` over `gaussian`")
    row(CLICKS, rounds(runs), errors(runs), rounds_ratio(bernoulli_runs, runs))


def main():
    args = arguments(__doc__, data=True)
    results = {}
    header("Instance", "Arms", "ε", *COMPARISON)
    for name, (structure, fields) in selected(FILES, args):
        case = instances.load(args.data, name, **structure).but(**fields)
        runs, cells = compare_with_uniform(case, args.seeds or SEEDS)
        row(name, len(case.means), fields["epsilon"], *cells)
        results[name] = case, runs
    if CLICKS in results:
        clicks_as_gaussian(*results[CLICKS])


if __name__ == "__main__":
    main()
