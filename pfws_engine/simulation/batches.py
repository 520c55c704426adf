"""Playing many simulated rounds at once, by drawing their sums and not each reward."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pfws_engine.arrays import Action, Floats
from pfws_engine.estimation.tally import Tally
from pfws_engine.loop import absorb, with_tally
from pfws_engine.problem import Problem
from pfws_engine.sampling.deck import Deck, plays_of
from pfws_engine.sampling.lottery import Lottery
from pfws_engine.scores.rounds import Rounds
from pfws_engine.simulation.world import World
from pfws_engine.state import State
from pfws_engine.stopping.randomised.rule import RandomisedRule

# Past this many, a batch's rounds are drawn in equal groups that share a page. That adds a little
# noise, and only to a factorial test with more pages than this.
MOST_ROWS = 10_000


class Batch(ABC):
    """Rounds that have been played, and whose feedback is on its way."""

    @abstractmethod
    def arrived(self, problem: Problem, state: State) -> State:
        """The state once the feedback has come, or is known to be lost."""


@dataclass(frozen=True, slots=True, eq=False)
class _Dealt(Batch):
    rounds: int
    played: Floats
    tally: Tally

    def arrived(self, problem: Problem, state: State) -> State:
        state = _no_longer_pending(state, self.played, self.tally.plain.count)
        return absorb(problem, state, self.tally, self.rounds)


@dataclass(frozen=True, slots=True, eq=False)
class _Drawn(Batch):
    played: Floats
    answered: Rounds
    lost: Rounds

    def arrived(self, problem: Problem, state: State) -> State:
        rule, answered, lost = problem.rule, self.answered, self.lost
        assert isinstance(rule, RandomisedRule)
        tally = rule.after_rounds(state.tally, answered)
        if len(lost):
            tally = rule.after_abandoning(tally, lost.numbers, lost.times, lost=True)
        missing = np.bincount(lost.arms, lost.expand(lost.times), len(self.played))
        state = _no_longer_pending(state, self.played, self.played - missing)
        return with_tally(problem, state, tally, round(answered.times.sum()))


def play_batch(
    world: World, state: State, wanted: float, room: int, loss: float, rng: np.random.Generator
) -> tuple[Batch, State]:
    """Assign about `wanted` rounds from the state's deck, and at most `room`.

    Returns:
        The batch, of whose rounds a share `loss` have no rewards, and the state that awaits it.
    """
    deck = state.deck
    if isinstance(deck, Lottery):
        return _draw(world, state, deck, min(math.ceil(wanted), deck.remaining, room), loss, rng)
    assert isinstance(deck, Deck)
    cards = int(deck.copies.sum())
    passes = min(deck.remaining // cards, math.ceil(wanted / cards))
    times = deck.copies * passes
    if room < passes * cards:
        times = rng.multinomial(room, deck.copies / deck.copies.sum())
    answered = rng.binomial(times, 1 - loss) if loss else times
    moments = world.rewards(deck, answered, state.issued, rng)
    played = deck.plays(times, len(state.pending)) if loss else moments.count
    batch = _Dealt(int(answered.sum()), played, world.problem.rule.tally_type.of_moments(moments))
    return batch, _awaiting(state, int(times.sum()), played)


def _draw(
    world: World, state: State, deck: Lottery, count: int, loss: float, rng: np.random.Generator
) -> tuple[Batch, State]:
    problem, first = world.problem, state.issued
    rule, weights = problem.rule, problem.sampler.weights(deck)
    assert isinstance(rule, RandomisedRule)
    assert weights is not None
    if first < rule.scoring.pilot:  # a row must lie within one cohort
        count = min(count, rule.scoring.pilot - first)
    actions, times, numbers = _rows(world, deck, count, rng)
    sizes = np.array([len(action) for action in actions])
    arms = np.fromiter(chain.from_iterable(actions), dtype=np.intp)
    blank, whole = np.zeros(len(arms)), np.ones(len(actions))
    rounds = Rounds(first + numbers, times, whole, sizes, arms, weights[arms], blank, blank)
    lost = rng.binomial(times.astype(np.intp), loss).astype(float) if loss else 0 * times
    answered = replace(rounds, times=times - lost).only(times > lost)
    batch = _Drawn(
        plays_of(actions, times, len(weights)),
        world.answer(answered, count, rng),
        replace(rounds, times=lost).only(lost > 0),
    )
    state = replace(state, tally=rule.after_dealing(state.tally, count, weights))
    return batch, _awaiting(state, count, batch.played)


def _rows(
    world: World, deck: Lottery, count: int, rng: np.random.Generator
) -> tuple[list[Action], Floats, np.ndarray]:
    """`count` draws as rows: each one's action, its rounds, and its first place among them."""
    if (outcomes := deck.outcomes(int(min(world.most_rows(count), MOST_ROWS)))) is not None:
        actions, chances = outcomes
        return actions, world.share_out(count, chances, rng), np.zeros(len(actions), dtype=np.intp)
    edges = np.linspace(0, count, min(count, MOST_ROWS) + 1).round().astype(np.intp)
    return deck.draw(len(edges) - 1, rng), np.diff(edges).astype(float), edges[:-1]


def _awaiting(state: State, count: int, played: Floats) -> State:
    deck = state.deck.lasting(state.deck.remaining - count)
    return replace(state, issued=state.issued + count, pending=state.pending + played, deck=deck)


def _no_longer_pending(state: State, played: Floats, answered: Floats) -> State:
    return replace(state, pending=state.pending - played, lost=state.lost + played - answered)
