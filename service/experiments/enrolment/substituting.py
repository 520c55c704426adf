"""What a visitor gets in place of an action with a retired or excluded arm.

Each function returns no arms if no action is left.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from pfws_engine.hosting import Floats, Mask, Structure, best_allowed, nearest
from service.experiments.model.visit import Visit
from service.experiments.workspace import Workspace

STEP = 2.0  # between two ranks of preference, which the random part, below 1, cannot bridge


class Visitor(Struct, gc=False):
    unit: str | None
    unit_key: str | None
    excluded: frozenset[str]  # known arms, none of them retired
    attributes: Mapping[str, object] | None = None  # as they were sent
    is_shared: bool = False  # with other experiments
    offset: float = 0.0  # of the reward, by those attributes


def for_visit(work: Workspace, visit: Visit, visitor: Visitor) -> tuple[str, ...]:
    """The visit keeps its own action. It notes the substitutes, whose feedback is ignored."""
    if _can_see(work, visit.action, visitor):
        return visit.action
    problem, earlier = work.problem, visit.substitutes
    if visit.group.phase == "after" and not visit.group.is_held_out:
        action = for_decision(work, visitor)
    else:
        own = problem.exploration if visit.is_in_test else problem.structure
        action = _nearest(work, own, visit.action, visitor, earlier)
        action = action or _nearest(work, problem.structure, visit.action, visitor, earlier)
    if new := [name for name in action if name not in {*visit.action, *earlier}]:
        visit.substitutes = (*earlier, *new)
        work.save(visit)
    return action


def for_action(work: Workspace, action: tuple[str, ...], visitor: Visitor) -> tuple[str, ...]:
    """For one that many visitors get, such as the baseline. It is shuffled for this one."""
    action = work.experiment.shuffled(action, visitor.unit)
    if _can_see(work, action, visitor):
        return action
    return _nearest(work, work.problem.structure, action, visitor)


def for_decision(work: Workspace, visitor: Visitor) -> tuple[str, ...]:
    """The decision, or else the best allowed action by the estimates that it was made on."""
    record, problem = work.record, work.problem
    assert record.decision is not None
    action = record.decision.action
    if not _can_see(work, action, visitor):
        scores = np.array(record.snapshot.ranking)
        barred = _barred(work, visitor) | problem.mask(record.decision.ruled_out, "ruled out")
        action = best_allowed(problem, scores, barred) or ()
    return work.experiment.shuffled(action, visitor.unit)


def _can_see(work: Workspace, action: tuple[str, ...], visitor: Visitor) -> bool:
    retired = work.experiment.retired_at
    return visitor.excluded.isdisjoint(action) and (
        not retired or retired.keys().isdisjoint(action)
    )


def _barred(work: Workspace, visitor: Visitor) -> Mask:
    return work.problem.mask(visitor.excluded, "exclude")


def _nearest(
    work: Workspace,
    structure: Structure,
    action: tuple[str, ...],
    visitor: Visitor,
    earlier: Sequence[str] = (),
) -> tuple[str, ...]:
    problem, liking = work.problem, _liking(work, visitor.unit, earlier)
    found = nearest(structure, problem.positions(action, "action"), _barred(work, visitor), liking)
    return tuple(problem.names[arm] for arm in found or ())


def _liking(work: Workspace, unit: str | None, earlier: Sequence[str]) -> Floats:
    """First the unit's `earlier` substitutes, then the baseline's arms, then chance.

    Added arms come last, in order. So neither new data nor new arms change a unit's substitute.
    """
    experiment, problem = work.experiment, work.problem
    liking = -experiment.rng_of(unit, "substitute").random(problem.size)
    added = np.arange(1, problem.size + 1) - len(experiment.first_definition.arms)
    liking -= STEP * np.maximum(added, 0)
    liking[problem.mask(problem.baseline or (), "baseline")] = STEP
    liking[list(problem.positions(earlier, "substitutes"))] = STEP * (
        1 + np.arange(len(earlier), 0, -1)
    )
    return liking
