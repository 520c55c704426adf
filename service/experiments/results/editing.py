"""Going on under an edited definition, whether an admin or a guardrail asked for it."""

from pfws_engine.hosting import carry_over
from service.experiments.model.experiment import Experiment
from service.experiments.results import assessing, duration, holdout, measuring
from service.experiments.workspace import LockedWorkspace


def take_up(work: LockedWorkspace, edited: Experiment) -> None:
    """Raises `InvalidInput`, having changed nothing, if the state has no room for the edit."""
    before, record, edit = work.experiment, work.record, edited.edits[-1]
    record.state = carry_over(before.problem, edited.problem, record.state)
    work.go_on_as(edited)
    measuring.pair_arms(work)
    if edit.is_addition:
        duration.restart(work)
    has_other_range = edited.round_range != before.round_range
    if has_new_baseline(before, edited) or has_other_range or edit.by_guardrail:
        holdout.restart(work)
    if record.decision is None and (edit.alters_arms or edit.sets_tolerance or edit.baseline):
        assessing.forget_assessment(work)


def has_new_baseline(before: Experiment, edited: Experiment) -> bool:
    return {*(edited.problem.baseline or ())} != {*(before.problem.baseline or ())}
