"""An admin's request about some units, and the rounds that it names."""

from collections.abc import Sequence
from dataclasses import dataclass

from service.experiments.model.activity import Actor
from service.experiments.model.experiment import Experiment
from service.experiments.model.visit import Visit
from service.experiments.outcomes import observations
from service.experiments.use_case import Lookups
from service.experiments.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Units:
    units: Sequence[str]
    by: Actor


def named_rounds(experiment: Experiment, requests: Sequence[Units]) -> Lookups:
    units = [unit for request in requests for unit in request.units]
    return Lookups(
        unit_keys=list(map(experiment.unit_key, units)),
        observation_keys=observation_keys(experiment, units),
    )


def observation_keys(experiment: Experiment, units: Sequence[str]) -> list[str]:
    """A log's rows may have had the units for their ids."""
    return [key for unit in units for key in observations.keys_of(experiment, unit.strip())]


def visits_of(work: Workspace, request: Units) -> list[Visit]:
    keys = dict.fromkeys(map(work.experiment.unit_key, request.units))
    return list(filter(None, map(work.visit_of, keys)))
