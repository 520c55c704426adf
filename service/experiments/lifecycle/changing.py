"""Editing a definition: its arms, tolerance and metrics. Repeating a request is harmless."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field, JsonValue

from pfws_engine import InvalidInput
from pfws_engine.hosting import (
    MAX_ARMS,
    MAX_LISTED_ACTIONS,
    ExplicitSpec,
    Name,
    NamedAction,
    NamedArm,
    NoActionLeft,
    RetiredArm,
    Spec,
    quoted,
    require_unique,
)
from service import limits
from service.errors import Conflict, Invalid, Refusal, invalid_definition
from service.experiments.lifecycle import controls
from service.experiments.model import policy
from service.experiments.model.activity import ActivityType, Actor
from service.experiments.model.definition import Amendment, Edit
from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Record
from service.experiments.results import deciding, editing, monitoring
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
    amendment: Amendment | None = None  # whose other settings go with it


Request = Addition | Retirement | Amendment


def still_to_do(experiment: Experiment, request: Request) -> Edit | None:
    """The request, less what is already done. None if all of it is."""
    definition = experiment.definition
    if isinstance(request, Amendment):
        return _new_terms(experiment, request)
    if isinstance(request, Addition):
        change = _addition(experiment, request)
    else:
        change = _retirement(experiment, request)
    explored = _unlisted(definition.exploration, request.exploration_actions)
    if change.is_addition or change.retire:
        _require_room(experiment, change)
        rest = {"exploration_actions": explored, "baseline": request.baseline}
        return change.model_copy(update=rest)
    baselines = [one.baseline for one in experiment.edits]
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


def require_allowed(record: Record, change: Edit) -> None:
    """Refuse a change that the experiment's status, decision or off switch rules out."""
    if change.is_addition and not (policy.is_assessed(record) or record.ended_by == "budget"):
        detail = f"an experiment that is {record.status} takes no new arms; create a new one"
        raise Conflict("experiment_ended", detail)
    if record.retention != "kept" and (change.is_addition or not change.alters_arms):
        raise Conflict("experiment_ended", "its rounds were dropped; create a new experiment")
    if record.decision is not None and not change.alters_arms:
        detail = "a decided experiment keeps its tolerance, baseline and metrics; create a new one"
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
    change, amendment = changed.edits[-1], proposal.amendment
    require_allowed(record, change)
    if record.serve is not None:
        _require_servable(changed, record.serve.action)
    if amendment is not None:
        controls.checked_override(changed.problem, record, amendment)
    try:
        editing.take_up(work, changed)
    except InvalidInput as error:
        raise Conflict("too_many_changes", str(error)) from None
    if amendment is None:
        _note(work, change, proposal.by, editing.has_new_baseline(before, changed))
    else:
        _note_terms(work, change, proposal.by)
        if record.status == "inconclusive":
            deciding.reconsider(work, proposal.by)
        controls.amend(work, (amendment, proposal.by))
    deciding.review(work, at_once=True)
    monitoring.check_warnings(work)
    return True


def _new_terms(experiment: Experiment, amendment: Amendment) -> Edit | None:
    definition, given = experiment.definition, amendment.model_fields_set
    fields: dict[str, Any] = {}
    if amendment.epsilon and amendment.relative_epsilon:
        raise Invalid("invalid_request", "give epsilon or relative_epsilon, and not both")
    epsilon = (amendment.epsilon or 0.0) if "epsilon" in given else definition.epsilon
    share = (
        amendment.relative_epsilon if "relative_epsilon" in given else definition.relative_epsilon
    )
    # Either replaces the other.
    epsilon, share = (
        0.0 if amendment.relative_epsilon else epsilon,
        None if amendment.epsilon else share,
    )
    if (epsilon, share) != (definition.epsilon, definition.relative_epsilon):
        fields |= {"relative_epsilon": share} if share else {"epsilon": epsilon}
    if "baseline" in given and {*(amendment.baseline or ())} != {*(definition.baseline or ())}:
        if definition.baseline is not None:
            raise Conflict("arms_unchanged", "a baseline can be replaced only with the arms")
        fields["baseline"] = amendment.baseline
    if metrics := [spec for spec in amendment.metrics if spec not in definition.metrics]:
        fields["metrics"] = metrics
    if not fields:
        return None
    _require_room(experiment, edit := Edit(**fields))
    return edit


def _note_terms(work: LockedWorkspace, edit: Edit, by: Actor) -> None:
    changes: dict[str, JsonValue] = edit.model_dump(mode="json", exclude_defaults=True)
    if edit.metrics:
        changes["metrics"] = [spec.name for spec in edit.metrics]
    controls.note_amendment(work, changes, by)


def _addition(experiment: Experiment, request: Addition) -> Edit:
    if not (request.arms or request.actions):
        raise Invalid("invalid_request", 'give the new "arms"')
    _require_unique([arm.name for arm in request.arms])
    problem = experiment.problem
    known = [arm for arm in request.arms if arm.name in problem.index]
    if gone := [arm.name for arm in known if arm.name in experiment.retired_at]:
        raise Conflict("arm_retired", f"{quoted(gone)} is retired for good; use another name")
    if other := [a.name for a in known if a != problem.question.arms[problem.index[a.name]]]:
        raise Conflict("arm_exists", f"{quoted(other)} exists with other fields; use another name")
    return Edit(
        add=[arm for arm in request.arms if arm.name not in problem.index],
        actions=_unlisted(experiment.definition.structure, request.actions),
    )


def _retirement(experiment: Experiment, request: Retirement) -> Edit:
    _require_unique(request.arms)
    try:
        experiment.problem.positions(request.arms, "arms")
    except InvalidInput as error:
        raise Invalid("unknown_arm", str(error)) from None
    dropped = [name for name in request.arms if name in experiment.dropped]  # these could come back
    active = [name for name in request.arms if name not in experiment.retired_at]
    return Edit(retire=[*active, *dropped], restore=dropped)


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


def _require_room(experiment: Experiment, change: Edit) -> None:
    history = experiment.problem.history
    if experiment.problem.size + len(change.add) > MAX_ARMS:
        what = f"{MAX_ARMS:,} arms, retired ones included"
    elif change.is_addition and sum(one.is_addition for one in history) >= limits.MAX_ADDITIONS:
        what = f"{limits.MAX_ADDITIONS} additions"
    elif len(history) >= limits.MAX_CHANGES:
        what = f"{limits.MAX_CHANGES:,} changes to its definition"
    else:
        return
    raise Conflict("too_many_changes", f"an experiment takes at most {what}; create a new one")


def _require_servable(changed: Experiment, action: tuple[str, ...]) -> None:
    try:
        changed.problem.action(action, "serve")
    except InvalidInput as error:
        raise Conflict("arm_in_use", f"with these arms, {error}; clear serve first") from None


def _note(work: LockedWorkspace, change: Edit, by: Actor, has_new_baseline: bool) -> None:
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
