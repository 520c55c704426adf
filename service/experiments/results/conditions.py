"""All that a conclusion rests on, besides the data."""

from collections.abc import Iterator

from pfws_engine.hosting import Guarantee, quoted
from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Record
from service.experiments.results import measuring, wording


def conditions_of(
    experiment: Experiment, record: Record, guarantee: Guarantee, period: tuple[float, float] | None
) -> Iterator[str]:
    definition, is_pooled = experiment.definition, record.assessment.method == "pooled"
    if period is not None:
        yield f"It covers those who came {wording.period(*period)}."
    if (seconds := experiment.reward.seconds) is not None:
        yield f"Only what they did within {wording.duration(seconds)} counts."
    if is_pooled and record.state.outside_rewards:
        yield "The imported data were randomised, at steady rates or steady shares."
    elif is_pooled:
        yield "The means stayed the same throughout."
    else:
        yield "The ranking held still, though the common level may have moved."
    if experiment.problem.is_factorial:
        yield "The variants' effects add up."
    elif definition.feedback == "arms" and experiment.problem.structure.largest_action > 1:
        yield "An action is worth the sum of its parts."
    if definition.structure.kind == "path" and definition.structure.directed is not False:
        yield "Each link is used only from its source to its target."
    if definition.reward.clip:
        yield "Rewards are capped at their range."
    yield from _of_guarantee(experiment, record, guarantee)
    yield from _of_guardrails(experiment, record)


def _of_guarantee(experiment: Experiment, record: Record, guarantee: Guarantee) -> Iterator[str]:
    if record.accepted:
        yield f"An admin let it decide in spite of {quoted(record.accepted)}."
    if guarantee == "conditional" and record.state.counts.lost.any():
        yield "The rewards that never came were like those that did."
    if record.intake.removed:
        scope = "For the figures, though not the choice: the" if guarantee == "proven" else "The"
        yield f"{scope} removed units were chosen with no regard to their actions or their results."
    if guarantee == "conditional" and record.state.counts.restricted is not None:
        yield "Visitors who could not see every arm were like the others."
    if experiment.definition.reward.model == "gaussian" and guarantee != "proven":
        yield "No rare, extreme value is still to be seen."


def _of_guardrails(experiment: Experiment, record: Record) -> Iterator[str]:
    for metric in experiment.guardrails:
        if metric.seconds is not None:
            yield f"Only harm to {metric.name!r} within {wording.duration(metric.seconds)} counts."
        if measuring.may_lack_values(record, metric):
            yield f"Rounds with no value for {metric.name!r} were like the others."
