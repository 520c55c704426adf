"""The requests that would make an experiment match a definition, and what rules that out."""

import json
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from pfws_engine import InvalidInput, Problem
from pfws_engine.hosting import CONTROL, combined, quoted
from service.api.replies import ExperimentResults
from service.experiments.model.definition import Edit, ExperimentDefinition, prepare
from service.experiments.model.metric import Metric, metrics_of
from service.limits import MAX_BODY_BYTES, MEBIBYTE
from service.wording import counted

TOLERANCES = ("epsilon", "relative_epsilon")
AMENDABLE = ("description", "max_rounds", "max_cost", "traffic", *TOLERANCES)
LISTS = ("structure", "exploration")  # which may list actions
START_AGAIN = "undo that in the file, or give it a new id"


class Live(ExperimentResults):
    definition: ExperimentDefinition

    @property
    def retired(self) -> list[str]:
        return [arm.name for arm in self.arms if arm.retired_at is not None]

    @property
    def dropped(self) -> set[str]:
        """Those of the retired arms that a guardrail took out, and that can come back."""
        return {arm.name for guardrail in self.guardrails for arm in guardrail.arms if arm.dropped}


@dataclass(frozen=True, slots=True)
class Step:
    summary: str
    method: str
    path: str
    body: dict[str, Any]


@dataclass(slots=True)
class Difference:
    """`notes` name what will stay different. With any `obstacles`, no step may be taken."""

    id: str | None
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)


def from_nothing(wanted: ExperimentDefinition) -> Difference:
    body = wanted.model_dump(mode="json", exclude_unset=True)
    if objection := _objection(wanted, []):
        return Difference(wanted.id, obstacles=[objection])
    if len(json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()) > MAX_BODY_BYTES:
        return Difference(wanted.id, obstacles=[f"it may have {MAX_BODY_BYTES // MEBIBYTE} MiB"])
    summary = f"create it, with {counted(len(wanted.arms), 'arm')}"
    return Difference(wanted.id, [Step(summary, "POST", "/experiments", body)])


def from_live(live: Live, wanted: ExperimentDefinition, retire: bool) -> Difference:
    difference, leaves_baseline = Difference(live.id), "baseline" in wanted.left_out
    wanted = wanted.filled_from(live.definition)
    _check_fixed_fields(live, wanted, difference)
    changes = _changes_of_arms(live, wanted, retire, difference)
    terms = _new_terms(live, wanted, changes, difference)
    _check_status(live, changes, terms, difference)
    _check_budgets(live, wanted, difference)
    if not difference.obstacles:
        changes = _with_baseline(live, wanted, leaves_baseline, changes, terms, difference)
    if not difference.obstacles:
        difference.steps = [_step_for(live, one) for one in changes]
        difference.steps += _amendment(live, wanted, terms)
    return difference


def _check_fixed_fields(live: Live, wanted: ExperimentDefinition, difference: Difference) -> None:
    """The guarantee rests on them."""
    before, after = _fixed_fields(live.definition), _fixed_fields(wanted)
    difference.obstacles += (
        f"{name} cannot change, from {_brief(before[name])} to {_brief(after[name])}; {START_AGAIN}"
        for name in before
        if before[name] != after[name]
    )
    known = {arm.name: _text(arm) for arm in live.definition.arms}
    if edited := [arm.name for arm in wanted.arms if known.get(arm.name) not in (None, _text(arm))]:
        difference.obstacles.append(
            f"an arm's fields cannot change, as those of {quoted(edited)} do; give it a new name"
        )


def _fixed_fields(definition: ExperimentDefinition) -> dict[str, Any]:
    apart: dict[str, Any] = dict.fromkeys(("arms", "baseline", "metrics", *AMENDABLE), True)
    return definition.model_dump(mode="json", exclude=apart | {one: {"actions"} for one in LISTS})


