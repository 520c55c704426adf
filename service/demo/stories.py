"""The demo's experiments, each with the invented truth that its visitors follow."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Story:
    definition: dict[str, Any]
    means: dict[str, float]
    draw: Callable[[random.Random, float], float]  # one reward around a mean
    rounds_per_second: int

    def feedback(self, rng: random.Random, action: list[str]) -> dict[str, Any]:
        """One visitor's rewards, as a request has them."""
        if self.definition.get("feedback") == "total":
            return {"reward": self.draw(rng, sum(self.means[arm] for arm in action))}
        return {"rewards": {arm: self.draw(rng, self.means[arm]) for arm in action}}


def _yes_or_no(rng: random.Random, rate: float) -> float:
    return float(rng.random() < rate)


def _stars(rng: random.Random, mean: float) -> float:
    return 1 + sum(_yes_or_no(rng, (mean - 1) / 4) for _ in range(4))


def _edges(means: dict[tuple[str, str], float], joint: str) -> tuple[list[Any], dict[str, float]]:
    arms = [{"name": joint.join(ends), "source": ends[0], "target": ends[1]} for ends in means]
    return arms, {joint.join(ends): mean for ends, mean in means.items()}


def _homepage() -> Story:
    click_rates = {
        "Top stories": 0.34,
        "Weather": 0.29,
        "Recipes": 0.19,
        "Sport": 0.18,
        "Puzzles": 0.17,
        "Podcasts": 0.15,
        "Travel": 0.10,
        "Opinion": 0.07,
    }
    definition = {
        "id": "demo.homepage",
        "description": "Which two modules get the most clicks? Simulated visitors.",
        "structure": {"kind": "top_m", "m": 2},
        "arms": list(click_rates),
        "reward": {"model": "bernoulli"},
        "baseline": ["Top stories", "Opinion"],
        "seed": 1,
    }
    return Story(definition, click_rates, _yes_or_no, rounds_per_second=60)


def _route() -> Story:
    arms, milliseconds = _edges(
        {
            ("Lisbon", "Madrid"): 14,
            ("Lisbon", "London"): 33,
            ("Madrid", "Paris"): 21,
            ("Madrid", "Milan"): 29,
            ("London", "Amsterdam"): 11,
            ("London", "Paris"): 10,
            ("Paris", "Frankfurt"): 12,
            ("Amsterdam", "Frankfurt"): 9,
            ("Amsterdam", "Berlin"): 18,
            ("Milan", "Vienna"): 17,
            ("Frankfurt", "Berlin"): 12,
            ("Frankfurt", "Vienna"): 14,
            ("Berlin", "Warsaw"): 13,
            ("Vienna", "Warsaw"): 14,
        },
        " → ",
    )
    definition = {
        "id": "demo.route",
        "description": "The fastest route from Lisbon to Warsaw, in ms. Simulated probes.",
        "structure": {"kind": "path", "source": "Lisbon", "target": "Warsaw", "directed": True},
        "arms": arms,
        "goal": "minimize",
        "reward": {"model": "gaussian", "sigma": 6.0},
        "seed": 2,
    }
    return Story(definition, milliseconds, lambda rng, mean: rng.gauss(mean, 6), 8)


def _menu() -> Story:
    courses = {
        "Starter": {"Tomato soup": 3.6, "Burrata": 4.1, "Beetroot salad": 3.9},
        "Main": {"Mushroom risotto": 4.2, "Roast chicken": 4.05, "Sea bass": 3.7, "Dal": 3.9},
        "Dessert": {"Lemon tart": 4.3, "Tiramisu": 4.1, "Sorbet": 3.5},
    }
    definition = {
        "id": "demo.set-menu",
        "description": "The best-rated dish for each course, from 1 to 5 stars. Simulated diners.",
        "structure": {"kind": "slots"},
        "arms": [{"name": dish, "slot": slot} for slot, menu in courses.items() for dish in menu],
        "reward": {"model": "bounded", "low": 1, "high": 5},
        "seed": 3,
    }
    ratings = {dish: mean for menu in courses.values() for dish, mean in menu.items()}
    return Story(definition, ratings, _stars, rounds_per_second=12)


def _wireless() -> Story:
    arms, throughputs = _edges(
        {
            ("Library", "Town hall"): 88,
            ("Library", "School"): 74,
            ("Library", "Market"): 71,
            ("Town hall", "Market"): 92,
            ("Town hall", "Station"): 66,
            ("School", "Market"): 72,
            ("School", "Clinic"): 81,
            ("Market", "Station"): 77,
            ("Market", "Clinic"): 62,
            ("Station", "Harbour"): 85,
            ("Clinic", "Harbour"): 70,
        },
        " – ",
    )
    definition = {
        "id": "demo.wireless",
        "description": "Radio links that join a town with the most Mbit/s. Simulated readings.",
        "structure": {"kind": "spanning_tree"},
        "arms": arms,
        "reward": {"model": "gaussian"},
        "seed": 4,
    }
    return Story(definition, throughputs, lambda rng, mean: rng.gauss(mean, 12), 12)


def _landing_page() -> Story:
    parts = {
        "Headline": {"Welcome": 0.05, "Save an hour a day": 0.17, "Ready to start?": 0.08},
        "Image": {"Screenshot": 0.04, "Team photo": 0.12},
        "Button": {"Sign up": 0.03, "Try it free": 0.13},
    }
    definition = {
        "id": "demo.landing-page",
        "description": "The page with the most sign-ups, by one outcome each. Simulated visitors.",
        "structure": {"kind": "slots"},
        "arms": [{"name": name, "slot": slot} for slot, names in parts.items() for name in names],
        "feedback": "total",
        "reward": {"model": "bernoulli"},
        "baseline": ["Welcome", "Screenshot", "Sign up"],
        "epsilon": 0.02,
        "seed": 5,
    }
    effects = {name: effect for names in parts.values() for name, effect in names.items()}
    return Story(definition, effects, _yes_or_no, rounds_per_second=16)


def _checkout() -> Story:
    rates = {"Proceed to checkout": 0.085, "Buy now": 0.135, "Continue": 0.105}
    definition = {
        "id": "demo.checkout-button",
        "description": "Which label brings the most orders? Simulated visitors.",
        "structure": {"kind": "top_m", "m": 1},
        "arms": list(rates),
        "reward": {"model": "bernoulli"},
        "baseline": ["Proceed to checkout"],
        "seed": 6,
    }
    return Story(definition, rates, _yes_or_no, rounds_per_second=40)


STORIES = (_homepage(), _landing_page(), _route(), _menu(), _wireless(), _checkout())
