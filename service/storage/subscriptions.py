"""Which experiments take the events of each metric."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, insert, or_, select

from service.storage.tables import experiments, subscriptions


def add(connection: Connection, uid: str, metrics: Iterable[str]) -> None:
    for metric in metrics:
        connection.execute(insert(subscriptions).values(metric=metric, experiment=uid))


def listeners(connection: Connection, metrics: Collection[str]) -> list[tuple[str, str]]:
    """Each metric with the id of each experiment that takes it, and that is not long over."""
    may_take = or_(experiments.c.pending > 0, experiments.c.status.in_(["running", "paused"]))
    query = select(subscriptions.c.metric, experiments.c.id).join_from(
        subscriptions, experiments, subscriptions.c.experiment == experiments.c.uid
    )
    found = connection.execute(query.where(subscriptions.c.metric.in_(metrics), may_take)).all()
    return [(row.metric, row.id) for row in found]