def _changes_of_arms(
    live: Live, wanted: ExperimentDefinition, retire: bool, difference: Difference
) -> list[Edit]:
    """An addition comes first, so that a replaced arm always leaves some action."""
    known, listed = {arm.name for arm in live.arms}, {arm.name for arm in wanted.arms}
    retired = set(live.retired)
    missing = [arm.name for arm in live.arms if arm.name not in listed and not arm.retired_at]
    if dropped := sorted(live.dropped & listed):
        difference.notes.append(f"dropped by a guardrail, though in the file: {quoted(dropped)}")
    if revived := sorted((retired - live.dropped) & listed):
        difference.notes.append(f"retired for good, though in the file: {quoted(revived)}")
    if missing and not retire:
        difference.notes.append(f"not in the file, but kept without --retire: {quoted(missing)}")

    actions, gone = {}, {*retired, *missing}
    for name in LISTS:
        before, after = (_actions(one, name) for one in (live.definition, wanted))
        actions[name] = [[*one] for one in after if one not in before and not retired & {*one}]
        if lacking := [one for one in before if one not in after and not gone & {*one}]:
            difference.obstacles.append(
                f"the action {combined(lacking[0])} can be neither reordered nor taken out of"
                f" {name}, except by retiring an arm; {START_AGAIN}"
            )

    added = [arm for arm in wanted.arms if arm.name not in known]
    explored, changes = actions["exploration"], []
    addition = Edit(add=added, actions=actions["structure"], exploration_actions=explored)
    if addition.is_addition:
        changes.append(addition)
    if missing and retire:
        changes.append(Edit(retire=missing, exploration_actions=[] if changes else explored))
    if explored and not changes:
        difference.obstacles.append("exploration can gain actions only when the arms change")
    return changes


def _actions(definition: ExperimentDefinition, name: str) -> dict[tuple[str, ...], None]:
    """In order. Only an explicit structure has any."""
    return dict.fromkeys(map(tuple, getattr(getattr(definition, name), "actions", ())))


def _new_terms(
    live: Live, wanted: ExperimentDefinition, changes: list[Edit], difference: Difference
) -> Edit | None:
    """The tolerance, new metrics, and a first baseline that no change of the arms can carry."""
    present = live.definition
    fields: dict[str, Any] = {}
    if any(getattr(wanted, name) != getattr(present, name) for name in TOLERANCES):
        share = wanted.relative_epsilon
        fields |= {"relative_epsilon": share} if share else {"epsilon": wanted.epsilon}
    if wanted.baseline and present.baseline is None and not changes:
        fields["baseline"] = wanted.baseline
    known = {metric.name: metric for metric in present.metrics}
    if added := [metric for metric in wanted.metrics if metric.name not in known]:
        fields["metrics"] = added
    if edited := [
        metric.name for metric in wanted.metrics if known.get(metric.name, metric) != metric
    ]:
        difference.obstacles.append(
            f"a metric's fields cannot change, as those of {quoted(edited)} do; give it a new name"
        )
    if missing := sorted(known.keys() - {metric.name for metric in wanted.metrics}):
        difference.notes.append(f"not in the file, but still measured: {quoted(missing)}")
    return Edit(**fields) if fields else None


def _check_status(
    live: Live, changes: list[Edit], terms: Edit | None, difference: Difference
) -> None:
    if terms and live.decision:
        difference.obstacles.append(
            f"it is decided, and keeps its tolerance, baseline and metrics; {START_AGAIN}"
        )
    served = live.serve or (live.decision.action if live.decision else [])
    for change in changes:
        if change.is_addition and (live.decision or live.ended_by not in (None, "budget")):
            difference.obstacles.append(f"it is {live.status}, and takes no arms; {START_AGAIN}")
        if in_use := [name for name in served if name in change.retire]:
            difference.obstacles.append(
                f"everyone is served {quoted(in_use)}; before retiring, run `pfws amend --serve`"
                " with another action"
            )


def _check_budgets(live: Live, wanted: ExperimentDefinition, difference: Difference) -> None:
    """A change of budget can be a change of status, which is for a person to make."""
    changed = {
        name: getattr(wanted, name)
        for name in ("max_rounds", "max_cost")
        if getattr(wanted, name) != getattr(live.definition, name)
    }
    if not changed:
        return
    spent = _exhausting(live, wanted)
    if live.ended_by == "budget" and spent is None:
        effect = "restart it"
    elif live.status in ("running", "paused") and spent is not None:
        effect = f"end it, since it has {spent}"
    else:
        return
    values = " and ".join(f"{name} {_brief(value)}" for name, value in changed.items())
    flags = " ".join(f"--{name.replace('_', '-')} {value or 0}" for name, value in changed.items())
    difference.obstacles.append(
        f"{values} would {effect}; if you mean that, run `pfws amend {live.id} {flags}`"
    )


