"""The CPU time of an engine step, against that of another checkout. The two take turns."""

import json
import os
import sys
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI, DEFAULTS, RATINGS, UNKNOWN_SIGMA
from benchmarks.engine.runner import header, parser, row, selected

TURNS = 15
TIMER = Path(__file__).with_name("step_timer.py")


def cases(data):
    """Each instance, and a number of rounds that is short of its stop."""

    def top_5(name):
        return instances.load(data, name, kind="top_m", m=5)

    models = top_5("topm_mmlupro_models").but(reward=BERNOULLI, epsilon=0.01)
    matching = instances.load(data, "matching_mmlupro_5x5", kind="matching")
    headlines = instances.load(data, "slots_upworthy_packages", kind="slots")
    return {
        "tree, 25 edges": (instances.load(data, "paper_tree_25", kind="spanning_tree"), 2_000),
        "top 10 of 60, unknown σ": (instances.TOP_10_OF_60.but(reward=UNKNOWN_SIGMA), 800),
        "10 × 10 matching": (instances.matching(instances.random_means((10, 10))), 2_000),
        "six slots of two tied arms": (instances.slots(np.zeros((6, 2))).but(epsilon=0.3), 2_400),
        "two click rates": (instances.A_B, 20_000),
        "eight variants": (instances.EIGHT_VARIANTS, 20_000),
        "top 5 models": (models, 6_000),
        "top 5 models, `correlated`": (models.but(reward=BERNOULLI | {"correlated": True}), 6_000),
        "top 5 models, pooled": (models.but(seasonal=False), 6_000),
        "top 5 models, `seasonal`": (models.but(seasonal=True), 6_000),
        "top 5 cuisines": (top_5("topm_cuisine_ratings").but(reward=RATINGS, epsilon=0.05), 8_000),
        "headlines": (headlines.but(reward=BERNOULLI, epsilon=0.002), 20_000),
        "5 × 5 matching of models": (matching.but(reward=BERNOULLI, epsilon=0.01), 20_000),
    }


def timer(checkout):
    variables = os.environ | {"PYTHONPATH": str(checkout)}
    return Popen([sys.executable, "-P", TIMER], stdin=PIPE, stdout=PIPE, text=True, env=variables)


def ask(process, line=""):
    print(line, file=process.stdin, flush=True)
    return [float(seconds) for seconds in process.stdout.readline().split()]


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--checkout", type=Path, required=True, help="the other version's folder")
    args = options.parse_args()
    header("Instance", "Step", "Applying it", "The other's step", "Ratio", "With applying")
    with timer(TIMER.parents[2]) as ours, timer(args.checkout) as theirs:
        for name, (case, rounds) in selected(cases(args.data), args):
            run = {"definition": DEFAULTS | case.definition, "means": case.means, "rounds": rounds}
            for process in (ours, theirs):
                ask(process, json.dumps(run))
            times = 1e3 * np.array([(ask(ours), ask(theirs)) for _ in range(TURNS)])
            (own, applying), (other, others_applying) = times.transpose(1, 2, 0)
            ratios = own / other, (own + applying) / (other + others_applying)
            row(
                name,
                *(f"{np.median(each):.2f} ms" for each in (own, applying, other)),
                *(f"{np.median(ratio):.2f}" for ratio in ratios),
            )


if __name__ == "__main__":
    main()
