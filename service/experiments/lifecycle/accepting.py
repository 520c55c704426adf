"""Letting an experiment decide in spite of the warnings that hold it. Repeating it is harmless."""

from typing import Literal

from pydantic import Field

from pfws_engine.hosting import HoldCode, Spec, quoted
from service import limits
from service.errors import Conflict
from service.experiments.model import policy
from service.experiments.model.activity import Actor
from service.experiments.model.definition import Edit
from service.experiments.results import assessing, deciding, editing, guardrails
from service.experiments.use_case import Update, one_by_one
from service.experiments.workspace import LockedWorkspace

OwnCode = Literal[
    "ignored_feedback",
    "no_feedback",
    "selective_withdrawal",
    "import_overlap",
    "reused_event_ids",
    "units_in_several_arms",
    "decision_contradicted",
    "guardrail_unheard",
    "guardrail_unknown",
    "guardrail_harmed",
]


class Acceptance(Spec):
    """A decision that needs it is `conditional`. It cannot be undone."""

    codes: list[Literal[HoldCode, OwnCode]] = Field(
        min_length=1,
        max_length=limits.MAX_BATCH,
        fail_fast=True,
        description="Warnings that may not hold the decision back, as `held_by` names them.",
    )


def accept(work: LockedWorkspace, request: tuple[Acceptance, Actor]) -> None:
    record, (acceptance, by) = work.record, request
    new = [code for code in dict.fromkeys(acceptance.codes) if code not in record.accepted]
    if not new:
        return
    if not policy.can_go_on(record):
        detail = f"an experiment that is {record.status} for good has no hold to accept"
        raise Conflict("experiment_ended", detail)
    record.accepted = (*record.accepted, *new)
    work.note("accepted", by, f"may now decide in spite of {quoted(new)}.", codes=[*new])
    if record.status == "inconclusive" and (record.assessment.stop or deciding.could_decide(work)):
        work.change_status("running", by, "goes on, with its hold accepted.")
        # Rewards that came after its end may say otherwise.
        if assessing.is_stale(record) and record.candidate is None:
            assessing.forget_assessment(work)
    if guardrails.HARMED in new and work.experiment.dropped:
        editing.take_up(work, work.experiment.edited(Edit(restore=work.experiment.dropped)))
    deciding.review(work, at_once=True)


ACCEPT = Update(one_by_one(accept))
