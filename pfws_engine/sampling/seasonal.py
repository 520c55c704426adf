"""Seasonal sampling: a small deck, dealt whole again and again, that changes slowly.

Whole decks expose every arm to the same hours. An arm with a small share gets heavy weights,
whose noise later rounds cannot undo, so no arm's share may fall fast or far.
"""

import math
from collections import Counter

import numpy as np

from pfws_engine.arrays import as_action
from pfws_engine.problem import Problem
from pfws_engine.sampling.deck import Deck
from pfws_engine.sampling.tuned import Need
from pfws_engine.stopping.findings import Findings

FEWEST_CARDS = 40
EVEN_PART = 10  # one card in this many always belongs to the cover
MOVED_SHARE = 0.05
MOST_MOVES = 8


def even_deck(problem: Problem) -> Deck:
    cover = problem.exploration.cover
    return Deck.of(Counter(dict.fromkeys(cover, EVEN_PART * _reserved_copies(problem))))


def next_period(
    problem: Problem, findings: Findings, last: Deck, horizon: int, rng: np.random.Generator
) -> Deck:
    deck = Counter(dict(zip(last.actions, last.copies.tolist(), strict=True)))
    cards = deck.total()
    if findings.verdict is not None and problem.question.sampler == "pfws":
        reserved = Counter(dict.fromkeys(problem.exploration.cover, _reserved_copies(problem)))
        movable = list((deck - reserved).elements())
        moved = math.ceil(MOVED_SHARE * cards)
        deck -= Counter(movable[card] for card in rng.choice(len(movable), moved, replace=False))
        # A reward adds noise in proportion to 1/share, so the share stands where the count would.
        fit = findings.contest.fit
        need = Need(fit, findings.verdict).at(fit.count)
        plays = Deck.of(deck).shares(problem.size) * deck.total()
        for part in np.array_split(np.arange(moved), min(moved, MOST_MOVES)):
            action = problem.exploration.best(need / need.sum() / np.maximum(plays, 1) ** 2)
            plays += len(part) * action
            deck[as_action(action)] += len(part)
    return Deck.of(deck, math.ceil(horizon / cards))


def _reserved_copies(problem: Problem) -> int:
    return math.ceil(FEWEST_CARDS / EVEN_PART / len(problem.exploration.cover))
