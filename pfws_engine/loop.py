"""The experiment loop, as pure functions from one state to the next."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.arrays import Action, Floats, as_action
from pfws_engine.diagnostics.arrivals import ArrivalMonitor
from pfws_engine.diagnostics.monitors import CopyMonitor, DriftMonitor
from pfws_engine.errors import InvalidInput
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.feedback import Assignment, Feedback
from pfws_engine.problem import Problem
from pfws_engine.sampling.deck import BaseDeck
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
    deck: BaseDeck | None
    candidates: tuple[Action, ...]

    def applied_to(self, state: State) -> State:
        """`state`, with this step's deck and candidates. It must have the same arms."""
        state = state.for_arms(self.arms)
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
    size = problem.measured.size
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
    )


def assign(
    problem: Problem, state: State, rng: np.random.Generator, count: int = 1
) -> tuple[list[Assignment], State]:
    """Choose the next actions to play.

    Their rewards are pending until they are observed or abandoned. There is no need to
    wait for feedback before asking for more.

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
    actions, deck = state.deck.deal(count, rng)
    names, shown, per_arm = problem.names, problem.measured.shown, problem.sampler.weights(deck)
    weight_of = None if per_arm is None else per_arm.tolist()
    assignments: list[Assignment] = []
    for number, action in enumerate(actions, start=state.issued):
        measured, own = shown(action, rng)
        weights = None if weight_of is None else tuple([weight_of[arm] for arm in measured])
        assignments.append(Assignment(tuple([names[arm] for arm in own]), weights, number))
    return assignments, replace(
        state,
        issued=state.issued + count,
        tally=problem.rule_for(state).after_dealing(state.tally, count, per_arm),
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
        InvalidInput: If an arm is unknown, a reward does not fit the reward model or is in the
            wrong form, a seasonal or factorial experiment's reward is not of its own assignment,
            or the state belongs to another problem. Then nothing is counted.
    """
    state, rounds = problem.checked(state), 0
    arms: list[int] = []
    rewards: list[float] = []
    awaited: list[int] = []
    recovered: list[int] = []
    numbers: list[int] = []  # of each reward's assignment
    for item in feedback:
        positions, admitted = _read(problem, item)
        arms += positions
        rewards += admitted
        rounds += bool(positions) and not item.continued
        numbers += [_number_of(item.assignment)] * len(positions)
        if item.assignment is not None:
            (recovered if item.late else awaited).extend(positions)
    arm_of, reward_of, number_of = (
        np.array(arms, dtype=np.intp),
        np.array(rewards),
        np.array(numbers, dtype=np.intp),
    )
    tally = problem.rule_for(state).after_rewards(state.tally, arm_of, reward_of, feedback)
    outside = state.outside
    if (is_outside := number_of == _OUTSIDE).any():
        ones = np.ones(is_outside.sum())
        added = Moments.of(len(state.pending), arm_of[is_outside], reward_of[is_outside], ones)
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
    return with_tally(problem, state, tally, rounds)


def absorb(problem: Problem, state: State, tally: Tally, rounds: int) -> State:
    """Count `rounds` rounds whose rewards are already tallied. It leaves `pending` as it is."""
    state = problem.checked(state)
    return with_tally(problem, state, state.tally + tally, rounds)


def with_tally(problem: Problem, state: State, tally: Tally, rounds: int = 0) -> State:
    """The state with a new tally, which holds `rounds` more rounds. `pending` must be current."""
    rule, rounds, drift = problem.rule_for(state), state.rounds + rounds, state.drift
    if not state.pending.any():
        tally = rule.with_nothing_awaited(tally)
    if not rule.allows_drift:
        drift = drift.after(tally.plain, rounds, problem.correlated_arms)
    return replace(state, tally=tally, rounds=rounds, drift=drift)


