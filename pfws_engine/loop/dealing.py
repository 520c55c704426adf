"""Drawing actions by the sampler's last choice, and putting those draws on record.

The two are apart, so that many processes can draw at once while one of them keeps the state.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter

from pfws_engine.core.arrays import Action, Floats, Mask, plays_of, ratio, times_each
from pfws_engine.core.errors import NoActionLeft
from pfws_engine.core.feedback import Assignment
from pfws_engine.core.moments import Moments
from pfws_engine.core.saving import Count
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.loop.substitution import barred_by, redrawn
from pfws_engine.methods.counts import Restricted
from pfws_engine.methods.horizon import Horizon
from pfws_engine.methods.pooled.deck import CheckedDeck, Deck
from pfws_engine.methods.randomised.ledger import Places
from pfws_engine.methods.randomised.lottery import CheckedLottery, Lottery


@dataclass(frozen=True, slots=True, eq=False)
class Dealer:
    """All that it takes to draw, which is far less than a state.

    Its draws share one number, which places them in the state's last epoch. So the state must
    learn of them all, through `with_draws`, before it changes in any other way.

    Attributes:
        choice: The sampler's last.
        number: How many assignments the state had.
        room: The draws until a new dealer is due. It goes below zero if dealing goes on.
    """

    choice: CheckedDeck | CheckedLottery
    number: Count
    room: int

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(choice_of(state), state.assigned, state.remaining)

    def draw(
        self, problem: Problem, rng: np.random.Generator, count: int, exclude: Collection[str] = ()
    ) -> tuple[list[Assignment], Self]:
        """So many assignments, and the dealer after them. The problem must be `as_started`."""
        hand = Hand.drawn(problem, self.choice, barred_of(problem, exclude), count, rng)
        after = replace(self, choice=hand.rest, room=self.room - count)
        return hand.named(problem, repeat(self.number), rng), after

    def chances(self, problem: Problem, exclude: Collection[str] = ()) -> Floats | None:
        """Shape (K,). Each measured arm's in such a draw, if they are known.

        A deck's are its shares, which hold only on average. Its cards tie the slots together.
        """
        barred, size = barred_of(problem, exclude), problem.measured.size
        if not isinstance(deck := self.choice, Deck):
            return _chances(problem, _allowed_lottery(problem, deck, barred))
        if barred is not None or problem.measured.exploration.largest_action > 1:
            return None
        return plays_of(deck.actions, deck.copies, size) / int(deck.copies.sum())

    def to_dict(self) -> dict[str, Any]:
        saved: dict[str, Any] = _adapter().dump_python(self, mode="json")
        return saved

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Raises `ValueError` if the data is malformed."""
        dealer: Self = _adapter().validate_python(data, context={})
        return dealer


@dataclass(frozen=True, slots=True, eq=False)
class Hand:
    """Some actions over the measured arms, drawn with one set of exclusions.

    Attributes:
        barred: The own arms that were excluded, if any were.
        chances: Shape (K,). Each arm's chance in a draw, if that is known.
        rest: The deck that is left, or the lottery.
        offsets: One for each action, or none at all.
    """

    actions: list[Action]
    barred: Mask | None
    chances: Floats | None
    rest: Deck | Lottery
    offsets: Sequence[float] = ()

    @classmethod
    def drawn(
        cls,
        problem: Problem,
        choice: Deck | Lottery,
        barred: Mask | None,
        count: int,
        rng: np.random.Generator,
    ) -> Self:
        lottery = _allowed_lottery(problem, choice, barred)
        if isinstance(choice, Deck):
            actions, choice = choice.deal(count, rng)
        else:
            actions = (lottery or choice).draw(count, rng)
        if lottery is None and barred is not None:
            actions = [redrawn(problem, action, barred, rng) for action in actions]
        return cls(actions, barred, _chances(problem, lottery), choice)

    def named(
        self, problem: Problem, numbers: Iterable[int], rng: np.random.Generator
    ) -> list[Assignment]:
        names, shown, exclusion = problem.names, problem.measured.shown, _digest(self.barred)
        chances = self.chances
        weight_of = None if chances is None else ratio(np.ones(len(chances)), chances).tolist()
        assignments = []
        offsets = chain(self.offsets, repeat(0.0))
        for action, number, offset in zip(self.actions, numbers, offsets, strict=False):
            measured, own = shown(action, rng)
            weights = None if weight_of is None else tuple([weight_of[arm] for arm in measured])
            assignments.append(
                Assignment(tuple([names[arm] for arm in own]), weights, number, exclusion, offset)
            )
        return assignments

    def recorded_in(self, problem: Problem, state: State) -> State:
        """The state that awaits these actions' rewards. Its `arrivals` are left to the caller."""
        counts, size, count = state.counts, problem.measured.size, len(self.actions)
        plays, restricted = times_each(chain(*self.actions), size), counts.restricted
        if self.barred is not None:
            restricted = restricted or Restricted(0, Moments.empty(size))
            restricted = replace(restricted, assigned=restricted.assigned + count)
        assigned, pending = counts.assigned + count, counts.pending + plays
        counts = replace(counts, assigned=assigned, pending=pending, restricted=restricted)
        if state.randomised is None:
            assert state.pooled is not None
            assert isinstance(self.rest, Deck)
            return replace(state, counts=counts, pooled=replace(state.pooled, deck=self.rest))
        rule, exclusion = problem.randomised, _digest(self.barred)
        randomised = rule.after_draws(state.randomised, count, plays, exclusion, self.chances)
        if any(self.offsets):
            places = Places.at(state.assigned, exclusion, np.array(self.offsets))
            randomised = rule.after_offsets(randomised, places)
        return replace(state, counts=counts, randomised=randomised)


