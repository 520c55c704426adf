"""Create the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "pfws_definitions",
        sa.Column("uid", Key),
        sa.Column("definition", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("uid", name="pk_pfws_definitions"),
    )
    op.create_table(
        "pfws_experiments",
        sa.Column("uid", Key),
        sa.Column("id", Key, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("ended_by", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("attention_at", sa.Double),
        sa.Column("next_due_at", sa.Double),
        sa.Column("max_rounds", sa.BigInteger),
        sa.Column("rounds", sa.BigInteger, nullable=False),
        sa.Column("pending", sa.BigInteger, nullable=False),
        sa.Column("unanswered", sa.BigInteger, nullable=False),
        sa.Column("void", sa.BigInteger, nullable=False),
        sa.Column("charted_rounds", sa.BigInteger, nullable=False),
        sa.Column("description", sa.Text),
        sa.Column("judgement", sa.Text, nullable=False),
        sa.Column("decided_at", sa.Double),
        sa.Column("state", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("uid", name="pk_pfws_experiments"),
    )
    op.create_index("ix_pfws_experiments_id", "pfws_experiments", ["id"], unique=True)
    op.create_index("ix_pfws_experiments_attention", "pfws_experiments", ["attention_at"])

    op.create_table(
        "pfws_rounds",
        sa.Column("key", Key),
        sa.Column("experiment", Key, nullable=False),
        sa.Column("unit_key", Key),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("action", sa.Text),
        sa.Column("weights", sa.Text),
        sa.Column("rewards", sa.Text, nullable=False),
        sa.Column("issued_at", sa.Double, nullable=False),
        sa.Column("due_at", sa.Double),
        sa.Column("counted_at", sa.Double),
        sa.PrimaryKeyConstraint("key", name="pk_pfws_rounds"),
        sqlite_with_rowid=False,
    )
    has_unit, is_pending = sa.text("unit_key IS NOT NULL"), sa.text("status = 'pending'")
    op.create_index(
        "ix_pfws_rounds_unit",
        "pfws_rounds",
        ["unit_key"],
        unique=True,
        sqlite_where=has_unit,
        postgresql_where=has_unit,
    )
    op.create_index(
        "ix_pfws_rounds_due",
        "pfws_rounds",
        ["experiment", "due_at"],
        sqlite_where=is_pending,
        postgresql_where=is_pending,
    )

    if op.get_bind().dialect.name == "postgresql":
        # This row is rewritten on every commit: do not compress it, and leave room in its page.
        op.execute("ALTER TABLE pfws_experiments SET (toast_tuple_target = 8160, fillfactor = 40)")

    op.create_table(
        "pfws_history",
        sa.Column("experiment", Key),
        sa.Column("rounds", sa.BigInteger, autoincrement=False),
        sa.Column("point", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("experiment", "rounds", name="pk_pfws_history"),
    )
    heartbeat = op.create_table(
        "pfws_heartbeat",
        sa.Column("id", sa.Integer, autoincrement=False),
        sa.Column("beat_at", sa.Double),
        sa.PrimaryKeyConstraint("id", name="pk_pfws_heartbeat"),
    )
    op.bulk_insert(heartbeat, [{"id": 1, "beat_at": None}])
    op.create_table(
        "pfws_interruptions",
        sa.Column("scope", Key),
        sa.Column("ended_at", sa.Double),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("scope", "ended_at", name="pk_pfws_interruptions"),
    )
    op.create_table(
        "pfws_api_keys",
        sa.Column("id", Key),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("team", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked_at", sa.Double),
        sa.PrimaryKeyConstraint("id", name="pk_pfws_api_keys"),
    )
