"""A copy of a definition with the cause of its hold mended, for when only a new start can help."""

import math
from collections.abc import Collection
from typing import Any

from pfws_engine.hosting import MAX_LISTED_ACTIONS
from service import limits
from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Record, as_amended

LONGER = 4  # times, for a window that was too short
SUFFIX, LONGEST_ID = "-again", 64
Fields = dict[str, Any]


def mended_copy(experiment: Experiment, record: Record, codes: Collection[str]) -> Fields:
    """As `POST /experiments` takes it. Some causes need no edit, but only new data."""
    fields: Fields = as_amended(experiment.definition, record).to_dict()
    fields["id"] = experiment.id[: LONGEST_ID - len(SUFFIX)] + SUFFIX
    _without_retired(fields, {*experiment.problem.retired})
    if {"drift", "correlation", "restricted_disagrees"} & {*codes}:
        fields |= {"seasonal": True, "sampler": "pfws"}
    if "interaction" in codes and experiment.problem.structure.log_count() < math.log(
        MAX_LISTED_ACTIONS
    ):
        fields["interactions"] = True
    if "copied_outcome" in codes:
        fields = _dropping(fields, "exploration", "interactions") | {"feedback": "total"}
    if "copied_outcome" in codes or "spread_above_sigma" in codes:
        fields["arms"] = [_dropping(arm, "sigma") for arm in fields["arms"]]
        fields["reward"] = _dropping(fields["reward"], "sigma")
    if "guardrail_unheard" in codes:
        for guardrail, metric in zip(fields["guardrails"], experiment.guardrails, strict=True):
            if metric.seconds is None:
                guardrail["window_seconds"] = experiment.assignment_seconds
            elif record.measures.arrivals_of(metric).keys() & {"late", "outside_window"}:
                guardrail["window_seconds"] = min(LONGER * metric.seconds, limits.MAX_SECONDS)
    return _with_fit_window(experiment, record, codes, fields)


def _with_fit_window(
    experiment: Experiment, record: Record, codes: Collection[str], fields: Fields
) -> Fields:
    seconds, model = experiment.assignment_seconds, experiment.reward.model
    lacks_zeros = {"missing_zeros", "missing_feedback", "ignored_feedback", "selective_withdrawal"}
    lacks_zeros |= {"uneven_feedback"} if experiment.reward.is_binary else set()
    # Where less is better, as for a latency, silence must not count as 0.
    takes_zero = model.low <= 0 <= model.high and (
        experiment.reward.is_binary or experiment.reward.direction > 0
    )
    if not experiment.has_window and lacks_zeros & {*codes} and takes_zero:
        return fields | {"window": {"seconds": seconds, "default_reward": 0}}
    is_short = record.intake.ignored_signals.keys() & {"late", "outside_window"}
    if experiment.has_window and is_short and {"ignored_feedback", "uneven_feedback"} & {*codes}:
        fields["window"]["seconds"] = min(LONGER * seconds, limits.MAX_SECONDS)
    return fields


def _without_retired(fields: Fields, retired: set[str]) -> None:
    fields["arms"] = [arm for arm in fields["arms"] if arm["name"] not in retired]
    for structure in (fields["structure"], fields.get("exploration", {})):
        if "actions" in structure:
            structure["actions"] = [own for own in structure["actions"] if retired.isdisjoint(own)]


def _dropping(fields: Fields, *names: str) -> Fields:
    return {name: value for name, value in fields.items() if name not in names}
