"""The activity log, which is also the webhook's queue."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import Connection, func, select, update

from service.errors import Failed
from service.experiments.model.activity import SERVICE, Activity
from service.storage.codec import Codec, Row
from service.storage.dialects import dialect_of
from service.storage.dialects.base import Write, fetch
from service.storage.tables import activity

MOST_NUMBERED = 2_000  # in one transaction


@dataclass(frozen=True, slots=True)
class Logged:
    id: str
    position: int | None
    experiment_id: str
    at: float
    activity: Activity
    attempts: int


_CODEC = Codec("activity", ["activity"], TypeAdapter(Logged).validate_python)


def _decode(row: Row) -> Logged:
    """A damaged item must not hide those that follow it."""
    try:
        return _CODEC.decode(row)
    except Failed as failure:
        stand_in = Activity("warning", SERVICE, f"has a warning: {failure}", {"code": failure.code})
        place = (row["id"], row["position"], row["experiment_id"], row["at"])
        return Logged(*place, stand_in, row["attempts"])


def to_write(experiment_id: str, revision: int, at: float, items: Sequence[Activity]) -> Write:
    """Ids sort in the order in which things happened to each experiment."""
    return activity, [
        _CODEC.encode(
            {
                "id": f"act_{revision:014x}{place:05x}{secrets.token_hex(4)}",
                "position": None,
                "experiment_id": experiment_id,
                "at": at,
                "activity": item,
                "deliver_at": at,
                "attempts": 0,
            }
        )
        for place, item in enumerate(items)
    ]


def has_unnumbered(connection: Connection) -> bool:
    query = select(activity.c.id).where(activity.c.position.is_(None)).limit(1)
    return connection.scalar(query) is not None


def number(connection: Connection) -> None:
    """Give committed items their positions.

    Numbered as they were written, a slow commit could land behind a reader's cursor. Taking turns
    at that point would let one frozen replica hold up every experiment.
    """
    dialect_of(connection).lock_activity(connection)
    last = connection.scalar(select(func.max(activity.c.position))) or 0
    waiting = select(activity.c.id).where(activity.c.position.is_(None)).order_by(activity.c.id)
    ids = connection.scalars(waiting.limit(MOST_NUMBERED)).all()
    for position, item_id in enumerate(ids, start=last + 1):
        connection.execute(
            update(activity).where(activity.c.id == item_id).values(position=position)
        )


def page(
    connection: Connection,
    prefix: str,
    experiment_id: str | None,
    cursor: int | None,
    limit: int,
    newest_first: bool,
) -> list[Logged]:
    ids, position = activity.c.experiment_id, activity.c.position
    query = select(activity).where(position.is_not(None))
    if prefix:
        query = query.where(ids >= prefix, ids < prefix + "\x7f")
    if experiment_id is not None:
        query = query.where(ids == experiment_id)
    if cursor is not None:
        query = query.where(position < cursor if newest_first else position > cursor)
    query = query.order_by(position.desc() if newest_first else position).limit(limit)
    return [_decode(row) for row in fetch(connection.execute(query))]


def has_due_delivery(connection: Connection) -> bool:
    due = activity.c.deliver_at <= dialect_of(connection).now(connection)
    return connection.scalar(select(activity.c.id).where(due).limit(1)) is not None


def claim_delivery(connection: Connection, seconds: float) -> Logged | None:
    """The next item to deliver. No other process takes it for so many seconds.

    First tries go before retries, so that no number of refused items holds up a new one.
    """
    now = dialect_of(connection).now(connection)
    due = select(activity).where(activity.c.deliver_at <= now)
    due = due.order_by(activity.c.attempts > 0, activity.c.deliver_at, activity.c.id).limit(1)
    rows = fetch(connection.execute(due.with_for_update(skip_locked=True)))
    if not rows:
        return None
    claimed = {"deliver_at": now + seconds, "attempts": activity.c.attempts + 1}
    connection.execute(update(activity).where(activity.c.id == rows[0]["id"]).values(claimed))
    return _decode(rows[0])


def settle_delivery(connection: Connection, item_id: str, retry_in: float | None) -> None:
    """With no `retry_in`, it was delivered."""
    at = None if retry_in is None else dialect_of(connection).now(connection) + retry_in
    undelivered = (activity.c.id == item_id) & activity.c.deliver_at.is_not(None)
    connection.execute(update(activity).where(undelivered).values(deliver_at=at))


def drop_unclaimed(connection: Connection, seconds: float) -> None:
    """Take items out of the queue that no webhook has asked for in so long."""
    before = dialect_of(connection).now(connection) - seconds
    unclaimed = (activity.c.deliver_at < before) & (activity.c.attempts == 0)
    connection.execute(update(activity).where(unclaimed).values(deliver_at=None))


def count_undelivered(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(activity.c.deliver_at.is_not(None))) or 0
