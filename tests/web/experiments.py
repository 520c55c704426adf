"""Experiments of every structure, and rewards for them."""

import random
import secrets

from tests.harness.experiment import CLICKS, ONE, edges, ok

WEB_TEST = {
    "structure": ONE,
    "arms": ["control", "green"],
    "baseline": ["control"],
    "reward": CLICKS,
}
STRUCTURES = {
    "top_m": {"structure": {"kind": "top_m", "m": 2}, "arms": ["news", "sport", "video", "food"]},
    "slots": {
        "structure": {"kind": "slots", "picks": {"code": 2}},
        "arms": [
            {"name": f"{slot}/{model}", "slot": slot}
            for slot in ("plan", "code", "review")
            for model in ("small", "medium", "large")
        ],
    },
    "spanning_tree": {
        "structure": {"kind": "spanning_tree"},
        "arms": edges("ab", "ba", "bc", "cd", "da", "de", "ec", "ee", "xy", "xy again"),
    },
    "matching": {
        "structure": {"kind": "matching"},
        "arms": edges("ax", "ay", "ay again", "bx", "bz", "cy", "cz", "cw"),
    },
    "path": {
        "structure": {"kind": "path", "source": "s", "target": "t"},
        "arms": edges("sa", "sa again", "sb", "ac", "bc", "ct", "at", "st", "bd"),
    },
    "explicit": {
        "structure": {"kind": "explicit", "actions": [["a", "b"], ["b", "c"], ["a", "c", "d"]]},
        "arms": ["a", "b", "c", "d", "idle"],
    },
}


def observe(experiment, rounds, means=None):
    """Report rounds that each hold every arm. By default the arms are too close to decide."""
    rng = random.Random(rounds)
    means = means or {name: rng.random() / 4 for name in experiment.arms("mean")}
    experiment.report_all(
        [
            experiment.item(
                {name: rng.gauss(mean, 0.3) for name, mean in means.items()},
                event_id=secrets.token_hex(8),
            )
            for _ in range(rounds)
        ]
    )


def import_clicks(experiment, visitors, **clicks):
    """So many visitors to each arm, of whom exactly so many clicked."""
    rows = "".join(f"{arm},{visitors},{count}\n" for arm, count in clicks.items())
    ok(experiment.upload(f"arm,visitors,reward\n{rows}", trials_column="visitors"))


def serve_visitors(experiment, count, feedback_for):
    """`feedback_for(action)` gives the fields of each visitor's feedback."""
    experiment.report_all(
        [
            {"experiment_id": experiment.id, "assignment_id": one["assignment_id"]}
            | feedback_for(one["action"])
            for one in experiment.batch(count)
            if one["assignment_id"]
        ]
    )
