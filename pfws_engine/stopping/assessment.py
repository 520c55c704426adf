"""A look at the data, in the user's names and units."""

from dataclasses import dataclass
from typing import Self

from pfws_engine.problem import Problem
from pfws_engine.state import State
from pfws_engine.stopping.base import Guarantee, Look

MOST_PROGRESS_BEFORE_STOP = 0.99
LEAST_INFORMATION = 0.03  # below this fraction, the closest gap is mostly noise


@dataclass(frozen=True, slots=True)
class Assessment:
    """The answer so far, as `assess` returns it. Ship `leader` once `stop` is true.

    Attributes:
        stop: Whether the evidence shows that the leader is within epsilon of the best action.
        leader: The best action by the means so far, in serving order.
        challenger: The known action that is furthest from being beaten. None until every arm
            that bears on the answer has enough rewards.
        statistic: The evidence against the challenger. None if there is no challenger yet, or if
            the search is unfinished.
        threshold: What the statistic must reach.
        progress: Statistic over threshold, from 0 to 0.99, and 1 at the stop. Not a probability.
        guarantee: How well founded the error rate is: `proven`, `conditional`, `asymptotic` or
            `heuristic`.
        rounds: The rounds with at least one reward.
        rounds_left: A rough guess, if the gaps stay as they are. None while it is too early.
        search_unfinished: Every known challenger is beaten, but the search for others ran out of
            its budget, so there is no stop yet.
    """

    stop: bool
    leader: tuple[str, ...]
    challenger: tuple[str, ...] | None
    statistic: float | None
    threshold: float
    progress: float
    guarantee: Guarantee
    rounds: int
    rounds_left: int | None
    search_unfinished: bool

    @classmethod
    def of(cls, problem: Problem, state: State, look: Look) -> Self:
        """Describe a look at this state."""
        challenger = statistic = None
        if (tested := look.comparisons) is not None and not look.silent.any():
            challenger = problem.answer(tested.challengers.action(tested.closest, look.leader))
            statistic = None if look.search_unfinished else tested.statistic
        progress, rounds_left = _progress(look, state.rounds)
        return cls(
            stop=look.stop,
            leader=problem.answer(look.leader),
            challenger=challenger,
            statistic=statistic,
            threshold=look.threshold,
            progress=progress,
            guarantee=problem.rule_for(state).guarantee_of(state.tally),
            rounds=state.rounds,
            rounds_left=rounds_left,
            search_unfinished=look.search_unfinished,
        )


def _progress(look: Look, rounds: int) -> tuple[float, int | None]:
    """The progress, and the rounds left."""
    if look.stop:
        return 1.0, 0
    if (tested := look.comparisons) is None or look.silent.any():
        return 0.0, None
    if tested.all_beaten:
        return MOST_PROGRESS_BEFORE_STOP, None
    ratio = max(tested.statistic, 0) / max(tested.threshold, 1e-9)
    fraction = tested.information_fraction
    left = max(round(rounds * (1 / fraction - 1)), 1) if fraction >= LEAST_INFORMATION else None
    return min(ratio, MOST_PROGRESS_BEFORE_STOP), left
