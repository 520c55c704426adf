"""What an admin does to an experiment. Repeating a change is harmless."""

from pfws_engine import assess, start
from service.errors import Conflict
from service.experiments import closing, deciding, history, policy
from service.experiments.definition import Amendment
from service.experiments.experiment import Experiment
from service.experiments.intake import Intake
from service.experiments.record import Record
from service.experiments.status import Actor
from service.experiments.use_case import UseCase, one_by_one
from service.experiments.workspace import Workspace


def first_record(experiment: Experiment, now: float) -> Record:
    problem, state = experiment.problem, start(experiment.problem, patient=True)
    return Record(
        uid=experiment.uid,
        id=experiment.id,
        status="running",
        ended_by=None,
        description=experiment.definition.description,
        created_at=now,
        max_rounds=experiment.definition.max_rounds,
        snapshot=deciding.snapshot_of(problem, state, assess(problem, state), now),
        decision=None,
        attention_at=None,
        next_due_at=None,
        rounds=0,
        pending=0,
        unanswered=0,
        void=0,
        charted_rounds=0,
        intake=Intake(),
        state=state,
    )


def pause(work: Workspace, by: Actor) -> None:
    _refuse_if_ended(work.record, "paused")
    work.change_status("paused", by)
    if work.was_interrupted and work.experiment.definition.window is not None:
        closing.close_due_rounds(work)  # voids the open windows
        deciding.review(work)


def resume(work: Workspace, by: Actor) -> None:
    _refuse_if_ended(work.record, "resumed")
    work.change_status("running", by)
    deciding.review(work, at_once=True)


def stop(work: Workspace, by: Actor) -> None:
    if work.record.decision is not None:
        _refuse_if_ended(work.record, "stopped")
    deciding.review(work, at_once=True)  # the last rewards may be enough
    if work.record.decision is None:
        work.change_status("inconclusive", by, ended_by="hand")
        history.add_point(work)


def amend(work: Workspace, request: tuple[Amendment, Actor]) -> None:
    record, (amendment, by) = work.record, request
    if "description" in amendment.model_fields_set:
        record.description = amendment.description
    if "max_rounds" in amendment.model_fields_set:
        record.max_rounds = amendment.max_rounds
    # The test holds at all times, so going on with a larger budget is valid.
    if record.ended_by == "budget" and not deciding.is_budget_spent(record):
        work.change_status("running", by)
    deciding.review(work, at_once=True)


def _refuse_if_ended(record: Record, verb: str) -> None:
    if not policy.is_assessed(record):
        remedy = "raise max_rounds to go on" if record.ended_by == "budget" else "create a new one"
        raise Conflict(
            "experiment_ended", f"an experiment that is {record.status} cannot be {verb}; {remedy}"
        )


PAUSE = UseCase(one_by_one(pause))
RESUME = UseCase(one_by_one(resume))
STOP = UseCase(one_by_one(stop))
AMEND = UseCase(one_by_one(amend))
