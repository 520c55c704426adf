"""Spoiling one experiment's stored rows."""

from contextlib import closing

from sqlalchemy import select, update

from service.storage import tables
from service.storage.database import Database


def damage(server, experiment, table, *conditions, **values):
    rows = tables.experiments
    with closing(Database(server.database)) as database, database.writing() as connection:
        uid = connection.scalar(select(rows.c.uid).where(rows.c.id == experiment.id))
        own = (table.c.uid if "uid" in table.c else table.c.experiment) == uid
        connection.execute(update(table).where(own, *conditions).values(values))
        connection.execute(update(rows).where(rows.c.uid == uid).values(revision=0))
