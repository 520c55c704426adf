"""What an admin does to an experiment. Repeating a change is harmless."""

from dataclasses import replace

from pydantic import Field, JsonValue
from pydantic_core import to_json

from pfws_engine import InvalidInput, Problem, assess, start
from pfws_engine.hosting import Dealer, RetiredArm, Spec
from service.errors import Conflict, Invalid
from service.experiments.model import budget, policy
from service.experiments.model.activity import Actor
from service.experiments.model.definition import (
    NO_BASELINE_FOR_TRAFFIC,
    NO_COSTS_FOR_BUDGET,
    Amendment,
)
from service.experiments.model.experiment import Experiment
from service.experiments.model.intake import Intake
from service.experiments.model.interruptions import Interruption
from service.experiments.model.measures import Measures, Measuring
from service.experiments.model.record import Checked, Holdout, Override, Record
from service.experiments.model.status import Ending
from service.experiments.model.visit import BEFORE_ALL
from service.experiments.outcomes import closing
from service.experiments.results import assessing, deciding, measuring, monitoring
from service.experiments.use_case import Update, one_by_one
from service.experiments.workspace import LockedWorkspace, NoArchive

REMEDIES: dict[Ending | None, str] = {
    "budget": "raise its budget to go on",
    "hold": "mend what held it and create a new one, or accept its hold",
}


class Pause(Spec):
    void_open_windows: bool = Field(
        default=False, description="Set it if you know that rewards were lost on their way."
    )


def begin(experiment: Experiment, now: float, by: Actor) -> LockedWorkspace:
    work = LockedWorkspace(experiment, _first_record(experiment, now), [], now, NoArchive(now))
    work.note("created", by, "was created.")
    measuring.pair_arms(work)
    monitoring.check_warnings(work)
    return work


def _first_record(experiment: Experiment, now: float) -> Record:
    problem, state = experiment.problem, start(experiment.problem, patient=True)
    return Record(
        uid=experiment.uid,
        id=experiment.id,
        revision=0,
        status="running",
        ended_by=None,
        ended_at=None,
        retention="kept",
        description=experiment.definition.description,
        created_at=now,
        changed_at=None,
        max_rounds=experiment.definition.max_rounds,
        max_cost=experiment.definition.max_cost,
        spent=0.0,
        traffic=experiment.definition.traffic,
        serve=None,
        warnings=(),
        checked=Checked(at=now),
        holdout=None if experiment.definition.holdout is None else Holdout(),
        snapshot=assessing.snapshot_of(problem, state, assess(problem, state), now),
        accepted=(),
        candidate=None,
        decision=None,
        attention_at=None,
        next_due_at=None,
        rounds=0,
        pending=0,
        unanswered=0,
        confirmations=0,
        void=0,
        charted_rounds=0,
        evidence_since=now,
        early_assignments=0,
        dealer=Dealer.of(state),
        closed_to=BEFORE_ALL,
        interrupted_since=None,
        rewinds=(),
        intake=Intake(),
        measuring=Measuring(),
        measures=Measures(),
        state=state,
    )


def pause(work: LockedWorkspace, request: tuple[Pause, Actor]) -> None:
    wanted, by = request
    _refuse_if_ended(work.record, "paused")
    work.change_status("paused", by, "was paused.")
    if wanted.void_open_windows and work.experiment.has_window and work.record.pending:
        work.interruptions.append(Interruption(work.now, work.now, voids_all=True))
        closing.close_due_visits(work)


def resume(work: LockedWorkspace, by: Actor) -> None:
    _refuse_if_ended(work.record, "resumed")
    work.change_status("running", by, "was resumed.")
    deciding.review(work, at_once=True)


def stop(work: LockedWorkspace, by: Actor) -> None:
    if work.record.decision is not None:
        _end_holdout(work, by)
        return
    deciding.review(work, at_once=True)  # the last rewards may be enough
    if work.record.decision is None and work.set_status("inconclusive", "hand"):
        deciding.announce_end(work, by)


def _end_holdout(work: LockedWorkspace, by: Actor) -> None:
    """That is all that is left to stop after a decision."""
    if (held := work.record.holdout) is None:
        _refuse_if_ended(work.record, "stopped")
    elif not held.has_ended:
        work.record.holdout = replace(held, has_ended=True)
        work.follow_enrolment()
        work.note("holdout_ended", by, "now serves its decision to the holdout too.")


def amend(work: LockedWorkspace, request: tuple[Amendment, Actor]) -> None:
    record, (amendment, by) = work.record, request
    before = _amendable(record)
    given = amendment.model_fields_set & before.keys()
    serve = checked_override(work.problem, record, amendment)
    if "serve" in given and before["serve"] != (serve and [*serve.action]):
        work.serve(serve)
    for name in given - {"serve"}:
        setattr(record, name, getattr(amendment, name))
    changes = {name: value for name, value in _amendable(record).items() if value != before[name]}
    if "traffic" in changes:
        work.forget_pace()
    if changes:
        note_amendment(work, changes, by)
    # The test holds at all times, so going on with a larger budget is valid.
    is_spent = record.ended_by == "budget" and policy.can_go_on(record)
    if is_spent and budget.exhausted(record, work.problem) is None:
        work.change_status("running", by, "goes on, with a larger budget.")
    deciding.review(work, at_once=True)


def note_amendment(work: LockedWorkspace, changes: dict[str, JsonValue], by: Actor) -> None:
    listed = ", ".join(f"{name} {to_json(value).decode()[:200]}" for name, value in changes.items())
    work.note("amended", by, f"now has {listed}.", changes=changes)


def checked_override(problem: Problem, record: Record, amendment: Amendment) -> Override | None:
    """The off switch after this amendment. Raises a `Refusal` if any of its settings is unfit."""
    if amendment.traffic < 1 and problem.baseline is None:
        raise Invalid("invalid_request", NO_BASELINE_FOR_TRAFFIC)
    if amendment.max_cost is not None and problem.costs is None:
        raise Invalid("invalid_request", NO_COSTS_FOR_BUDGET)
    if "serve" not in amendment.model_fields_set:
        return record.serve
    return _override(problem, record, amendment.serve)


def _amendable(record: Record) -> dict[str, JsonValue]:
    return {
        "description": record.description,
        "max_rounds": record.max_rounds,
        "max_cost": record.max_cost,
        "traffic": record.traffic,
        "serve": None if record.serve is None else [*record.serve.action],
    }


def _override(problem: Problem, record: Record, names: list[str] | None) -> Override | None:
    try:
        if names is not None:
            return Override(problem.action(names, "serve"), "An admin set it.")
        if (decision := record.decision) is not None:
            problem.action(decision.action, "without serve, the decision")
        return None
    except RetiredArm as error:
        raise Conflict("arm_retired", str(error)) from None
    except InvalidInput as error:
        raise Invalid("invalid_request", str(error)) from None


def _refuse_if_ended(record: Record, verb: str) -> None:
    if not policy.is_assessed(record):
        remedy = REMEDIES.get(record.ended_by, "create a new one")
        raise Conflict(
            "experiment_ended", f"an experiment that is {record.status} cannot be {verb}; {remedy}"
        )


PAUSE = Update(one_by_one(pause))
RESUME = Update(one_by_one(resume))
STOP = Update(one_by_one(stop))
AMEND = Update(one_by_one(amend))
