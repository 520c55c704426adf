"""Sorting a report's values into new, repeated and ignored ones, before anything is changed."""

from collections.abc import Sequence
from typing import Literal

from pfws_engine.hosting import combined, quoted
from service.errors import Conflict, Invalid, unknown_assignment
from service.experiments.model import budget, names, policy
from service.experiments.model.experiment import Experiment
from service.experiments.model.intake import IgnoreReason
from service.experiments.model.metric import WHOLE, Metric
from service.experiments.model.observation import Observation
from service.experiments.model.visit import Values, Visit
from service.experiments.outcomes import entering, observations
from service.experiments.outcomes.reports import Checked, Ignored, Report, admitted, conflict
from service.experiments.use_case import Lookups
from service.experiments.workspace import Workspace

Fate = Literal["fresh", "duplicate", "conflict"] | IgnoreReason


def check(work: Workspace, report: Report) -> Checked:
    """Raises a `Refusal` if any part of the report cannot be taken."""
    values, round = admitted(work.experiment, report), _find(work, report)
    if round is None:
        reason = _explained(work, report, "unknown_unit")
        given = ((metric, *item) for metric, parts in values.items() for item in parts.items())
        return Checked(None, ignored=[Ignored(reason, *value) for value in given])
    if report.action is not None and set(report.action) != set(round.action):
        raise Conflict(
            "conflicting_reward",
            f"{report.place()}round {report.round_id!r} has the action {combined(round.action)}; a"
            " new observation needs a new round",
        )
    if isinstance(round, Observation):
        return observations.check(work, report, round, values[work.experiment.reward])
    if round.status != "withdrawn":
        return _check_visit(work, report, round, values)
    if any(value is not None for parts in values.values() for value in parts.values()):
        detail = f"{report.place()}the assignment {round.id!r} was withdrawn"
        raise Conflict("assignment_withdrawn", detail)
    return Checked(round, duplicates=len(report.rewards))


def named_rounds(experiment: Experiment, reports: Sequence[Report]) -> Lookups:
    visit_ids, unit_keys, observation_keys = [], [], list[str]()
    for report in reports:
        if report.unit is not None:
            unit_keys.append(experiment.unit_key(report.unit))
        elif names.is_assignment_id(report.round_id):
            visit_ids.append(report.round_id)
        if report.is_event:
            observation_keys += observations.keys_of(experiment, report.round_id)
    return Lookups(visit_ids, unit_keys, observation_keys)


def _find(work: Workspace, report: Report) -> Visit | Observation | None:
    if report.unit is not None:
        return work.visit_of(work.experiment.unit_key(report.unit))
    if (visit := work.visit_with_id(report.round_id)) is not None:
        return visit
    if not report.is_event:
        raise unknown_assignment(report.round_id)
    return observations.find(work, report)


def _check_visit(
    work: Workspace, report: Report, visit: Visit, values: dict[Metric, Values]
) -> Checked:
    obstacles = [entering.obstacle(work, visit, metric) for metric in values]
    unassigned = _unassigned(work, report, visit)
    if not (any(obstacles) or unassigned or visit.values):
        return Checked(visit, values)
    checked = Checked(visit)
    for (metric, parts), obstacle in zip(values.items(), obstacles, strict=True):
        earlier = visit.values_of(metric)
        for part, value in parts.items():
            fate: Fate = "substitute" if part in visit.substitutes else "interrupted"
            if obstacle == "not_enrolled":
                fate = obstacle
            elif part not in unassigned and obstacle != "interrupted":
                fate = _fate(report, metric, earlier, part, value, is_late=obstacle == "late")
            if fate == "fresh":
                checked.fresh.setdefault(metric, {})[part] = value
            elif fate == "duplicate":
                checked.duplicates += 1
            elif fate == "conflict":
                raise conflict(report, metric, part, earlier[part])
            else:
                checked.ignored.append(Ignored(_explained(work, report, fate), metric, part, value))
    return checked


def _fate(
    report: Report, metric: Metric, earlier: Values, part: str, value: float | None, is_late: bool
) -> Fate:
    by_unit = report.unit is not None
    if part in earlier and earlier[part] == value:
        return "repeat" if by_unit else "duplicate"
    # A window's default means "nothing yet", as when a page sends 0 at the impression.
    is_default = value is not None and value == metric.default
    if is_late:
        return "default" if is_default else "late"
    if part not in earlier or (metric.default is not None and earlier[part] == metric.default):
        return "fresh"
    if metric.default is not None and part == WHOLE and value is None:
        return "fresh"  # a withdrawal, which takes whatever the window holds
    if is_default:
        return "default"
    return "changed" if by_unit else "conflict"


def _unassigned(work: Workspace, report: Report, visit: Visit) -> set[str]:
    """The reported arms that are not the visit's. They are an error unless there is an excuse."""
    unassigned = report.rewards.keys() - work.experiment.reward.parts_of(visit.action)
    unexplained = unassigned and unassigned.difference(visit.substitutes)
    if unexplained and not (report.unit is not None and _may_have_seen_fallback(work, visit)):
        arm = next(arm for arm in report.rewards if arm in unexplained)
        raise Invalid(
            "unassigned_arm",
            f"{report.place(arm)}arm {arm!r} is not in this assignment, which has"
            f" {quoted(sorted(visit.action))}",
        )
    return unassigned


def _explained(work: Workspace, report: Report, reason: IgnoreReason) -> IgnoreReason:
    """A more telling reason, if there is one."""
    record = work.record
    if reason in ("late", "default", "substitute"):
        return reason
    if not policy.is_testing(record):
        return "not_enrolling"
    if reason == "unknown_unit" and budget.places_left(record, work.problem) == 0:
        return "not_enrolling"
    if reason == "unknown_unit" and not policy.admits(work.experiment, record, report.unit):
        return "not_enrolled"
    if report.unit is not None and names.is_placeholder(report.unit):
        return "placeholder_unit"
    return reason


def _may_have_seen_fallback(work: Workspace, visit: Visit) -> bool:
    """In a pause or an outage, and after the end or its removal, a unit gets another action."""
    if visit.status == "removed" or not policy.is_testing(work.record):
        return True
    return bool(work.interruptions_since(visit.assigned_at))
