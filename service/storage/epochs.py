"""The epochs that an experiment's state has folded together."""

from bisect import bisect_right
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, delete, select

from pfws_engine.hosting import FoldedEpoch
from service.experiments.model.record import KeptEpoch
from service.storage.dialects.base import Write
from service.storage.tables import epochs

ROWS_AT_ONCE = 50  # to delete; with many arms, each is large


def to_write(uid: str, kept: Iterable[KeptEpoch]) -> Write:
    return epochs, [
        {
            "experiment": uid,
            "first_number": one.epoch.start,
            "next_number": one.epoch.end,
            "folded_at": one.at,
            "epoch": one.epoch.text,
        }
        for one in kept
    ]


def holding(connection: Connection, uid: str, numbers: Collection[int]) -> list[KeptEpoch]:
    """For each of these assignments, the last epoch that starts no later."""
    own, first = epochs.c.experiment == uid, epochs.c.first_number
    starts = connection.scalars(select(first).where(own).order_by(first)).all()
    wanted = {starts[place - 1] for number in numbers if (place := bisect_right(starts, number))}
    rows = connection.execute(select(epochs).where(own, first.in_(wanted))).all()
    return [KeptEpoch(at, FoldedEpoch(start, end, text)) for _, start, end, at, text in rows]


def purge(connection: Connection, uid: str, start: int) -> int | None:
    """Delete the next so many. Returns where to go on, if more are left."""
    first = epochs.c.first_number
    own = [epochs.c.experiment == uid, first >= start]
    query = select(first).where(*own).order_by(first).offset(ROWS_AT_ONCE).limit(1)
    end: int | None = connection.scalar(query)
    connection.execute(delete(epochs).where(*own, *([] if end is None else [first < end])))
    return end
