"""Two defaults of a path that are often wrong: that more is better, and that links are one-way."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pfws_engine import InvalidInput, Problem
from pfws_engine.hosting import Floats, quoted
from service.cli.output import Failure
from service.experiments.model.definition import ExperimentDefinition
from service.wording import counted


def ask_where_it_matters(
    definition: dict[str, Any], problem: Problem, means: Mapping[str, float]
) -> None:
    """`definition` has only the fields that the user gave."""
    guesses = np.array([means.get(name, 0.0) for name in problem.names])
    if "goal" not in definition:
        most, least = (problem.structure.best(sign * guesses).sum() for sign in (1, -1))
        if most != least:
            raise Failure(
                f"the route with the greatest total has {counted(int(most), 'link')}, and that with"
                f" the least has {least}; give --goal minimize for lengths, delays or costs, or"
                " --goal maximize"
            )
    if definition["structure"].get("directed") is None:
        _ask_for_direction(definition, problem, problem.question.direction * guesses)


def _ask_for_direction(definition: dict[str, Any], problem: Problem, scores: Floats) -> None:
    one_way = problem.structure.best(scores)
    fields = definition | {"structure": definition["structure"] | {"directed": False}}
    remedy = "give --no-directed if they do, or --directed if each leads only to its target"
    try:
        two_way = Problem(ExperimentDefinition.model_validate(fields)).structure.best(scores)
    except InvalidInput:
        raise Failure(f"there would be far more routes if links went both ways; {remedy}") from None
    if scores[two_way].sum() > scores[one_way].sum():
        raise Failure(
            f"the best route is {quoted(problem.served(one_way))}, but another is better if links"
            f" go both ways; {remedy}"
        )
