"""News that is still to be folded. Each row is one transaction's, for one experiment.

The fold deletes what it takes, and follows no cursor, so a row that commits late is not missed.
"""

from collections import defaultdict
from collections.abc import Collection

from msgspec.json import Decoder
from sqlalchemy import Connection, select

from service.errors import damaged
from service.experiments.model.news import News
from service.storage.codec import ascii_json
from service.storage.dialects import dialect_of
from service.storage.dialects.base import Collision, Write
from service.storage.tables import experiments, journal

Stored = tuple[float, int, str]  # its time, its revision and the news
_NEWS = Decoder(News).decode


def to_write(uid: str, news: News, now: float, revision: int) -> Write:
    return journal, [{"experiment": uid, "at": now, "revision": revision, "news": ascii_json(news)}]


def rows_of(connection: Connection, uids: Collection[str]) -> defaultdict[str, list[Stored]]:
    """By uid, and still to `decode`, so that a damaged row fails alone."""
    sql, found = dialect_of(connection), defaultdict(list)
    query = (
        f"SELECT experiment, at, revision, news FROM {journal.name} WHERE experiment {sql.among}"
    )
    for uid, at, revision, news in sql.select(connection, query, uids):
        found[uid].append((at, revision, news))
    return found


def decode(rows: list[Stored], after: int = -1) -> list[News]:
    """In order. Those that a record of the revision `after` has folded already are left out."""
    try:
        return [_NEWS(news) for _, revision, news in sorted(rows) if revision > after]
    except (ValueError, TypeError) as error:
        raise damaged("journal", error) from error


def clear(connection: Connection, counts: dict[str, int]) -> None:
    """Delete the rows of these uids, of which there must be so many."""
    if counts:
        sql = dialect_of(connection)
        statement = f"DELETE FROM {journal.name} WHERE experiment {sql.among}"
        deleted = connection.exec_driver_sql(statement, (sql.as_list(counts),))
        if deleted.rowcount != sum(counts.values()):
            raise Collision


def experiments_with_news(connection: Connection) -> list[str]:
    """Their ids."""
    sql, uids = dialect_of(connection), select(journal.c.experiment).distinct()
    query = f"SELECT id FROM {experiments.name} WHERE uid {sql.among}"
    return [id for (id,) in sql.select(connection, query, connection.scalars(uids).all())]
