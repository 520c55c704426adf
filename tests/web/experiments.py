"""Experiments of every structure, and simulated traffic for them."""

import random
import secrets

GAUSSIAN = {"model": "gaussian", "sigma": 1.0}
HOSTILE = '<img src=x onerror="window.wasRun=true">'


def edges(*pairs):
    """Arms from strings such as "a b", or "a b name"."""
    parts = [pair.split() for pair in pairs]
    return [
        {"name": name[0] if name else f"{a}-{b}", "source": a, "target": b} for a, b, *name in parts
    ]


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
        "arms": edges(
            "a b", "b a twin", "b c", "c d", "d a", "d e", "e c", "e e loop", "x y", "x y spare"
        ),
    },
    "matching": {
        "structure": {"kind": "matching"},
        "arms": edges("ann x", "ann y", "ann y again", "bob x", "z bob", "cy y", "cy z", "cy w"),
    },
    "path": {
        "structure": {"kind": "path", "source": "s", "target": "t"},
        "arms": edges("s a rail", "s a road", "s b", "a c", "b c", "c t", "a t", "s t", "b dead"),
    },
    "explicit": {
        "structure": {
            "kind": "explicit",
            "actions": [["a", "b"], ["b", "c"], ["a", "c", "d"], ["d"]],
        },
        "arms": ["a", "b", "c", "d", "idle"],
    },
}


def create(http, kind="top_m", **fields):
    definition = {
        "id": f"e{secrets.token_hex(4)}",
        "reward": GAUSSIAN,
        **STRUCTURES[kind],
        **fields,
    }
    reply = http.post("/experiments", json=definition)
    assert reply.status_code == 201, reply.text
    return definition["id"]


def view_of(http, experiment):
    return http.get(f"/experiments/{experiment}").json()


def observe(http, experiment, rounds, means=None, noise=0.3):
    """Report rounds that each hold every arm of `means`. By default the arms are close."""
    draws = random.Random(rounds)
    if means is None:
        means = {arm["name"]: draws.random() / 4 for arm in view_of(http, experiment)["arms"]}
    items = [
        {
            "experiment_id": experiment,
            "event_id": secrets.token_hex(8),
            "rewards": {name: draws.gauss(mean, noise) for name, mean in means.items()},
        }
        for _ in range(rounds)
    ]
    results = http.post("/feedback/batch", json={"items": items}).json()["results"]
    assert all("accepted" in result for result in results), results[0]
