"""A whole experiment in one call, for rewards that a function gives."""

import math
import sys
import time
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from pfws_engine.core.errors import InvalidInput, combined
from pfws_engine.core.feedback import Assignment, Feedback
from pfws_engine.loop.abandoning import abandon
from pfws_engine.loop.assessment import Assessment
from pfws_engine.loop.assigning import assign
from pfws_engine.loop.observing import observe
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.loop.stepping import start, step

Rewards = Mapping[str, float | None] | float | None

MAX_ROUNDS = 10_000_000
BATCH_SHARE = 0.005  # of the rounds so far, between two looks
MOST_SILENT_TRIES = 200
REDRAW_SECONDS = 0.2


def find_best(
    definition: Mapping[str, Any] | Problem,
    play: Callable[[tuple[str, ...]], Rewards],
    max_rounds: int = MAX_ROUNDS,
    *,
    seed: int | None = None,
) -> Assessment:
    """Run an experiment to its end. If standard error is a terminal, it shows the progress.

    Args:
        definition: As for `Problem`, or one that is built.
        play: Tries an action, which is a tuple of arms' names. It returns a reward for each arm by
            name, or one number if the action has one arm or `feedback` is `total`. None stands for
            a reward that is missing.
        max_rounds: `play` is called at most so often.
        seed: The same seed gives the same draws.

    Returns:
        The last assessment. Its `leader` is the answer only if it says `stop`. Otherwise the rounds
        ran out, or `held_by` names what keeps it from deciding.

    Raises:
        InvalidInput: If the definition is malformed, `play` returns what does not fit it, or
            it gives some arm no reward in 200 tries.
    """
    problem = _problem_of(definition)
    if not (isinstance(max_rounds, Real) and max_rounds >= 0):
        raise InvalidInput("max_rounds must be a number, and at least 0")
    rng, state = np.random.default_rng(seed), start(problem, patient=True)
    with _Progress() as progress:
        while True:
            result = step(problem, state, rng)
            assessment, state = result.assessment, result.applied_to(problem, state)
            progress.show(assessment)
            if assessment.stop or assessment.hold_is_final or state.assigned >= max_rounds:
                return assessment
            batch = max(int(BATCH_SHARE * state.assigned), 1)
            count = math.ceil(min(batch, max_rounds - state.assigned))
            assignments, state = assign(problem, state, rng, count)
            answers = [_feedback(problem, one, play(one.action)) for one in assignments]
            state = _after(problem, state, assignments, answers)
            _require_rewards(problem, state)


def _problem_of(definition: Mapping[str, Any] | Problem) -> Problem:
    if isinstance(definition, Problem):
        return definition
    if not isinstance(definition, Mapping):
        raise InvalidInput('the definition must be a mapping, such as {"arms": ["a", "b"]}')
    if misplaced := sorted(definition.keys() & {"max_rounds", "seed"}):
        raise InvalidInput(f"give {misplaced[0]} to find_best itself, and not in the definition")
    return Problem(definition)


def _require_rewards(problem: Problem, state: State) -> None:
    counts = state.counts
    if (silent := (counts.lost >= MOST_SILENT_TRIES) & (counts.rewards.count == 0)).any():
        raise InvalidInput(
            f"play has returned None all {MOST_SILENT_TRIES:,} times for"
            f" {problem.measured.described(silent)}, which rules out an answer; return a reward,"
            " with a penalty value for a failure"
        )


def _feedback(problem: Problem, assignment: Assignment, rewards: Rewards) -> Feedback:
    action = assignment.action
    if isinstance(rewards, Mapping):
        if rewards.keys() != set(action):
            raise InvalidInput(
                f"play must return a reward, or None, for just the arms of {combined(action)}"
            )
        given = {arm: _number(value) for arm, value in rewards.items() if value is not None}
        return Feedback(given, assignment)
    if rewards is None:
        return Feedback(assignment=assignment)
    reward = _number(rewards)
    if problem.question.feedback == "total":
        return Feedback(assignment=assignment, reward=reward)
    if len(action) != 1:
        raise InvalidInput(
            f"play returned one number for {combined(action)}; return a reward for each arm by"
            ' name, or define feedback: "total"'
        )
    return Feedback({action[0]: reward}, assignment)


def _number(reward: Any) -> float:
    if not isinstance(reward, Real | np.bool_):
        raise InvalidInput(f"play must return numbers, and not {type(reward).__name__}")
    return float(reward)


def _after(
    problem: Problem, state: State, assignments: list[Assignment], answers: list[Feedback]
) -> State:
    may_lack = [at for at, answer in enumerate(answers) if answer.reward is None]
    observed = [answers[at].rewards.keys() for at in may_lack]
    state = observe(problem, state, answers)
    return abandon(problem, state, [assignments[at] for at in may_lack], observed=observed)


class _Progress:
    """One line on a terminal, which is rewritten as the rounds go by and cleared at the end."""

    def __enter__(self) -> "_Progress":
        self._is_shown, self._next_at = bool(sys.stderr and sys.stderr.isatty()), 0.0
        return self

    def __exit__(self, *_: object) -> None:
        self._write("")

    def show(self, assessment: Assessment) -> None:
        if self._is_shown and (now := time.monotonic()) >= self._next_at:
            self._next_at = now + REDRAW_SECONDS
            line = f"{assessment.rounds:,} rounds, {assessment.progress:.0%} of the evidence"
            self._write(f"{line}, led by {combined(assessment.leader)}"[:79])

    def _write(self, line: str) -> None:
        if self._is_shown:
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