def with_draws(
    problem: Problem,
    state: State,
    draws: Mapping[frozenset[str], Sequence[Sequence[str]]],
    offsets: Mapping[frozenset[str], Sequence[float]] | None = None,
) -> State:
    """The state after all that its dealers have drawn: the actions, by the arms they excluded.

    Their `offsets` are grouped likewise. Those that are 0 may be left out.
    """
    problem, first = problem.as_started(state), state.assigned
    measured = cache(lambda names: problem.measured.of(problem.positions(names, "action")))
    every_action: list[Action] = []
    for exclude, named in draws.items():
        actions = [measured(tuple(names)) for names in named]
        choice, barred = choice_of(state), barred_of(problem, exclude)
        lottery = _allowed_lottery(problem, choice, barred)
        rest = choice.after_dealing(actions) if isinstance(choice, Deck) else choice
        hand = Hand(
            actions, barred, _chances(problem, lottery), rest, (offsets or {}).get(exclude, ())
        )
        state = hand.recorded_in(problem, state)
        every_action += actions
    return replace(state, arrivals=state.arrivals.after_assigning_as_one(first, every_action))


def going_on(problem: Problem, state: State) -> tuple[State, Dealer]:
    """For while a step is worked out elsewhere: the last choice goes on, and epochs still end."""
    problem, room = problem.as_started(state), state.remaining
    if state.needs_step and state.randomised is None:
        room = Horizon.of(problem.measured.exploration, state.counts, demand=1).length
    elif state.needs_step and state.randomised is not None:
        randomised, room = problem.randomised.before_draws(state.randomised, state.counts)
        state = replace(state, randomised=randomised)
    return state, replace(Dealer.of(state), room=room)


def choice_of(state: State) -> Deck | Lottery:
    if state.randomised is not None:
        return state.randomised.lottery
    assert state.pooled is not None
    return state.pooled.deck


def barred_of(problem: Problem, exclude: Collection[str]) -> Mask | None:
    """None if no excluded arm could have been played. Raises `NoActionLeft`."""
    if not exclude or not (barred := barred_by(problem, exclude)).any():
        return None
    if not problem.exploration.allows(barred):
        raise NoActionLeft("exclude: every action holds an excluded arm")
    return barred


def _allowed_lottery(
    problem: Problem, choice: Deck | Lottery, barred: Mask | None
) -> Lottery | None:
    """None for a deck, and for a lottery whose every action is barred."""
    if isinstance(choice, Deck):
        return None
    return choice if barred is None else choice.without(problem.measured.holding(barred))


def _chances(problem: Problem, lottery: Lottery | None) -> Floats | None:
    return None if lottery is None else lottery.chances(problem.measured.size)


def _digest(barred: Mask | None) -> int | None:
    """Six bytes, which a JSON number holds exactly."""
    if barred is None:
        return None
    arms = barred.nonzero()[0].astype("<i4").tobytes()
    return int.from_bytes(hashlib.blake2b(arms, digest_size=6).digest())


@cache
def _adapter() -> TypeAdapter[Any]:
    return TypeAdapter(Dealer)
