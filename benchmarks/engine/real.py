"""Rounds and errors on instances whose means come from real data, beside an even split."""

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI, RATINGS
from benchmarks.engine.runner import (
    COARSE,
    arguments,
    errors,
    header,
    rounds,
    rounds_ratio,
    row,
    runs_of,
    selected,
)

SEEDS = 40
KILOMETRES = {"reward": {"model": "gaussian", "sigma": 20}, "goal": "minimize", "epsilon": 5}
# Each file's structure, and the rest of its definition.
FILES = {
    "topm_mmlupro_models": ({"kind": "top_m", "m": 5}, {"reward": BERNOULLI, "epsilon": 0.01}),
    "topm_cuisine_ratings": ({"kind": "top_m", "m": 5}, {"reward": RATINGS, "epsilon": 0.05}),
    "slots_upworthy_packages": ({"kind": "slots"}, {"reward": BERNOULLI, "epsilon": 0.002}),
    "slots_mmlupro_routing": ({"kind": "slots"}, {"reward": BERNOULLI, "epsilon": 0.01}),
    "matching_mmlupro_5x5": ({"kind": "matching"}, {"reward": BERNOULLI, "epsilon": 0.01}),
    "path_att_backbone": ({"kind": "path", "source": "SNFN", "target": "NY54"}, KILOMETRES),
    "tree_geant2012": ({"kind": "spanning_tree"}, KILOMETRES),
}


def main():
    args = arguments(__doc__, data=True)
    header("Instance", "Arms", "ε", "`pfws`", "Wrong", "`uniform`", "Wrong", "Ratio")
    for name, (structure, fields) in selected(FILES, args):
        case = instances.load(args.data, name, **structure).but(**fields)
        tuned, even = (
            runs_of(case.but(sampler=sampler).world(), args.seeds or SEEDS, batch_share=COARSE)
            for sampler in ("pfws", "uniform")
        )
        cells = rounds(tuned), errors(tuned), rounds(even), errors(even), rounds_ratio(tuned, even)
        row(name, len(case.means), fields["epsilon"], *cells)


if __name__ == "__main__":
    main()
