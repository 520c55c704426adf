"""The experiment loop, as pure functions from one state to the next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.arrays import Action, Floats
from pfws_engine.diagnostics.arrivals import ArrivalMonitor
from pfws_engine.diagnostics.monitors import CopyMonitor, DriftMonitor
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.feedback import Assignment, Feedback
from pfws_engine.problem import Problem
from pfws_engine.sampling.deck import Deck
from pfws_engine.sampling.horizon import SHORTEST_FOR_VISITORS
from pfws_engine.state import State
from pfws_engine.stopping.assessment import Assessment
from pfws_engine.stopping.base import SEARCH_BUDGET

_OUTSIDE, _UNNUMBERED = -2, -1  # in place of an assignment's number


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """The result of `step`, which can be applied to the same state or to a later one.

    Attributes:
        arms: The problem's arms.
        assessment: Of the state that the step was worked out on.
        deck: The next deck, or None if none was due.
        candidates: The new value of `State.candidates`.
    """

    arms: tuple[str, ...]
    assessment: Assessment
    deck: Deck | None
    candidates: tuple[Action, ...]

    def applied_to(self, state: State) -> State:
        """`state`, with this step's deck and candidates. It must have the same arms."""
        state = state.for_arms(self.arms)
        return replace(state, deck=self.deck or state.deck, candidates=self.candidates)


def start(problem: Problem) -> State:
    """Begin an experiment.

    Args:
        problem: The experiment's definition.

    Returns:
        The state before any round.
    """
    return State(
        arms=problem.names,
        rounds=0,
        issued=0,
        tally=problem.rule.tally_type.empty(problem.size),
        pending=np.zeros(problem.size),
        lost=np.zeros(problem.size),
        deck=problem.sampler.first_deck(),
        candidates=(),
        drift=DriftMonitor(Moments.empty(problem.size)),
        copies=CopyMonitor(),
        arrivals=ArrivalMonitor.starting_at(0, problem.size),
        outside=None,
    )


def assign(
    problem: Problem, state: State, rng: np.random.Generator, count: int = 1
) -> tuple[list[Assignment], State]:
    """Choose the next actions to play.

    Their rewards are pending until they are observed or released. The sampler counts them as
    played, so there is no need to wait for feedback before asking for more.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        rng: The only source of randomness.
        count: How many assignments to make.

    Returns:
        The assignments, and the new state.

    Raises:
        InvalidInput: If the state belongs to another problem.
    """
    state = problem.checked(state)
    assignments: list[Assignment] = []
    while (wanted := count - len(assignments)) > 0:
        if state.needs_step:
            demand = max(wanted, SHORTEST_FOR_VISITORS)
            state = step(problem, state, rng, demand, budget=0).applied_to(state)
        dealt, state = deal(problem, state, rng, min(wanted, state.deck.remaining))
        assignments += dealt
    return assignments, state


def deal(
    problem: Problem, state: State, rng: np.random.Generator, count: int
) -> tuple[list[Assignment], State]:
    """Like `assign`, but always from the state's deck, even if a new one is due. It is quick."""
    state = problem.checked(state)
    cards, deck = state.deck.deal(count, rng)
    names, order = problem.names, problem.exploration.serving_order
    per_arm = problem.sampler.weights(deck)
    weight_of = None if per_arm is None else per_arm.tolist()
    assignments: list[Assignment] = []
    actions = [order(deck.actions[card], rng) for card in cards]
    for number, arms in enumerate(actions, start=state.issued):
        weights = None if weight_of is None else tuple([weight_of[arm] for arm in arms])
        assignments.append(Assignment(tuple([names[arm] for arm in arms]), weights, number))
    return assignments, replace(
        state,
        issued=state.issued + count,
        pending=state.pending + _times_each(problem, [arm for arms in actions for arm in arms]),
        deck=deck,
        arrivals=state.arrivals.after_assigning(state.issued, actions),
    )


