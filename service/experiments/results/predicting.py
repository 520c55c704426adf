"""Learning from the stored visits what their attributes say of each metric."""

from collections.abc import Iterator
from dataclasses import replace

from pfws_engine import Predictor, fit_predictor
from service.experiments.model import policy
from service.experiments.model.metric import Metric
from service.experiments.model.record import Record
from service.experiments.model.visit import DISCARDED, Visit
from service.experiments.results import segments
from service.experiments.workspace import LockedWorkspace

MOST_VISITS = 5_000  # that one fit reads
# A fit is due when the news has doubled, but within these bounds.
LEAST_NEWS, MOST_NEWS = 40, 200_000


def fit_if_due(work: LockedWorkspace) -> None:
    if work.experiment.definition.attributes and policy.enrols(work.record):
        last = work.record.measures.fitted_after
        if _news(work.record) - last >= min(max(last, LEAST_NEWS), MOST_NEWS):
            fit(work)


def fit(work: LockedWorkspace) -> None:
    """A visit keeps the predictions that it got at its draw, so a new fit changes no sums."""
    experiment, record = work.experiment, work.record
    if not experiment.definition.attributes:
        return
    visits, predictors = _sample(work), dict[str, Predictor]()
    for metric in experiment.metrics:
        known = list(_values(work, metric, visits))
        attributes, values = [visit.attributes for visit, _ in known], [value for _, value in known]
        if predictor := fit_predictor(experiment.definition.attributes, attributes, values):
            predictors[metric.key] = predictor
    record.measuring = replace(record.measuring, predictors=predictors)
    record.measures = replace(record.measures, fitted_after=_news(record))
    segments.make_room(work)


def _news(record: Record) -> int:
    others = (fates.get("counted", 0) for fates in record.measures.arrivals.values())
    return record.intake.accepted + max(others, default=0) + record.intake.assigned - record.pending


def _sample(work: LockedWorkspace) -> list[Visit]:
    """The latest that time has closed. While those are few, the oldest of the others join them."""
    archive, closed_to = work.archive, work.record.closed_to
    stored = archive.visits_up_to(closed_to, MOST_VISITS)
    if len(stored) < MOST_VISITS:
        stored += archive.visits_after(closed_to, MOST_VISITS - len(stored))
    current = (work.changed_visits.get(visit.id, visit) for visit in stored)
    return [visit for visit in current if visit.status not in DISCARDED]


def _values(
    work: LockedWorkspace, metric: Metric, visits: list[Visit]
) -> Iterator[tuple[Visit, float]]:
    """An open window has its value so far. Else the first window would pass with no predictions."""
    for visit in visits:
        given = visit.values_of(metric)
        if metric.default is not None:
            given = dict.fromkeys(metric.parts_of(visit.action), metric.default) | given
        values = [value for value in given.values() if value is not None]
        if values and work.experiment.measures(visit, metric):
            yield visit, sum(values) / len(values)
