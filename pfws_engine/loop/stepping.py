"""Looking at the data: the first state, an assessment, and the next deck."""

from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.arrays import Action
from pfws_engine.diagnostics.arrivals import ArrivalMonitor
from pfws_engine.diagnostics.monitors import CopyMonitor, DriftMonitor
from pfws_engine.errors import InvalidInput
from pfws_engine.estimation.moments import Moments
from pfws_engine.problem import Problem
from pfws_engine.sampling.deck import BaseDeck
from pfws_engine.state import Edition, State
from pfws_engine.stopping.assessment import Assessment
from pfws_engine.stopping.base import SEARCH_BUDGET


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """The result of `step`, which can be applied to the same state or to a later one.

    Attributes:
        arms: The problem's arms.
        changes: How often they had changed.
        assessment: Of the state that the step was worked out on.
        deck: The next deck, or None if none was due.
        candidates: The new value of `State.candidates`.
    """

    arms: tuple[str, ...]
    changes: int
    assessment: Assessment
    deck: BaseDeck | None
    candidates: tuple[Action, ...]

    def applied_to(self, state: State) -> State:
        """`state`, with this step's deck and candidates. It must have the same arms."""
        state = state.for_arms(self.arms)
        if state.changes != self.changes:
            raise InvalidInput("the arms have changed since this step was worked out")
        return replace(state, deck=self.deck or state.deck, candidates=self.candidates)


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
    size, changes = problem.measured.size, len(problem.history)
    return State(
        arms=problem.names,
        form=problem.measured.form,
        rounds=0,
        issued=0,
        tally=problem.rule.first_tally(size, patient),
        pending=np.zeros(size),
        lost=np.zeros(size),
        deck=problem.sampler.first_deck(),
        candidates=(),
        drift=DriftMonitor(Moments.empty(size)),
        copies=CopyMonitor(),
        arrivals=ArrivalMonitor.starting_at(0, size),
        outside=None,
        restricted=None,
        edition=Edition(changes, problem.retired, 0, np.zeros(size)) if changes else None,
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
    state = problem.checked(state)
    return Assessment.of(problem, state, problem.rule_for(state).look(state, SEARCH_BUDGET))


def step(
    problem: Problem,
    state: State,
    rng: np.random.Generator,
    demand: int = 1,
    budget: int = SEARCH_BUDGET,
) -> Step:
    """Do the costly part of the loop: assess, and make a new deck if one is due.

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
    state = problem.checked(state)
    look = problem.rule_for(state).look(state, budget)
    deck = problem.sampler.next_deck(state, look, demand, rng) if state.needs_step else None
    assessment = Assessment.of(problem, state, look)
    return Step(problem.names, state.changes, assessment, deck, look.candidates)


def outdate_deck(state: State) -> State:
    """Make a new deck due, as when an import has changed the estimates all at once."""
    return replace(state, deck=state.deck.lasting(min(state.deck.remaining, 0)))
