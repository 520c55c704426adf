"""A verdict on actions of several arms, such as the best three or a route. It loads the engine."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from pfws_engine import InvalidInput, Problem
from pfws_engine.hosting import Definition, Floats, Mask, describe_errors
from service.analysis.estimation import Measure
from service.analysis.limits import Confidence
from service.analysis.request import Question
from service.analysis.verdicts import Finding, Verdict
from service.errors import Invalid
from service.experiments.model.definition import ExperimentDefinition

UNLIMITED = 1e100  # in place of an infinite limit, which an oracle could not add up


def declared_arms(definition: dict[str, Any]) -> list[str]:
    """The rest of the definition may still be missing."""
    return [arm.name for arm in Definition.model_validate({"arms": definition["arms"]}).arms]


def problem_of(definition: dict[str, Any]) -> tuple[Problem, dict[str, Any]]:
    """With its structure's fields. The reward's model is left out: the log shows the spread."""
    try:
        fields: dict[str, Any] = (
            {"id": "log"} | definition | {"reward": {"model": "gaussian", "sigma": 1}}
        )
        arms = [
            {key: arm[key] for key in arm if key != "sigma"} if isinstance(arm, dict) else arm
            for arm in fields["arms"]
        ]
        checked = ExperimentDefinition.model_validate(fields | {"arms": arms})
        return Problem(checked), checked.structure.model_dump(exclude_defaults=True)
    except ValidationError as error:
        raise Invalid("invalid_definition", describe_errors(error.errors())) from None
    except InvalidInput as error:
        raise Invalid("invalid_definition", str(error)) from None


class SeveralArms:
    """An action wins if it is still the best with its own arms at their worst, and the rest at
    their best. The arms' limits hold together, however their rewards are correlated.
    """

    def __init__(
        self, measure: Measure, question: Question, problem: Problem, direction: int
    ) -> None:
        self._question, self._problem, self._direction = question, problem, direction
        seen = [arm for arm, own in enumerate(measure.samples) if own.count]
        shares, self._coverage = measure.shares(*seen)
        self._estimates = [measure.of(arm, shares) for arm in range(len(measure.samples))]

    def verdict(self, confidence: Confidence) -> Verdict:
        confidence = confidence.shared(len(self._estimates))
        means = np.array([estimate.mean for estimate in self._estimates])
        limits = np.array([one.limits(confidence) for one in self._estimates])
        limits = limits.clip(-UNLIMITED, UNLIMITED)
        least: Floats = (self._direction * limits).min(axis=1)
        most: Floats = (self._direction * limits).max(axis=1)
        best = self._problem.structure.best
        leader = best(np.nan_to_num(self._direction * means, nan=-UNLIMITED))

        def shortfall(action: Mask) -> float:
            hostile = np.where(action, least, most)
            rival = best(hostile)
            gap = float(hostile[rival & ~action].sum() - hostile[action & ~rival].sum())
            return gap if gap < UNLIMITED / 2 else np.inf

        if (names := self._problem.baseline) is None:
            is_best = shortfall(leader) <= self._question.epsilon
            return self._verdict("best" if is_best else None, leader, shortfall(leader))
        baseline = self._problem.mask(names, "baseline")
        tolerance = self._question.tolerance_at(float(limits[baseline, 0].sum()))
        is_better = least[leader & ~baseline].sum() > most[baseline & ~leader].sum()
        finding: Finding | None = None
        if shortfall(leader) <= tolerance and (leader != baseline).any():
            finding = (
                "better" if is_better else "no_worse" if self._question.ties == "change" else None
            )
        if finding is None and shortfall(baseline) <= tolerance:
            finding, leader = "keep_baseline", baseline
        return self._verdict(finding, leader, shortfall(baseline))

    def _verdict(self, finding: Finding | None, action: Mask, shortfall: float) -> Verdict:
        places = [int(place) for place in np.flatnonzero(action)]
        return Verdict(finding, places, shortfall, coverage=self._coverage)
