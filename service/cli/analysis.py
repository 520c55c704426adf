"""From a log and a partial definition to an experiment's view, by the service's own rules."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pfws_engine import InvalidInput
from pfws_engine.hosting import Concern, Definition, RewardSpec, describe_errors
from service.api import replies
from service.api.views import ExperimentView, view_of
from service.cli import assumptions, files
from service.cli.definition import declared_reward
from service.cli.output import Failure
from service.errors import Invalid
from service.experiments.lifecycle.judging import judge
from service.experiments.model.conventions import Conventions
from service.experiments.model.definition import ExperimentDefinition
from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Record
from service.experiments.outcomes import totals
from service.experiments.results.conclusion import conclusion_of
from service.experiments.results.figures import Figures
from service.experiments.results.warnings import warnings_of
from service.tabular.guessing import guess
from service.tabular.header import bad_file
from service.tabular.layout import Layout
from service.tabular.names import ArmNames
from service.tabular.summary import Summary, summarise
from service.tabular.table import Table


def analysis_of(
    path: Path, flags: dict[str, Any], definition: dict[str, Any]
) -> tuple[ExperimentView, dict[str, str]]:
    """The view, and what was read and assumed, by label."""
    if definition.get("feedback") == "total":
        raise Failure(
            "analyze takes no feedback: total. Leave out that and the definition, and each action"
            ' in the log, such as ["bold", "photo"], is measured on its own, as one arm'
        )
    with _in_one_line(), files.blaming(path), files.opened(path) as stream:
        layout = Layout(**flags)
        log, reward_titles = guess(Table(stream), layout, ArmNames(_declared_arms(definition)))
        goal = assumptions.goal(definition, reward_titles)
        summary = summarise(log, layout.repeats, _clipping(definition))
        if not summary.rounds:
            raise bad_file("it has no rewards")
        assumed = assumptions.complete(definition, summary)
        experiment = Experiment("log", ExperimentDefinition(**assumed.definition), Conventions())
        _require_fit(experiment, summary)

    now, moments = time.time(), summary.moments_of(experiment.problem.names)
    record = judge(experiment, moments, summary.rounds, now, assumed.is_range_fitted)
    doubts = [*assumptions.doubts(assumed, experiment, log, summary)]
    view = _view_with(doubts, experiment, record, now)
    return view, {
        "Columns": log.description,
        "Rows": assumptions.rows(log, summary, layout.repeats),
        **assumed.facts,
        "Goal": goal,
        **assumptions.limits(experiment),
    }


def _view_with(
    doubts: list[Concern], experiment: Experiment, record: Record, now: float
) -> ExperimentView:
    """The conclusion must know these doubts, or it would say to ship in spite of them."""
    view = view_of(experiment, record, [], now)
    warnings = [*warnings_of(experiment, record, now), *doubts]
    shown = [replies.Concern.model_validate(doubt) for doubt in doubts]
    view.warnings += shown
    if view.decision is not None and record.decision is not None:
        view.decision.warnings += shown
        record.decision = replace(record.decision, warnings=tuple(warnings))
    conclusion = conclusion_of(Figures(experiment, record), warnings, now)
    view.conclusion = replies.Conclusion.model_validate(conclusion)
    return view


@contextmanager
def _in_one_line() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise Failure(describe_errors(error.errors())) from None
    except InvalidInput as error:
        raise Failure(str(error)) from None


def _declared_arms(definition: dict[str, Any]) -> list[str] | None:
    if "arms" not in definition:
        return None
    # The rest of the definition may still be missing.
    return [arm.name for arm in Definition.model_validate({"arms": definition["arms"]}).arms]


def _clipping(definition: dict[str, Any]) -> tuple[float, float] | None:
    """Rewards are clipped as they are read, so the whole range must be declared."""
    reward = declared_reward(definition)
    if not reward.get("clip"):
        return None
    if "model" not in reward:
        raise Failure("clip needs a range: give --low and --high, or --reward bernoulli")
    model = TypeAdapter[RewardSpec](RewardSpec).validate_python(reward).build([])
    return model.low, model.high


def _require_fit(experiment: Experiment, summary: Summary) -> None:
    if summary.trials and experiment.definition.reward.model != "bernoulli":
        raise Invalid("invalid_reward", totals.NEEDS_BERNOULLI)
    for example in summary.examples:
        try:
            experiment.problem.admit({example.arm: example.reward})
        except InvalidInput as error:
            raise bad_file(str(error), example.line) from None
