"""Give each row of JSON a format, each decision a record, and each process a heartbeat."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for table in ("pfws_definitions", "pfws_experiments", "pfws_rounds", "pfws_history"):
        op.add_column(table, sa.Column("format", sa.Integer, nullable=False, server_default="1"))
    # A replica of schema 0001 does not check the version. Without this column it cannot write.
    op.execute("ALTER TABLE pfws_experiments RENAME COLUMN judgement TO snapshot")
    op.add_column("pfws_experiments", sa.Column("decision", sa.Text))
    op.add_column("pfws_experiments", sa.Column("intake", sa.Text))
    op.add_column("pfws_definitions", sa.Column("conventions", sa.Text))
    op.add_column("pfws_rounds", sa.Column("number", sa.BigInteger))
    _record_decisions()
    op.execute("ALTER TABLE pfws_experiments DROP COLUMN decided_at")

    op.create_table(
        "pfws_heartbeats",
        sa.Column("process", Key),
        sa.Column("beat_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("process", name="pk_pfws_heartbeats"),
    )
    op.execute(
        "INSERT INTO pfws_heartbeats SELECT '0001', beat_at FROM pfws_heartbeat"
        " WHERE beat_at IS NOT NULL"
    )
    op.drop_table("pfws_heartbeat")


def _record_decisions() -> None:
    connection = op.get_bind()
    decided = "SELECT uid, snapshot, decided_at FROM pfws_experiments WHERE decided_at IS NOT NULL"
    for uid, text, decided_at in connection.exec_driver_sql(decided).all():
        decision = {"decided_at": decided_at}
        try:
            snapshot = json.loads(text)
            assessment = snapshot["assessment"]
            decision |= {
                "action": assessment["leader"],
                "value": snapshot["value"],
                "rounds": assessment["rounds"],
                "guarantee": assessment["guarantee"],
            }
        except (ValueError, TypeError, LookupError):
            pass  # it stays damaged, and must not keep the other experiments from opening
        connection.execute(
            sa.text("UPDATE pfws_experiments SET decision = :decision WHERE uid = :uid"),
            {"decision": json.dumps(decision), "uid": uid},
        )
