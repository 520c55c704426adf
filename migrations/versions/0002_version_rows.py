"""Add row formats, decisions, heartbeats for each process, events, changes and the activity log."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    # No default here is volatile, so neither database rewrites a table.
    for table in ("pfws_definitions", "pfws_experiments", "pfws_rounds", "pfws_history"):
        op.add_column(table, _format())
    op.add_column("pfws_definitions", sa.Column("conventions", sa.Text))
    for column in (
        sa.Column("number", sa.BigInteger),
        sa.Column("extras", sa.Text),
        sa.Column("revision", sa.BigInteger, nullable=False, server_default="0"),
    ):
        op.add_column("pfws_rounds", column)
    _extend_experiments()
    _split_heartbeat()
    _create_tables()


def _format() -> sa.Column[int]:
    return sa.Column("format", sa.Integer, nullable=False, server_default="1")


def _extend_experiments() -> None:
    # A replica of schema 0001 does not check the version. Without this column it cannot write.
    op.execute("ALTER TABLE pfws_experiments RENAME COLUMN judgement TO snapshot")
    for name in ("decision", "intake", "serve", "warnings", "checked", "holdout"):
        op.add_column("pfws_experiments", sa.Column(name, sa.Text))
    for column in (
        sa.Column("traffic", sa.Double, nullable=False, server_default="1"),
        sa.Column("changed_at", sa.Double),
        sa.Column("max_cost", sa.Double),
        sa.Column("spent", sa.Double, nullable=False, server_default="0"),
    ):
        op.add_column("pfws_experiments", column)
    _record_decisions()
    op.execute("ALTER TABLE pfws_experiments DROP COLUMN decided_at")
    # Revisions were random, and now grow. Upkeep looks at each experiment once, for warnings.
    op.execute("UPDATE pfws_experiments SET revision = 0, attention_at = 0")


def _split_heartbeat() -> None:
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


def _create_tables() -> None:
    op.create_table(
        "pfws_changes",
        sa.Column("experiment", Key),
        sa.Column("at", sa.Double),
        sa.Column("change", sa.Text, nullable=False),
        _format(),
        sa.PrimaryKeyConstraint("experiment", "at", name="pk_pfws_changes"),
    )
    op.create_table(
        "pfws_subscriptions",
        sa.Column("metric", Key),
        sa.Column("experiment", Key),
        sa.PrimaryKeyConstraint("metric", "experiment", name="pk_pfws_subscriptions"),
    )
    op.create_table(
        "pfws_activity",
        sa.Column("id", Key),
        sa.Column("position", sa.BigInteger),
        sa.Column("experiment_id", Key, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("activity", sa.Text, nullable=False),
        sa.Column("deliver_at", sa.Double),
        sa.Column("attempts", sa.Integer, nullable=False),
        _format(),
        sa.PrimaryKeyConstraint("id", name="pk_pfws_activity"),
    )
    op.create_index("ix_pfws_activity_position", "pfws_activity", ["position"], unique=True)
    op.create_index("ix_pfws_activity_experiment", "pfws_activity", ["experiment_id", "position"])
    op.create_index("ix_pfws_activity_delivery", "pfws_activity", ["deliver_at"])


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
