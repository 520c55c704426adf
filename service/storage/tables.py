"""The schema as the code uses it. `migrations/` creates it, and a test keeps the two equal.

Times are Unix seconds, so that no time zone can shift them. JSON is kept as text: both databases
then return it byte for byte.
"""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, MetaData, Table, Text, text

SCHEMA_VERSION = "0003"
VERSION_TABLE = "pfws_schema_version"

metadata = MetaData(naming_convention={"pk": "pk_%(table_name)s"})

# Compared byte by byte, so that a prefix is a range whatever the database's locale.
Key = Text().with_variant(Text(collation="C"), "postgresql")
IS_PENDING = text("status = 'pending'")
HAS_UNIT = text("unit_key IS NOT NULL")

# Apart from the experiment's row, which is rewritten on every commit. A definition whose
# experiment is gone marks rounds that are still to be purged.
definitions = Table(
    "pfws_definitions",
    metadata,
    Column("uid", Key, primary_key=True),
    Column("definition", Text, nullable=False),
    Column("conventions", Text),
)

# Each addition or retirement of arms. A definition's own row stays as it was first given.
changes = Table(
    "pfws_changes",
    metadata,
    Column("experiment", Key, primary_key=True),
    Column("at", Double, primary_key=True),
    Column("change", Text, nullable=False),
)

experiments = Table(
    "pfws_experiments",
    metadata,
    Column("uid", Key, primary_key=True),
    Column("id", Key, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("status", Text, nullable=False),
    Column("ended_by", Text),
    Column("created_at", Double, nullable=False),
    Column("attention_at", Double),
    Column("next_due_at", Double),
    Column("max_rounds", BigInteger),
    Column("max_cost", Double),
    Column("spent", Double, nullable=False, server_default="0"),
    Column("rounds", BigInteger, nullable=False),
    Column("pending", BigInteger, nullable=False),
    Column("unanswered", BigInteger, nullable=False),
    Column("void", BigInteger, nullable=False),
    Column("charted_rounds", BigInteger, nullable=False),
    Column("description", Text),
    Column("snapshot", Text, nullable=False),
    Column("decision", Text),
    Column("intake", Text),
    Column("traffic", Double, nullable=False, server_default="1"),
    Column("serve", Text),
    Column("warnings", Text),
    Column("checked", Text),
    Column("holdout", Text),
    Column("changed_at", Double),
    Column("accepted", Text, nullable=False, server_default="[]"),
    Column("evidence_since", Double, nullable=False, server_default="0"),
    Column("early_assignments", BigInteger, nullable=False, server_default="0"),
    Column("state", Text, nullable=False),
    Index("ix_pfws_experiments_id", "id", unique=True),
    Index("ix_pfws_experiments_attention", "attention_at"),
)

rounds = Table(
    "pfws_rounds",
    metadata,
    Column("key", Key, primary_key=True),
    Column("experiment", Key, nullable=False),
    Column("unit_key", Key),
    Column("status", Text, nullable=False),
    Column("action", Text),
    Column("weights", Text),
    Column("number", BigInteger),  # null unless the engine drew it
    Column("exclusion", BigInteger),
    Column("extras", Text),
    # Its experiment's revision, when it was saved.
    Column("revision", BigInteger, nullable=False, server_default="0"),
    Column("rewards", Text, nullable=False),
    Column("issued_at", Double, nullable=False),
    Column("due_at", Double),
    Column("counted_at", Double),
    Index(
        "ix_pfws_rounds_unit",
        "unit_key",
        unique=True,
        sqlite_where=HAS_UNIT,
        postgresql_where=HAS_UNIT,
    ),
    Index(
        "ix_pfws_rounds_due",
        "experiment",
        "due_at",
        sqlite_where=IS_PENDING,
        postgresql_where=IS_PENDING,
    ),
    sqlite_with_rowid=False,
)

history = Table(
    "pfws_history",
    metadata,
    Column("experiment", Key, primary_key=True),
    Column("rounds", BigInteger, primary_key=True, autoincrement=False),
    Column("point", Text, nullable=False),
)

# A row for each process, so that a frozen one holds no lock that another needs.
heartbeats = Table(
    "pfws_heartbeats",
    metadata,
    Column("process", Key, primary_key=True),
    Column("beat_at", Double, nullable=False),
)

# Outages of the whole service have the scope '*'; a pause has its experiment's uid.
interruptions = Table(
    "pfws_interruptions",
    metadata,
    Column("scope", Key, primary_key=True),
    Column("ended_at", Double, primary_key=True),
    Column("started_at", Double, nullable=False),
)

# Which experiments take each event. It keeps an event's cost apart from all the others.
subscriptions = Table(
    "pfws_subscriptions",
    metadata,
    Column("metric", Key, primary_key=True),
    Column("experiment", Key, primary_key=True),
)

# Rows outlive their experiments. They get their `position` after they are committed.
activity = Table(
    "pfws_activity",
    metadata,
    Column("id", Key, primary_key=True),
    Column("position", BigInteger),
    Column("experiment_id", Key, nullable=False),
    Column("at", Double, nullable=False),
    Column("activity", Text, nullable=False),
    Column("deliver_at", Double),  # null once the webhook has it
    Column("attempts", Integer, nullable=False),
    Index("ix_pfws_activity_position", "position", unique=True),
    Index("ix_pfws_activity_experiment", "experiment_id", "position"),
    Index("ix_pfws_activity_delivery", "deliver_at"),
)

api_keys = Table(
    "pfws_api_keys",
    metadata,
    Column("id", Key, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("name", Text),
    Column("role", Text, nullable=False),
    Column("team", Text),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)
