"""The schema as the code uses it. `migrations/` creates it, and a test keeps the two equal.

Times are Unix seconds, so that no time zone can shift them. JSON is kept as text: both databases
then return it byte for byte.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
    text,
)

SCHEMA_VERSION = "0006"
VERSION_TABLE = "pfws_schema_version"

metadata = MetaData(naming_convention={"pk": "pk_%(table_name)s"})

# Compared byte by byte, so that a prefix is a range whatever the database's locale.
Key = Text().with_variant(Text(collation="C"), "postgresql")
HAS_UNIT = text("unit_key IS NOT NULL")
OWN_UNIT_KEYS = text("has_own_unit_keys")
# Always true. Only queries that say it can use the index of positions, so that stale statistics
# cannot make a lookup scan all of an experiment's visits.
IN_ORDER = text("assigned_in >= 0")
FIXED = {"is_fixed": True}  # a column that never changes

secrets = Table(
    "pfws_secrets",
    metadata,
    Column("name", Key, primary_key=True),
    Column("value", Text, nullable=False),
)

# Apart from the experiment's row, which is rewritten by every fold. A definition whose
# experiment is gone marks rounds that are still to be purged.
definitions = Table(
    "pfws_definitions",
    metadata,
    Column("uid", Key, primary_key=True),
    Column("definition", Text, nullable=False),
    Column("conventions", Text),
)

# Each edit of a definition. A definition's own row stays as it was first given.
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
    Column("dealer", Text),
    Column("closed_to", Text),
    Column("interrupted_since", Double),
    Column("rewinds", Text, nullable=False, server_default="[]"),
    Column("candidate", Text),
    Column("confirmations", BigInteger, nullable=False, server_default="0"),
    Column("measuring", Text, nullable=False, server_default="{}"),
    Column("measures", Text, nullable=False, server_default="{}"),
    Column("state", Text, nullable=False),
    Column("ended_at", Double),
    Column("retention", Text, nullable=False, server_default="kept"),
    Index("ix_pfws_experiments_id", "id", unique=True),
    Index("ix_pfws_experiments_attention", "attention_at"),
)

# Numbers come first, so that Postgres pads no row. The key starts with the id, and so with the
# time, so that new rows of all experiments share their pages.
visits = Table(
    "pfws_visits",
    metadata,
    Column("assigned_in", BigInteger, nullable=False, info=FIXED),
    Column("assigned_at", Double, nullable=False, info=FIXED),
    Column("number", BigInteger, info=FIXED),
    Column("exclusion", BigInteger, info=FIXED),
    Column("counted_at", Double),
    Column("changed_in", BigInteger),  # null until it changes
    Column("version", Integer, nullable=False),
    Column("id", Key, primary_key=True),
    Column("experiment", Key, primary_key=True),
    Column("unit_key", Key),
    Column("unit_digest", Text),
    Column("action", Text, nullable=False, info=FIXED),
    Column("weights", Text, info=FIXED),
    Column("holdout_group", Text, info=FIXED),
    Column("status", Text, nullable=False),  # `pending` stays when time closes it
    Column("outcome", Text),
    Column("sides", Text, info=FIXED),
    Column("attributes", Text),  # with their offsets
    Index(
        "ix_pfws_visits_position",
        "experiment",
        "assigned_in",
        sqlite_where=IN_ORDER,
        postgresql_where=IN_ORDER,
    ),
    Index(
        "ix_pfws_visits_unit",
        "unit_key",
        "experiment",
        unique=True,
        postgresql_where=HAS_UNIT,
        info={"only_in": "postgresql"},
    ),
    sqlite_with_rowid=False,
)

# SQLite's index of units, which triggers keep. Deleting visits from a real index would write one
# of its pages for each row, since its order is random.
units = Table(
    "pfws_units",
    metadata,
    Column("unit_key", Key, primary_key=True),
    Column("experiment", Key, primary_key=True),
    Column("id", Key, nullable=False),
    info={"only_in": "sqlite"},
    sqlite_with_rowid=False,
)

observations = Table(
    "pfws_observations",
    metadata,
    Column("experiment", Key, primary_key=True),
    Column("key", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    Column("at", Double, nullable=False, info=FIXED),
    Column("version", Integer, nullable=False),
    Column("rewards", Text, nullable=False),
    Column("action", Text, info=FIXED),
    Column("totals", Text),
    sqlite_with_rowid=False,
)

journal = Table(
    "pfws_journal",
    metadata,
    Column("experiment", Key, primary_key=True),
    Column("at", Double, primary_key=True),
    Column("revision", BigInteger, nullable=False, info=FIXED),
    Column("news", Text, nullable=False, info=FIXED),
    sqlite_with_rowid=False,
)

# The epochs that the engine's state has folded together. Removing a round needs its own.
epochs = Table(
    "pfws_epochs",
    metadata,
    Column("experiment", Key, primary_key=True),
    Column("first_number", BigInteger, primary_key=True, autoincrement=False),
    Column("next_number", BigInteger, nullable=False, info=FIXED),
    Column("folded_at", Double, nullable=False, info=FIXED),
    Column("epoch", Text, nullable=False),
)

# Units that are enrolled no more. With the team '', that holds for every experiment.
removals = Table(
    "pfws_removals",
    metadata,
    Column("unit_key", Key, primary_key=True),
    Column("team", Key, primary_key=True),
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
    Column("failing_since", Double),
)

# Outages of the whole service have the scope '*'; a pause has its experiment's uid.
interruptions = Table(
    "pfws_interruptions",
    metadata,
    Column("scope", Key, primary_key=True),
    Column("ended_at", Double, primary_key=True),
    Column("started_at", Double, nullable=False),
    Column("voids_all", Boolean, nullable=False, server_default=false()),
)

# Which experiments take each event.
subscriptions = Table(
    "pfws_subscriptions",
    metadata,
    Column("metric", Key, primary_key=True),
    Column("experiment", Key, primary_key=True),
    Column("has_own_unit_keys", Boolean, nullable=False, server_default=false()),
    Index(
        "ix_pfws_subscriptions_own_keys",
        "metric",
        sqlite_where=OWN_UNIT_KEYS,
        postgresql_where=OWN_UNIT_KEYS,
    ),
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

# Those that grow with the traffic. Citus can distribute each by its `experiment`.
LARGE = (visits, observations, journal)
