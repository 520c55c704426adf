"""A plan's calculation. Apart from its route, so that its process need not import the server."""

from collections.abc import Mapping

from pfws_engine import InvalidInput, forecast
from pfws_engine.simulation.forecast import Forecast
from service.errors import invalid_definition
from service.experiments.definition import ExperimentDefinition, prepare


def estimate(
    definition: ExperimentDefinition,
    means: Mapping[str, float],
    sigmas: float | Mapping[str, float] | None,
) -> Forecast:
    try:
        return forecast(prepare(definition), means, sigmas)
    except InvalidInput as error:
        raise invalid_definition(error) from None
