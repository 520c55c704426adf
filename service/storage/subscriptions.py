"""Which experiments an event goes to."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache

from pydantic import TypeAdapter
from sqlalchemy import Connection, select, text

from service.experiments.model.conventions import Conventions, shared_unit_key
from service.experiments.model.experiment import Experiment
from service.storage import visits
from service.storage.dialects import dialect_of
from service.storage.dialects.base import Write
from service.storage.tables import (
    OWN_UNIT_KEYS,
    definitions,
    experiments,
    subscriptions,
)

Topic = tuple[str, str]  # a unit and a metric
_MAY_TAKE = (
    "(pending > 0 OR attention_at IS NOT NULL OR status IN ('running', 'paused')"
    " OR holdout IS NOT NULL)"
)
_conventions = lru_cache(10_000)(TypeAdapter(Conventions).validate_json)


def to_write(experiment: Experiment) -> Write:
    has_own = not experiment.conventions.shares_unit_keys
    return subscriptions, [
        {"metric": event, "experiment": experiment.uid, "has_own_unit_keys": has_own}
        for event in experiment.metrics_of_event
    ]


def listeners(
    connection: Connection, secret: str, topics: Collection[Topic]
) -> dict[Topic, list[str]]:
    """The ids of the experiments that take the metric, have the unit, and are not long over.

    It starts from the unit, so that it costs the same however many experiments share a metric.
    """
    sql, metrics = dialect_of(connection), {metric for _, metric in topics}
    units_with_key = defaultdict(set)
    for unit_key, unit in _unit_keys(connection, secret, topics):
        units_with_key[unit_key].add(unit)
    uids_of_unit = defaultdict(list)
    for unit_key, uid in visits.enrolments(connection, units_with_key):
        for unit in units_with_key[unit_key]:
            uids_of_unit[unit].append(uid)

    query = (
        f"SELECT metric, uid, id FROM {subscriptions.name} JOIN {experiments.name}"
        f" ON uid = experiment WHERE metric {sql.among} AND experiment {sql.among} AND {_MAY_TAKE}"
    )
    uids = {uid for own in uids_of_unit.values() for uid in own}
    ids = {(metric, uid): id for metric, uid, id in sql.select(connection, query, metrics, uids)}
    return {
        (unit, metric): [ids[metric, uid] for uid in uids_of_unit[unit] if (metric, uid) in ids]
        for unit, metric in topics
    }


def of_team(connection: Connection, team: str) -> list[tuple[str, int]]:
    """The id and revision of each of its experiments that takes events."""
    ids = experiments.c.id
    query = select(ids, experiments.c.revision).where(ids > f"{team}.", ids < f"{team}/")
    query = query.where(experiments.c.uid.in_(select(subscriptions.c.experiment)), text(_MAY_TAKE))
    return [(id, revision) for id, revision in connection.execute(query.order_by(ids)).all()]


def _unit_keys(
    connection: Connection, secret: str, topics: Collection[Topic]
) -> Iterator[tuple[str, str]]:
    """Each key that a unit may have, with the unit."""
    sql, units_of_metric = dialect_of(connection), defaultdict(list)
    for unit, metric in topics:
        units_of_metric[metric].append(unit)
        yield shared_unit_key(secret, unit), unit
    query = (
        f"SELECT metric, experiment, conventions FROM {subscriptions.name}"
        f" JOIN {experiments.name} AS record ON record.uid = experiment"
        f" JOIN {definitions.name} AS definition ON definition.uid = experiment"
        f" WHERE {OWN_UNIT_KEYS} AND metric {sql.among} AND {_MAY_TAKE}"
    )
    for metric, uid, stored in sql.select(connection, query, units_of_metric):
        with suppress(ValueError):  # a damaged experiment must not keep events from the others
            conventions = _conventions(stored)
            yield from ((conventions.unit_key(uid, unit), unit) for unit in units_of_metric[metric])
