"""Playing many simulated rounds at once, by drawing their sums and not each reward."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pfws_engine.core.arrays import Action, Floats
from pfws_engine.core.rounds import Rounds
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import leaving_pooled_if_due
from pfws_engine.loop.state import State
from pfws_engine.methods.pooled.deck import Deck
from pfws_engine.methods.randomised.ledger import Places
from pfws_engine.methods.randomised.lottery import Lottery
from pfws_engine.simulation.world import World

# Past this many, a batch's rounds are drawn in equal groups that share an action. That adds a
# little noise, and only where a lottery has more outcomes than this.
MOST_ROWS = 10_000


@dataclass(frozen=True, slots=True, eq=False)
class Batch:
    """Rounds of one deck or epoch, from the assignment `first` on, whose feedback is on its way."""

    first: int
    answered: Rounds
    lost: Rounds

    def arrived(self, problem: Problem, state: State) -> State:
        """The state once the feedback has come, or is known to be lost."""
        counts, size = state.counts, problem.measured.size
        rewards, lost = self.answered.moments(size), self.lost.plays(size)
        counts = replace(
            counts,
            rounds=counts.rounds + round(self.answered.times.sum()),
            rewards=counts.rewards + rewards,
            pending=np.maximum(counts.pending - rewards.count - lost, 0),
            lost=counts.lost + lost,
        )
        pooled, randomised = state.pooled, state.randomised
        if pooled is not None:
            pooled = problem.pooled.after_sums(pooled, counts)
        if randomised is not None:
            rule, answered = problem.randomised, self.answered
            randomised = rule.after_losses(randomised, self.lost, self._places(self.lost))
            randomised = rule.after_rewards(randomised, counts, answered, self._places(answered))
        state = replace(state, counts=counts, pooled=pooled, randomised=randomised)
        return leaving_pooled_if_due(problem, state)

    def _places(self, rounds: Rounds) -> Places:
        return Places.at(self.first, None, np.zeros(len(rounds)))


def play_batch(
    world: World, state: State, wanted: float, room: int, loss: float, rng: np.random.Generator
) -> tuple[Batch, State]:
    """Assign about `wanted` rounds by the sampler's last choice, and at most `room`.

    Returns:
        The batch, of whose rounds a share `loss` have no rewards, and the state that awaits it.
    """
    problem, counts, pooled, randomised = (
        world.problem,
        state.counts,
        state.pooled,
        state.randomised,
    )
    if randomised is not None:
        count = min(math.ceil(wanted), randomised.remaining, room)
        rounds = _drawn(world, randomised.lottery, count, rng)
    else:
        assert pooled is not None
        rounds = _dealt(pooled.deck, wanted, room, rng)
        count = round(rounds.times.sum())
        pooled = replace(pooled, deck=replace(pooled.deck, remaining=pooled.deck.remaining - count))
    plays = rounds.plays(problem.measured.size)
    randomised = randomised and problem.randomised.after_draws(randomised, count, plays)

    lost = rng.binomial(rounds.times.astype(np.intp), loss) if loss else np.zeros(len(rounds))
    answered = replace(rounds, times=rounds.times - lost).only(rounds.times > lost)
    batch = Batch(
        counts.assigned,
        world.answer(answered, counts.assigned, count, rng),
        replace(rounds, times=lost.astype(float)).only(lost > 0),
    )
    counts = replace(counts, assigned=counts.assigned + count, pending=counts.pending + plays)
    return batch, replace(state, counts=counts, pooled=pooled, randomised=randomised)


def _dealt(deck: Deck, wanted: float, room: int, rng: np.random.Generator) -> Rounds:
    cards = int(deck.copies.sum())
    passes = min(deck.remaining // cards, math.ceil(wanted / cards))
    times = deck.copies * passes
    if room < passes * cards or not passes:  # a budget cuts a pass short, or has done so
        times = rng.multinomial(min(room, deck.remaining), deck.copies / cards)
    return _unanswered(deck.actions, times.astype(float))


def _drawn(world: World, lottery: Lottery, count: int, rng: np.random.Generator) -> Rounds:
    if (outcomes := lottery.outcomes(int(min(world.most_rows(count), MOST_ROWS)))) is not None:
        actions, chances = outcomes
        return _unanswered(actions, world.share_out(count, chances, rng))
    edges = np.linspace(0, count, min(count, MOST_ROWS) + 1).round()
    return _unanswered(lottery.draw(len(edges) - 1, rng), np.diff(edges))


def _unanswered(actions: Sequence[Action], times: Floats) -> Rounds:
    sizes = np.array([len(action) for action in actions], dtype=np.intp)
    arms = np.fromiter(chain.from_iterable(actions), dtype=np.intp)
    return Rounds(times, sizes, np.ones(len(sizes), dtype=bool), arms, *np.zeros((2, len(arms))))
