"""The engine's answer so far, in the user's names and units."""

from dataclasses import dataclass, replace
from typing import Self

from pfws_engine.problem import Guarantee, Problem
from pfws_engine.stopping.findings import Findings

UNCERTIFIED_PROGRESS = 0.99
LEAST_DONE = 0.03  # below this, the closest gap is mostly noise and predicts nothing


@dataclass(frozen=True, slots=True)
class Assessment:
    """Ship `leader` once `stop` is true. Figures that are not known yet are None."""

    stop: bool
    leader: tuple[str, ...]
    challenger: tuple[str, ...] | None  # the action that is least surely worse
    statistic: float | None
    threshold: float
    progress: float  # statistic over threshold; 1 only with `stop`
    guarantee: Guarantee
    rounds: int
    rounds_left: int | None  # a rough guess, if the present gaps hold
    search_unfinished: bool  # no known challenger stands, but the search ran out of budget

    @classmethod
    def of(cls, problem: Problem, findings: Findings, rounds: int) -> Self:
        contest, verdict = findings.contest, findings.verdict
        waiting = cls(
            stop=False,
            leader=problem.served(contest.leader),
            challenger=None,
            statistic=None,
            threshold=contest.bar + 2 * contest.bar_per_arm - contest.relief,
            progress=0.0,
            guarantee=problem.guarantee,
            rounds=rounds,
            rounds_left=None,
            search_unfinished=findings.search_unfinished,
        )
        if verdict is None:
            return waiting
        sets, closest = verdict.challengers, verdict.closest
        variance = contest.fit.variance_of_mean[sets.differences(closest)].sum()
        needed = 2 * variance * (verdict.threshold + contest.mixture.overhead)
        done = float(verdict.margins[closest] ** 2 / needed)
        progress, rounds_left = UNCERTIFIED_PROGRESS, None
        if findings.certified:
            progress, rounds_left = 1.0, 0
        elif not verdict.passed:
            progress = min(max(verdict.statistic, 0) / max(verdict.threshold, 1e-9), progress)
            rounds_left = max(round(rounds * (1 / done - 1)), 1) if done >= LEAST_DONE else None
        return replace(
            waiting,
            stop=findings.certified,
            challenger=problem.served(sets.action(closest, contest.leader)),
            statistic=None if findings.search_unfinished else verdict.statistic,
            threshold=verdict.threshold,
            progress=progress,
            rounds_left=rounds_left,
        )
