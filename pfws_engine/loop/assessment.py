"""A look at the data, in the user's names and units."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pfws_engine.core.arrays import Mask
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.loop.ties import Finding, finding_of
from pfws_engine.methods.base import OVERWHELMING, Guarantee, Look, Method

MOST_PROGRESS_BEFORE_STOP = 0.99
LEAST_INFORMATION = 0.03  # below this fraction, the closest gap is mostly noise


@dataclass(frozen=True, slots=True)
class Assessment:
    """The answer so far, as `assess` returns it. Ship `leader` once `stop` is true.

    Attributes:
        stop: Whether the evidence shows that the leader is within epsilon of the best action.
        leader: The best action by the means so far, in serving order. At a stop it is the answer,
            which a tie with the baseline can make another action.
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
        method: The rule that judged: `randomised` or `pooled`.
        counted: The evidence is of the first so many assignments.
        held_by: If the evidence would stop, the codes of the warnings that hold the decision back.
        hold_is_final: Whether more rounds could not end that hold.
        epsilon: The tolerance that was allowed, in the reward's units.
        finding: If the evidence would stop: `best` with no baseline; `better` than the baseline;
            `no_worse`, with `ties: change`; or `keep_baseline`.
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
    method: Method
    counted: int
    held_by: tuple[str, ...]
    hold_is_final: bool
    epsilon: float
    finding: Finding | None

    @classmethod
    def of(cls, problem: Problem, state: State, look: Look, leader: Mask) -> Self:
        """Describe a look at this state. `leader` is the best action by the means."""
        challenger = statistic = None
        if (tested := look.comparisons) is not None and look.silent is None:
            rival = tested.challengers.action(tested.closest, look.leader)
            is_about_leader = look.stop or (look.leader == leader).all()
            challenger = problem.answer(rival if is_about_leader else look.leader)
            statistic = None if look.search_unfinished else tested.statistic
        progress, rounds_left = _progress(problem, state, look)
        return cls(
            stop=look.stop and not look.held_by,
            leader=problem.answer(look.leader if look.stop or look.silent is not None else leader),
            challenger=challenger,
            statistic=statistic,
            threshold=look.threshold,
            progress=progress,
            guarantee=look.guarantee,
            rounds=state.rounds,
            rounds_left=rounds_left,
            search_unfinished=look.search_unfinished,
            method=state.method,
            counted=look.counted,
            held_by=look.held_by,
            hold_is_final=look.hold_is_final,
            epsilon=look.epsilon,
            finding=finding_of(problem, look) if look.stop else None,
        )

    def held_back_by(self, codes: Sequence[str]) -> Self:
        """The assessment with a host's own holds, which rounds cannot outweigh."""
        if not (codes and (self.stop or self.held_by)):
            return self
        is_overwhelming = (self.statistic or 0) >= OVERWHELMING * self.threshold
        return replace(
            self,
            stop=False,
            progress=MOST_PROGRESS_BEFORE_STOP,
            rounds_left=None,
            held_by=tuple(dict.fromkeys([*self.held_by, *codes])),
            hold_is_final=self.hold_is_final or is_overwhelming,
        )

    def accepting(self, codes: Collection[str]) -> Self:
        """The assessment in spite of these holds. A stop that needed that is `conditional`."""
        if not self.held_by:
            return self
        if left := tuple(code for code in self.held_by if code not in codes):
            return replace(self, held_by=left)
        guarantee: Guarantee = "heuristic" if self.guarantee == "heuristic" else "conditional"
        freed = replace(self, guarantee=guarantee, held_by=(), hold_is_final=False)
        return replace(freed, stop=True, progress=1.0, rounds_left=0)


def _progress(problem: Problem, state: State, look: Look) -> tuple[float, int | None]:
    """The progress, and the rounds left."""
    if look.stop:
        return (MOST_PROGRESS_BEFORE_STOP, None) if look.held_by else (1.0, 0)
    if look.lacking is not None:
        is_short = look.lacking > 0
        fullest = problem.measured.exploration.best(is_short.astype(float))
        one_round = np.count_nonzero(fullest & is_short)
        left = max(look.lacking.max(), look.lacking.sum() / one_round)
        return MOST_PROGRESS_BEFORE_STOP, math.ceil(left)
    if (tested := look.comparisons) is None or look.silent is not None:
        return 0.0, None
    if tested.all_beaten:
        return MOST_PROGRESS_BEFORE_STOP, None
    ratio = max(tested.statistic, 0) / max(tested.threshold, 1e-9)
    fraction, rounds, added = tested.information_fraction, state.rounds, state.counts.last_addition
    if added and not added.rewards[tested.challengers.differences(tested.closest)].all():
        rounds -= added.rounds  # the evidence on a new arm has grown only since it came
    rounds = min(rounds, state.rounds_in_evidence)
    left = max(round(rounds * (1 / fraction - 1)), 1) if fraction >= LEAST_INFORMATION else None
    return min(ratio, MOST_PROGRESS_BEFORE_STOP), left