def observe(problem: Problem, state: State, feedback: Sequence[Feedback]) -> State:
    """Count rewards.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        feedback: The rewards, by round. Give each reward once: a repeat counts as new evidence.

    Returns:
        The new state.

    Raises:
        InvalidInput: If an arm is unknown, a reward does not fit the reward model, a seasonal
            experiment's reward is not of its own assignment, or the state belongs to another
            problem. Then nothing is counted.
    """
    state, index = problem.checked(state), problem.index
    arms: list[int] = []
    rewards: list[float] = []
    awaited: list[int] = []
    recovered: list[int] = []
    numbers: list[int] = []  # of each reward's assignment
    for item in feedback:
        admitted = problem.admit(item.rewards)
        positions = [index[name] for name in admitted]
        arms += positions
        rewards += admitted.values()
        numbers += [_number_of(item.assignment)] * len(positions)
        if item.assignment is not None:
            (recovered if item.late else awaited).extend(positions)
    arm_of, reward_of, number_of = (
        np.array(arms, dtype=np.intp),
        np.array(rewards),
        np.array(numbers, dtype=np.intp),
    )
    tally = problem.rule.tally_type.of_feedback(problem.size, arm_of, reward_of, feedback)
    outside = state.outside
    if (is_outside := number_of == _OUTSIDE).any():
        ones = np.ones(is_outside.sum())
        added = Moments.of(problem.size, arm_of[is_outside], reward_of[is_outside], ones)
        outside = added if outside is None else outside + added
    state = replace(
        state,
        pending=np.maximum(state.pending - _times_each(problem, awaited), 0),
        lost=np.maximum(state.lost - _times_each(problem, recovered), 0)
        if recovered
        else state.lost,
        copies=state.copies.after(item.rewards.values() for item in feedback),
        arrivals=state.arrivals.after_arrival(number_of, arm_of),
        outside=outside,
    )
    rounds = sum(1 for item in feedback if item.rewards and not item.continued)
    return absorb(problem, state, tally, rounds)


def absorb(problem: Problem, state: State, tally: Tally, rounds: int) -> State:
    """Count `rounds` rounds whose rewards are already tallied. It leaves `pending` as it is."""
    state = problem.checked(state)
    tally, rounds = state.tally + tally, state.rounds + rounds
    correlated_arms = problem.action_size if problem.rule.allows_correlation else 1
    drift = state.drift.after(tally.plain, rounds, correlated_arms)
    return replace(state, tally=tally, rounds=rounds, drift=drift)


def release(problem: Problem, state: State, arms: Iterable[str], *, lost: bool = True) -> State:
    """Stop waiting for some rewards.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        arms: An arm's name for each reward that will not come. Names may repeat.
        lost: True if the arms were played and their rewards went missing, which `diagnose`
            watches. False if they were never played.

    Returns:
        The new state.

    Raises:
        InvalidInput: If an arm is unknown, or the state belongs to another problem.
    """
    state = problem.checked(state)
    released = _times_each(problem, problem.positions(arms, "release"))
    return replace(
        state,
        pending=np.maximum(state.pending - released, 0),
        lost=state.lost + released if lost else state.lost,
    )


def forget_lost(problem: Problem, state: State, arms: Iterable[str]) -> State:
    """Undo the loss of one reward of each of `arms`, which turn out never to have been played."""
    forgotten = _times_each(problem, problem.positions(arms, "arms"))
    return replace(state, lost=np.maximum(state.lost - forgotten, 0))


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
    return Assessment.of(problem, problem.rule.look(state, SEARCH_BUDGET), state.rounds)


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
    look = problem.rule.look(state, budget)
    deck = problem.sampler.next_deck(state, look, demand, rng) if state.needs_step else None
    return Step(problem.names, Assessment.of(problem, look, state.rounds), deck, look.candidates)


def outdate_deck(state: State) -> State:
    """Make a new deck due, as when an import has changed the estimates all at once."""
    return replace(state, deck=replace(state.deck, remaining=min(state.deck.remaining, 0)))


def _number_of(assignment: Assignment | None) -> int:
    if assignment is None:
        return _OUTSIDE
    return _UNNUMBERED if assignment.number is None else assignment.number


def _times_each(problem: Problem, arms: Sequence[int]) -> Floats:
    """Shape (K,). How often each arm occurs in `arms`."""
    return np.bincount(np.array(arms, dtype=np.intp), minlength=problem.size).astype(float)
