"""Add attributes, removed units, folded epochs, and when an experiment ended."""

import json
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
ENDED = """
    SELECT uid, status, created_at, holdout, snapshot,
        (SELECT max(at) FROM pfws_activity WHERE experiment_id = pfws_experiments.id)
    FROM pfws_experiments WHERE status IN ('decided', 'inconclusive')
"""


def upgrade() -> None:
    op.add_column("pfws_visits", sa.Column("attributes", sa.Text))
    op.add_column("pfws_experiments", sa.Column("ended_at", sa.Double))
    op.add_column(
        "pfws_experiments", sa.Column("retention", sa.Text, nullable=False, server_default="kept")
    )
    op.create_table(
        "pfws_epochs",
        sa.Column("experiment", Key, nullable=False),
        sa.Column("first_number", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("next_number", sa.BigInteger, nullable=False),
        sa.Column("folded_at", sa.Double, nullable=False),
        sa.Column("epoch", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("experiment", "first_number", name="pk_pfws_epochs"),
    )
    op.create_table(
        "pfws_removals",
        sa.Column("unit_key", Key, nullable=False),
        sa.Column("team", Key, nullable=False),
        sa.PrimaryKeyConstraint("unit_key", "team", name="pk_pfws_removals"),
        sqlite_with_rowid=False,
    )
    _date_endings()


def _date_endings() -> None:
    """By its last sign of life, so that no rounds are dropped too early."""
    database = op.get_bind()
    change = sa.text("UPDATE pfws_experiments SET ended_at = :at WHERE uid = :uid")
    for uid, status, created_at, holdout, snapshot, noted_at in database.execute(
        sa.text(ENDED)
    ).all():
        with suppress(ValueError, TypeError, LookupError):  # a damaged one stays as it is
            if status == "inconclusive" or holdout is None or json.loads(holdout)["has_ended"]:
                at = max(created_at, json.loads(snapshot)["at"], noted_at or 0)
                database.execute(change, {"at": at, "uid": uid})