def _exhausting(live: Live, wanted: ExperimentDefinition) -> str | None:
    """What the experiment has used, if that leaves nothing of a wanted budget."""
    if wanted.max_rounds is not None and wanted.max_rounds <= live.rounds:
        return counted(live.rounds, "round")
    if wanted.max_cost is None or live.spent is None:
        return None
    costs = Problem(live.definition).costs
    assert costs is not None
    return None if costs.rounds_within(wanted.max_cost - live.spent) else f"spent {live.spent:,g}"


def _with_baseline(
    live: Live,
    wanted: ExperimentDefinition,
    is_left_out: bool,
    changes: list[Edit],
    terms: Edit | None,
    difference: Difference,
) -> list[Edit]:
    """The changes with any new baseline, checked as the service will check them."""
    baseline, options = wanted.baseline, [changes]
    if baseline and not set(live.retired).isdisjoint(baseline):
        difference.notes.append(f"its baseline stays {combined(live.definition.baseline or ())}")
    elif {*(baseline or ())} != {*(live.definition.baseline or (terms and terms.baseline) or ())}:
        if baseline is None or not changes:
            difference.obstacles.append(
                f"baseline can only be replaced, as arms are added or retired; {START_AGAIN}"
            )
            return []
        # It goes with the last change, unless the first needs it, as a new slot does.
        options = [
            [
                one.model_copy(update={"baseline": baseline}) if one is its else one
                for one in changes
            ]
            for its in reversed(changes)
        ]
    fields = live.definition.to_dict() | {"traffic": wanted.traffic}
    if is_left_out and baseline == [CONTROL]:  # it is one only for as long as it can be
        del fields["baseline"]
    present = ExperimentDefinition.model_validate(fields)
    history = [Edit(retire=live.retired)] if live.retired else []
    objections, last = [], [terms] if terms else []
    for option in options:
        halfway = _objection(present, history + option[:1]) if len(option) > 1 else None
        if not (objection := halfway or _objection(present, history + option + last)):
            return option
        objections.append(objection)
    difference.obstacles.append(objections[0])
    return []


def _objection(definition: ExperimentDefinition, changes: list[Edit]) -> str | None:
    try:
        problem = prepare(definition, changes)
        metrics = [*definition.metrics, *(metric for one in changes for metric in one.metrics)]
        reward = Metric.of_reward(definition, problem.model)
        metrics_of(definition.model_copy(update={"metrics": metrics}), reward)
    except InvalidInput as error:
        return str(error)
    return None


def _step_for(live: Live, change: Edit) -> Step:
    body = change.model_dump(mode="json", exclude_defaults=True)
    body["arms"] = body.pop("retire" if change.retire else "add", [])
    parts = [f"retire {quoted(change.retire)}, for good"] if change.retire else []
    if change.add:
        parts.append(f"add {quoted(arm.name for arm in change.add)}")
    if count := len(change.actions) + len(change.exploration_actions):
        parts.append(f"list {counted(count, 'new action')}")
    if change.baseline:
        parts.append(f"make {combined(change.baseline)} the baseline")
    path = f"/experiments/{live.id}/arms{'/retire' if change.retire else ''}"
    return Step("; ".join(parts), "POST", path, body)


def _amendment(live: Live, wanted: ExperimentDefinition, terms: Edit | None) -> list[Step]:
    before, after = dict(live.definition), dict(wanted)
    body = {name: after[name] for name in AMENDABLE if after[name] != before[name]}
    parts = [f"set {name} from {_brief(before[name])} to {_brief(body[name])}" for name in body]
    if terms and terms.baseline:
        body["baseline"] = terms.baseline
        parts.append(f"make {combined(terms.baseline)} the baseline")
    if terms and terms.metrics:
        body["metrics"] = [metric.model_dump(mode="json") for metric in terms.metrics]
        parts.append(f"measure {quoted(metric.name for metric in terms.metrics)} from now on")
    return [Step("; ".join(parts), "PATCH", f"/experiments/{live.id}", body)] if body else []


def _text(model: BaseModel) -> str:
    """To compare by, since Python takes a payload of true for one of 1."""
    return json.dumps(model.model_dump(mode="json"), sort_keys=True)


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else f"{text[:120]}…"
