"""Which claim ends an experiment that has a baseline. See "Ties" in docs/internals/stopping.md."""

from typing import Literal

from pfws_engine.core.arrays import Mask
from pfws_engine.loop.problem import Problem
from pfws_engine.methods.base import Analysis, Claim, Look

Finding = Literal["best", "better", "no_worse", "keep_baseline"]


def deciding_look(problem: Problem, analysis: Analysis, budget: int) -> Look:
    """The look at a claim that is proven, or else at the one that is nearest to that."""
    leader, baseline = analysis.leader, problem.tolerance.baseline
    if baseline is None or not analysis.epsilon:
        return analysis.look(Claim(leader), budget)
    is_baseline = bool((leader == baseline).all())
    if problem.question.ties == "change":
        if not is_baseline:
            return analysis.look(Claim(leader), budget)
        keeping = analysis.look(Claim(baseline, is_strict=True), budget)
        if (rival := _closest_challenger(keeping)) is None:
            return keeping
        return _nearer(analysis.look(Claim(rival), budget), keeping)
    if is_baseline:
        return analysis.look(Claim(leader), budget)
    changing = analysis.look(Claim(leader, better_than=baseline), budget)
    gain = problem.direction * analysis.means @ (1.0 * leader - baseline)
    if changing.stop or changing.comparisons is None or gain >= analysis.epsilon:
        return changing
    return _nearer(changing, analysis.look(Claim(baseline), budget))


def finding_of(problem: Problem, look: Look) -> Finding:
    """What the look has shown, if it stops."""
    if (baseline := problem.tolerance.baseline) is None:
        return "best"
    if (look.leader == baseline).all():
        return "keep_baseline"
    return "no_worse" if look.epsilon and problem.question.ties == "change" else "better"


def _closest_challenger(look: Look) -> Mask | None:
    if (tested := look.comparisons) is None or look.silent is not None:
        return None
    return tested.challengers.action(tested.closest, look.leader)


def _nearer(changing: Look, keeping: Look) -> Look:
    """If both are proven, the change is made."""
    if changing.stop or keeping.stop:
        return changing if changing.stop else keeping
    return max(changing, keeping, key=lambda look: look.information_fraction)