def abandon(
    problem: Problem,
    state: State,
    assignments: Sequence[Assignment],
    *,
    lost: bool = True,
    observed: Sequence[Collection[str]] | None = None,
) -> State:
    """End assignments that will not get all their rewards.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        assignments: As `assign` returned them. Abandon each only once.
        lost: True if they were played and their rewards went missing, which `diagnose` watches,
            and which makes the randomised rule's guarantee conditional. False if they were never
            played, or are void for a reason that has nothing to do with action or outcome.
        observed: For each assignment, the arms whose rewards were given to `observe`, if any were.

    Returns:
        The new state.

    Raises:
        InvalidInput: If an arm is unknown, `observed` has another length, or the state belongs to
            another problem.
    """
    state = problem.checked(state)
    if observed is not None and len(observed) != len(assignments):
        raise InvalidInput("observed must have one entry for each assignment")
    arms: list[int] = []
    numbers, parts, sizes = [], [], []
    for assignment, known in zip(assignments, observed or [()] * len(assignments), strict=True):
        missing = [name for name in assignment.action if name not in known]
        if missing or not known:
            arms += (own := problem.measured.of(problem.positions(missing, "action")))
            sizes.append(len(own))
            numbers.append(_number_of(assignment))
            parts.append(len(missing) / len(assignment.action) if known else 1.0)
    if numbers and not lost:
        arrivals = state.arrivals.without(np.repeat(numbers, sizes), np.array(arms, dtype=np.intp))
        state = replace(state, arrivals=arrivals)
    return _abandoned(problem, state, arms, numbers, parts, lost)


def release(problem: Problem, state: State, arms: Iterable[str], *, lost: bool = True) -> State:
    """Stop waiting for some rewards, without saying of which assignments.

    Prefer `abandon`: the randomised rule has to wait to learn which rounds these were.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        arms: An arm's name for each reward that will not come. Names may repeat. Where actions are
            listed, they must be one action's.
        lost: True if the arms were played and their rewards went missing, which `diagnose`
            watches. False if they were never played.

    Returns:
        The new state.

    Raises:
        InvalidInput: If an arm is unknown, or the state belongs to another problem.
    """
    state, own = problem.checked(state), problem.positions(arms, "release")
    return _abandoned(problem, state, own and problem.measured.of(own), [], [], lost)


def skip(problem: Problem, state: State, assignment: Assignment, arms: Sequence[str]) -> State:
    """Stop waiting for some of an assignment's arms, which were not shown.

    They are not missing, so `diagnose` ignores them. But their chances at the draw were then not
    the real ones, so the randomised rule's guarantee becomes conditional.
    """
    positions, number = problem.positions(arms, "arms"), _number_of(assignment)
    share = len(positions) / len(assignment.action)
    skipped = _abandoned(problem, state, positions, [number], [share], lost=True)
    arrivals = state.arrivals.without(np.full(len(positions), number), np.array(positions))
    return replace(skipped, lost=state.lost, arrivals=arrivals)


def forget_lost(problem: Problem, state: State, arms: Iterable[str]) -> State:
    """Undo the loss of one round of the action `arms`, which turns out never to have been played.

    A guarantee that the loss made conditional stays so.
    """
    forgotten = _times_each(problem, problem.measured.of(problem.positions(arms, "arms")))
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
    return Step(problem.names, Assessment.of(problem, state, look), deck, look.candidates)


def outdate_deck(state: State) -> State:
    """Make a new deck due, as when an import has changed the estimates all at once."""
    return replace(state, deck=state.deck.lasting(min(state.deck.remaining, 0)))


def _read(problem: Problem, item: Feedback) -> tuple[Sequence[int], Iterable[float]]:
    """The measured arms that some feedback rewards, and their rewards as they will count."""
    admitted, index = problem.admit(item.rewards), problem.index
    if item.reward is None:
        return [index[name] for name in admitted], admitted.values()
    reward = problem.admit_total(item.reward)
    if item.assignment is not None:
        arms = problem.measured.of(problem.positions(item.assignment.action, "action"))
    elif item.action is not None:
        arms = as_action(problem.action_mask(item.action, "action"))
    else:
        raise InvalidInput("a total reward needs its assignment, or else the action that earned it")
    return arms, [reward] * len(arms)


def _abandoned(
    problem: Problem,
    state: State,
    arms: Sequence[int],
    numbers: list[int],
    parts: list[float],
    lost: bool,
) -> State:
    """The state without one reward of each of `arms`: the share `parts[i]` of `numbers[i]`."""
    if not arms and not numbers:
        return state
    released = _times_each(problem, arms)
    tally = problem.rule_for(state).after_abandoning(
        state.tally, np.array(numbers, dtype=np.intp), np.array(parts), lost
    )
    pending = np.maximum(state.pending - released, 0)
    return with_tally(
        problem, replace(state, pending=pending, lost=state.lost + lost * released), tally
    )


def _number_of(assignment: Assignment | None) -> int:
    if assignment is None:
        return _OUTSIDE
    return _UNNUMBERED if assignment.number is None else assignment.number


def _times_each(problem: Problem, arms: Sequence[int]) -> Floats:
    """Shape (K,). How often each arm occurs in `arms`."""
    return np.bincount(np.array(arms, dtype=np.intp), minlength=problem.measured.size).astype(float)
