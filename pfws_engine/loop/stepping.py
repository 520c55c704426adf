"""Looking at the data: the first state, an assessment, and what to draw from next."""

from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.core.arrays import Action
from pfws_engine.core.errors import InvalidInput
from pfws_engine.loop.arrivals import ArrivalMonitor
from pfws_engine.loop.assessment import Assessment
from pfws_engine.loop.copies import CopyMonitor
from pfws_engine.loop.holds import with_holds
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import analysis_of
from pfws_engine.loop.state import State
from pfws_engine.loop.ties import deciding_look, finding_of
from pfws_engine.methods.base import SEARCH_BUDGET, Look
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.horizon import SHORTEST_FOR_VISITORS
from pfws_engine.methods.pooled.deck import Deck
from pfws_engine.methods.randomised.lottery import Lottery


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """The result of `step`, which can be applied to the same state or to a later one.

    Attributes:
        changes: How often the arms had changed.
        assessment: Of the state that the step was worked out on.
        candidates: The new value of `State.candidates`.
        deck: The pooled rule's next, if one was due.
        epoch: The randomised rule's next lottery and its length, if one was due.
    """

    changes: int
    assessment: Assessment
    candidates: tuple[Action, ...]
    deck: Deck | None = None
    epoch: tuple[Lottery, int] | None = None

    def applied_to(self, problem: Problem, state: State) -> State:
        """`state`, with this step's candidates, and with its choice if one is still due."""
        problem = problem.as_started(state)
        if state.changes != self.changes:
            raise InvalidInput("the arms have changed since this step was worked out")
        pooled, randomised = state.pooled, state.randomised
        if state.needs_step and randomised is not None and self.epoch is not None:
            randomised = problem.randomised.with_lottery(randomised, state.counts, *self.epoch)
        elif state.needs_step and pooled is not None and self.deck is not None:
            pooled = replace(pooled, deck=self.deck)
        return replace(state, pooled=pooled, randomised=randomised, candidates=self.candidates)


def start(problem: Problem, *, patient: bool = False) -> State:
    """Begin an experiment.

    Args:
        problem: The experiment's definition.
        patient: Set it if every assignment will get all its rewards, or else be abandoned. The
            randomised rule then waits for each, however long. Otherwise it gives up on one that
            is far later than any has been.

    Returns:
        The state before any round.
    """
    size, is_pooled = problem.measured.size, problem.first_method == "pooled"
    return State(
        arms=problem.names,
        form=problem.measured.form,
        changes=len(problem.history),
        retired=problem.retired,
        revision=0,
        counts=Counts.empty(size, patient),
        pooled=problem.pooled.first_state("own") if is_pooled else None,
        randomised=None if is_pooled else problem.randomised.first_state("own", 0),
        move=None,
        candidates=(),
        arrivals=ArrivalMonitor.starting_at(0, size),
        copies=CopyMonitor(),
    )


def assess(problem: Problem, state: State) -> Assessment:
    """Find the leader and its closest challenger, and decide whether to stop.

    Asking often does not raise the error rate. Keep the first assessment that says to stop: later
    rewards can take the evidence back below the threshold.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.

    Returns:
        The assessment. The same state always gives the same one.

    Raises:
        InvalidInput: If the state belongs to another problem.
    """
    return _assessed(problem.as_started(state), state, SEARCH_BUDGET)[0]


def step(
    problem: Problem,
    state: State,
    rng: np.random.Generator,
    demand: int = SHORTEST_FOR_VISITORS,
    budget: int = SEARCH_BUDGET,
) -> Step:
    """Do the costly part of the loop: assess, and let the sampler choose again if that is due.

    It changes nothing, so it can run in another process while assignments go on.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        rng: The only source of randomness.
        demand: How many assignments are expected before the next step.
        budget: The most oracle calls to spend on searching for challengers.

    Raises:
        InvalidInput: If the state belongs to another problem.
    """
    problem = problem.as_started(state)
    assessment, look = _assessed(problem, state, budget)
    result = Step(state.changes, assessment, look.candidates)
    return _with_choice(result, problem, state, look, demand, rng) if state.needs_step else result


def outdate_choice(state: State) -> State:
    """Make the sampler choose again, as when an import has changed the estimates all at once."""
    remaining = min(state.remaining, 0)
    if state.randomised is not None:
        return replace(state, randomised=replace(state.randomised, remaining=remaining))
    assert state.pooled is not None
    deck = replace(state.pooled.deck, remaining=remaining)
    return replace(state, pooled=replace(state.pooled, deck=deck))


def _assessed(problem: Problem, state: State, budget: int) -> tuple[Assessment, Look]:
    analysis = analysis_of(problem, state)
    look = with_holds(problem, state, deciding_look(problem, analysis, budget))
    if (
        look.stop
        and look.guarantee != "heuristic"
        and _rests_on_removal(problem, state, look, budget)
    ):
        look = replace(look, guarantee="conditional")
    return Assessment.of(problem, state, look, analysis.leader), look


def _rests_on_removal(problem: Problem, state: State, look: Look, budget: int) -> bool:
    """Whether a pooled stop fails with the removed rounds kept. The other rule tests that too."""
    if state.pooled is None or state.counts.removed is None:
        return False
    if state.counts.removed.has_unanswered:
        return True
    counts, pooled = state.counts.with_removed_kept(), state.pooled.with_removed_kept()
    analysis = analysis_of(problem, replace(state, counts=counts, pooled=pooled))
    kept = deciding_look(problem, analysis, budget)
    is_same = finding_of(problem, kept) == finding_of(problem, look)
    return not (kept.stop and is_same and (kept.leader == look.leader).all())


def _with_choice(
    result: Step, problem: Problem, state: State, look: Look, demand: int, rng: np.random.Generator
) -> Step:
    if state.randomised is None:
        return replace(
            result, deck=problem.pooled.sampler.next_deck(state.counts, look, demand, rng)
        )
    epoch = problem.randomised.next_lottery(state.randomised, state.counts, look, demand)
    return replace(result, epoch=epoch)
