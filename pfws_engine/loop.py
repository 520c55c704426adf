"""The experiment loop, as pure functions from one state to the next."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.arrays import Action, Floats
from pfws_engine.diagnostics.monitors import CopyMonitor, DriftMonitor
from pfws_engine.errors import InvalidInput, quoted
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.problem import Problem
from pfws_engine.sampling.deck import Deck
from pfws_engine.sampling.schedule import first_deck, next_deck
from pfws_engine.state import State
from pfws_engine.stopping.assessment import Assessment
from pfws_engine.stopping.survey import SEARCH_BUDGET, survey


@dataclass(frozen=True, slots=True)
class Assignment:
    """An action to play, in serving order. A seasonal one carries a weight for each arm."""

    action: tuple[str, ...]
    weights: tuple[float, ...] | None = None


@dataclass(frozen=True, slots=True)
class Feedback:
    """Rewards of one round. Without `assignment`, they were observed outside the experiment.

    Set `continued` if some of the round's rewards were observed before, and `late` if its
    arms were released as lost.
    """

    rewards: Mapping[str, float]
    assignment: Assignment | None = None
    continued: bool = False
    late: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """The costly part of the loop. It can be worked out on a snapshot, and applied later."""

    assessment: Assessment
    deck: Deck | None
    pool: tuple[Action, ...]

    def applied_to(self, state: State) -> State:
        return replace(state, deck=self.deck or state.deck, pool=self.pool)


def start(problem: Problem) -> State:
    """The state before any round."""
    return State(
        rounds=0,
        issued=0,
        tally=Tally.empty(problem.size, problem.question.seasonal),
        pending=np.zeros(problem.size),
        lost=np.zeros(problem.size),
        deck=first_deck(problem),
        pool=(),
        drift=DriftMonitor(Moments.empty(problem.size)),
        copies=CopyMonitor(),
    )


def assign(
    problem: Problem, state: State, rng: np.random.Generator, count: int = 1
) -> tuple[list[Assignment], State]:
    """The next `count` actions. They count as outstanding until observed or released."""
    assignments: list[Assignment] = []
    while (wanted := count - len(assignments)) > 0:
        if state.deck.remaining <= 0:
            state = step(problem, state, rng, demand=wanted, budget=0).applied_to(state)
        dealt, state = deal(problem, state, rng, min(wanted, state.deck.remaining))
        assignments += dealt
    return assignments, state


def deal(
    problem: Problem, state: State, rng: np.random.Generator, count: int
) -> tuple[list[Assignment], State]:
    """Like `assign`, but from the stored plan even when a new one is due. It never searches."""
    cards, deck = state.deck.deal(count, rng)
    shares = deck.shares(problem.size).tolist() if problem.question.seasonal else None
    names, order = problem.names, problem.exploration.serving_order
    assignments: list[Assignment] = []
    played: list[int] = []
    for card in cards:
        arms = order(deck.actions[card], rng)
        weights = None if shares is None else tuple([1 / shares[arm] for arm in arms])
        assignments.append(Assignment(tuple([names[arm] for arm in arms]), weights))
        played += arms
    pending = state.pending + _times_each(problem, played)
    return assignments, replace(state, issued=state.issued + count, pending=pending, deck=deck)


def observe(problem: Problem, state: State, feedback: Sequence[Feedback]) -> State:
    """Count the rewards. Each (round, arm) must be given only once."""
    seasonal, index = problem.question.seasonal, problem.index
    arms: list[int] = []
    rewards: list[float] = []
    weights: list[float] = []
    awaited: list[int] = []
    recovered: list[int] = []
    for item in feedback:
        admitted = problem.admit(item.rewards)
        positions = [index[name] for name in admitted]
        arms += positions
        rewards += admitted.values()
        if item.assignment is not None:
            (recovered if item.late else awaited).extend(positions)
        if seasonal:
            weights += _weights(item)
    tally = Tally.of(
        problem.size,
        np.array(arms, dtype=np.intp),
        np.array(rewards),
        np.array(weights) if seasonal else None,
    )
    state = replace(
        state,
        pending=np.maximum(state.pending - _times_each(problem, awaited), 0),
        lost=np.maximum(state.lost - _times_each(problem, recovered), 0)
        if recovered
        else state.lost,
        copies=state.copies.after(item.rewards.values() for item in feedback),
    )
    rounds = sum(1 for item in feedback if item.rewards and not item.continued)
    return absorb(problem, state, tally, rounds)


def absorb(problem: Problem, state: State, tally: Tally, rounds: int) -> State:
    """Add rewards that are already summed."""
    tally, rounds = state.tally + tally, state.rounds + rounds
    sharing = problem.action_size if problem.question.reward.correlated else 1
    drift = state.drift.after(tally.plain, rounds, sharing)
    return replace(state, tally=tally, rounds=rounds, drift=drift)


def release(problem: Problem, state: State, arms: Iterable[str], *, lost: bool = True) -> State:
    """Stop waiting for one reward of each of `arms`: `lost`, or else never really played."""
    released = _times_each(problem, problem.positions(arms, "release"))
    return replace(
        state,
        pending=np.maximum(state.pending - released, 0),
        lost=state.lost + released if lost else state.lost,
    )


def assess(problem: Problem, state: State) -> Assessment:
    """The leader, its closest challenger, and whether to stop. Ask as often as you like."""
    return Assessment.of(problem, survey(problem, state), state.rounds)


def step(
    problem: Problem,
    state: State,
    rng: np.random.Generator,
    demand: int = 1,
    budget: int = SEARCH_BUDGET,
) -> Step:
    """Assess, and plan at least `demand` rounds if the stored plan is used up."""
    findings = survey(problem, state, budget)
    due = state.deck.remaining <= 0
    deck = next_deck(problem, state, findings, demand, rng) if due else None
    return Step(Assessment.of(problem, findings, state.rounds), deck, findings.pool)


def outdate_deck(state: State) -> State:
    """Make a new plan due, as after a mass of outside data."""
    return replace(state, deck=replace(state.deck, remaining=min(state.deck.remaining, 0)))


def _times_each(problem: Problem, arms: Sequence[int]) -> Floats:
    return np.bincount(np.array(arms, dtype=np.intp), minlength=problem.size).astype(float)


def _weights(item: Feedback) -> list[float]:
    if item.assignment is None or item.assignment.weights is None:
        raise InvalidInput("a seasonal experiment counts only rewards of its own assignments")
    weight_of = dict(zip(item.assignment.action, item.assignment.weights, strict=True))
    if foreign := [name for name in item.rewards if name not in weight_of]:
        raise InvalidInput(f"the assignment does not hold {quoted(foreign)}")
    return [weight_of[name] for name in item.rewards]
