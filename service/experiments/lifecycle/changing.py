"""Adding and retiring arms. Repeating a request is harmless."""

from dataclasses import dataclass

from pydantic import Field, JsonValue

from pfws_engine import InvalidInput
from pfws_engine.hosting import (
    MAX_ARMS,
    MAX_LISTED_ACTIONS,
    Change,
    ExplicitSpec,
    Name,
    NamedAction,
    NamedArm,
    NoActionLeft,
    RetiredArm,
    Spec,
    carry_over,
    quoted,
    require_unique,
)
from service import limits
from service.errors import Conflict, Invalid, Refusal, invalid_definition
from service.experiments.model import policy
from service.experiments.model.activity import ActivityType, Actor
from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Record
from service.experiments.results import deciding, duration, holdout, monitoring
from service.experiments.use_case import Update, one_by_one
from service.experiments.workspace import LockedWorkspace


class _Request(Spec):
    exploration_actions: list[NamedAction] = Field(
        default=[],
        max_length=MAX_LISTED_ACTIONS,
        fail_fast=True,
        description="New actions for an explicit `exploration`.",
    )
    baseline: list[Name] | None = Field(
        default=None,
        max_length=MAX_ARMS,
        fail_fast=True,
        description="A new baseline. It is needed if the old one could no longer be served.",
    )


class Addition(_Request):
    """New arms, in the definition's form."""

    arms: list[NamedArm] = Field(default=[], max_length=MAX_ARMS, fail_fast=True)
    actions: list[NamedAction] = Field(
        default=[],
        max_length=MAX_LISTED_ACTIONS,
        fail_fast=True,
        description="New actions for an explicit `structure`. They may also hold only old arms.",
    )


class Retirement(_Request):
    """Arms never to serve again."""

    arms: list[Name] = Field(min_length=1, max_length=MAX_ARMS, fail_fast=True)


@dataclass(frozen=True, slots=True)
class Proposal:
    """An experiment with one more change, prepared away from the lock, and so perhaps outdated."""

    of: Experiment
    changed: Experiment
    by: Actor


def still_to_do(experiment: Experiment, request: Addition | Retirement) -> Change | None:
    """The request, less what is already done. None if all of it is."""
    definition = experiment.definition
    if isinstance(request, Addition):
        change = _addition(experiment, request)
    else:
        change = _retirement(experiment, request)
    explored = _unlisted(definition.exploration, request.exploration_actions)
    if change.is_addition or change.retire:
        _require_room(experiment, change)
        rest = {"exploration_actions": explored, "baseline": request.baseline}
        return change.model_copy(update=rest)
    baselines = [one.baseline for one in experiment.problem.history]
    baselines.append(experiment.definition_at_start.baseline)
    if explored or (request.baseline is not None and request.baseline not in baselines):
        raise Conflict(
            "arms_unchanged", "baseline and exploration_actions can change only with the arms"
        )
    return None


def refusal_of(error: InvalidInput) -> Refusal:
    """For the engine's objection to a change."""
    if isinstance(error, NoActionLeft):
        return Conflict("no_action_left", str(error))
    if isinstance(error, RetiredArm):
        return Conflict("arm_retired", str(error))
    return invalid_definition(error)


def require_allowed(record: Record, change: Change) -> None:
    """Refuse a change that the experiment's status, decision or off switch rules out."""
    if change.is_addition and not (policy.is_assessed(record) or record.ended_by == "budget"):
        detail = f"an experiment that is {record.status} takes no new arms; create a new one"
        raise Conflict("experiment_ended", detail)
    if (fixed := record.serve or record.decision) is None:
        return
    if served := [name for name in fixed.action if name in change.retire]:
        role = "the decision" if record.serve is None else "serve"
        detail = f"{role} holds {quoted(served)}; first set serve to an action without it"
        raise Conflict("arm_in_use", detail)


