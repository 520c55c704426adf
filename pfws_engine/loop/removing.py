"""Taking rounds out again, as a bot's. See "Removed rounds" in docs/internals/stopping.md.

A state keeps only the sums of its old epochs. So a host that removes rounds stores those epochs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from pydantic import TypeAdapter

from pfws_engine.core.feedback import Feedback
from pfws_engine.core.rounds import Rounds
from pfws_engine.loop.observing import is_whole, measured_rewards
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.methods.counts import Removed
from pfws_engine.methods.randomised.epochs import Epoch
from pfws_engine.methods.randomised.ledger import Places


@dataclass(frozen=True, slots=True)
class FoldedEpoch:
    """The assignments from `start` to below `end`, with their chances, guess and sums as JSON."""

    start: int
    end: int
    text: str


def take_folded(state: State) -> tuple[State, list[FoldedEpoch]]:
    """The epochs that were folded since the last call. The first call starts their collection."""
    if (randomised := state.randomised) is None or randomised.ledger.just_folded == ():
        return state, []
    ledger = replace(randomised.ledger, just_folded=())
    taken = list(map(_saved, randomised.ledger.just_folded or ()))
    return replace(state, randomised=replace(randomised, ledger=ledger)), taken


def remove_rounds(
    problem: Problem, state: State, feedback: Sequence[Feedback], folded: Iterable[FoldedEpoch]
) -> tuple[State, list[FoldedEpoch]]:
    """The state without these rounds, which must await no rewards.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        feedback: Each round's assignment, with all its counted rewards. Here `late` says that they
            came after their epoch was folded.
        folded: Those of their epochs that `take_folded` has given.

    Returns:
        The new state, and those epochs as they now are.
    """
    problem = problem.as_started(state)
    assignments = [item.assignment for item in feedback if item.assignment is not None]
    rows = [measured_rewards(problem, state, item) for item in feedback]
    rewards = Rounds.of(rows, [is_whole(item) for item in feedback])
    places, size = Places.of(assignments), problem.measured.size
    is_restricted = np.array([exclusion is not None for exclusion in places.exclusions], bool)
    counts = state.counts.without(
        Removed(sum(map(bool, rows)), rewards.moments(size), not all(map(is_whole, feedback))),
        rewards.only(is_restricted).moments(size),
        within=(problem.model.low, problem.model.high),
    )
    pooled = state.pooled and problem.pooled.after_removal(state.pooled, rewards)
    randomised = state.randomised
    changed: Sequence[Epoch] = ()
    if randomised is not None:
        actions = (problem.positions(one.action, "action") for one in assignments)
        played = Rounds.of([dict.fromkeys(problem.measured.of(arms), 0.0) for arms in actions])
        in_epochs = [{} if item.late else row for item, row in zip(feedback, rows, strict=True)]
        randomised, changed = problem.randomised.after_removal(
            randomised,
            played,
            Rounds.of(in_epochs, [is_whole(item) and not item.late for item in feedback]),
            places,
            [_adapter().validate_json(epoch.text, context={}) for epoch in folded],
        )
    revision = state.revision + 1
    state = replace(state, revision=revision, counts=counts, pooled=pooled, randomised=randomised)
    return state, list(map(_saved, changed))


def _saved(epoch: Epoch) -> FoldedEpoch:
    text = _adapter().dump_json(epoch).decode()
    return FoldedEpoch(epoch.start, epoch.end, text)


@cache
def _adapter() -> TypeAdapter[Epoch]:
    return TypeAdapter(Epoch)
