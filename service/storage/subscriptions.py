"""Which experiments take the events of each metric."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, or_, select

from service.storage.dialects import Write
from service.storage.tables import experiments, subscriptions


def to_write(uid: str, metrics: Iterable[str]) -> Write:
    return subscriptions, [{"metric": metric, "experiment": uid} for metric in metrics]


def listeners(connection: Connection, metrics: Collection[str]) -> list[tuple[str, str]]:
    """Each metric with the id of each experiment that takes it, and that is not long over."""
    may_take = or_(experiments.c.pending > 0, experiments.c.status.in_(["running", "paused"]))
    query = select(subscriptions.c.metric, experiments.c.id).join_from(
        subscriptions, experiments, subscriptions.c.experiment == experiments.c.uid
    )
    found = connection.execute(query.where(subscriptions.c.metric.in_(metrics), may_take)).all()
    return [(row.metric, row.id) for row in found]