def apply(work: LockedWorkspace, proposal: Proposal) -> bool:
    """Returns False, having changed nothing, if another change came first."""
    before, changed, record = work.experiment, proposal.changed, work.record
    if (before.uid, before.changed_at) != (proposal.of.uid, proposal.of.changed_at):
        return False
    change = changed.problem.history[-1]
    require_allowed(record, change)
    if record.serve is not None:
        _require_servable(changed, record.serve.action)
    try:
        record.state = carry_over(before.problem, changed.problem, record.state)
    except InvalidInput as error:
        raise Conflict("too_many_changes", str(error)) from None
    work.go_on_as(changed)
    if change.is_addition:
        duration.restart(work)

    has_new_baseline = {*(changed.problem.baseline or ())} != {*(before.problem.baseline or ())}
    if has_new_baseline or changed.round_range != before.round_range:
        holdout.restart(work)
    if record.decision is None:
        deciding.forget_assessment(work)
    _note(work, change, proposal.by, has_new_baseline)
    deciding.review(work, at_once=True)
    monitoring.check_warnings(work)
    return True


def _addition(experiment: Experiment, request: Addition) -> Change:
    if not (request.arms or request.actions):
        raise Invalid("invalid_request", 'give the new "arms"')
    _require_unique([arm.name for arm in request.arms])
    problem = experiment.problem
    known = [arm for arm in request.arms if arm.name in problem.index]
    if gone := [arm.name for arm in known if arm.name in experiment.retired_at]:
        raise Conflict("arm_retired", f"{quoted(gone)} is retired for good; use another name")
    if other := [a.name for a in known if a != problem.question.arms[problem.index[a.name]]]:
        raise Conflict("arm_exists", f"{quoted(other)} exists with other fields; use another name")
    return Change(
        add=[arm for arm in request.arms if arm.name not in problem.index],
        actions=_unlisted(experiment.definition.structure, request.actions),
    )


def _retirement(experiment: Experiment, request: Retirement) -> Change:
    _require_unique(request.arms)
    try:
        experiment.problem.positions(request.arms, "arms")
    except InvalidInput as error:
        raise Invalid("unknown_arm", str(error)) from None
    return Change(retire=[name for name in request.arms if name not in experiment.retired_at])


def _unlisted(structure: object, actions: list[list[str]]) -> list[list[str]]:
    if not actions or not isinstance(structure, ExplicitSpec):
        return actions
    listed = {frozenset(action) for action in structure.actions}
    return [action for action in actions if frozenset(action) not in listed]


def _require_unique(names: list[str]) -> None:
    try:
        require_unique(names, "arms")
    except InvalidInput as error:
        raise Invalid("invalid_request", str(error)) from None


def _require_room(experiment: Experiment, change: Change) -> None:
    history = experiment.problem.history
    if experiment.problem.size + len(change.add) > MAX_ARMS:
        what = f"{MAX_ARMS:,} arms, retired ones included"
    elif change.is_addition and sum(one.is_addition for one in history) >= limits.MAX_ADDITIONS:
        what = f"{limits.MAX_ADDITIONS} additions"
    elif len(history) >= limits.MAX_CHANGES:
        what = f"{limits.MAX_CHANGES:,} changes to its arms"
    else:
        return
    raise Conflict("too_many_changes", f"an experiment takes at most {what}; create a new one")


def _require_servable(changed: Experiment, action: tuple[str, ...]) -> None:
    try:
        changed.problem.action(action, "serve")
    except InvalidInput as error:
        raise Conflict("arm_in_use", f"with these arms, {error}; clear serve first") from None


def _note(work: LockedWorkspace, change: Change, by: Actor, has_new_baseline: bool) -> None:
    names = change.retire or [arm.name for arm in change.add]
    summary = f"retired {quoted(names)}." if change.retire else f"added {quoted(names)}."
    if not names:
        summary = f"added {len(change.actions):,} to its actions."
    baseline = work.problem.baseline or ()
    details: dict[str, JsonValue] = {"baseline": [*baseline]} if has_new_baseline else {}
    if has_new_baseline:
        summary += f" Its baseline is now {quoted(baseline) or 'none'}."
    kind: ActivityType = "arms_retired" if change.retire else "arms_added"
    work.note(kind, by, summary, arms=[*names], **details)


CHANGE = Update(one_by_one(apply))
