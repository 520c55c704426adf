"""Part rounds into visits and outside events, keyed for Citus, and add the journal."""

import json
import logging
import re
import secrets
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa
from alembic import op
from pydantic_core import from_json, to_json

from pfws_engine import State
from pfws_engine.hosting import Dealer

revision = "0004"
down_revision = "0003"

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Row = dict[str, Any]

DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
ROWS_AT_ONCE = 10_000
WHOLE_NUMBER = re.compile(r"0*([0-9]+)(?:[.,](?:00?|0{4,}))?")
UNIT_TRIGGERS = (
    "CREATE TRIGGER pfws_unit_enrolled AFTER INSERT ON pfws_visits WHEN new.unit_key IS NOT NULL"
    " BEGIN INSERT INTO pfws_units (unit_key, experiment, id)"
    " VALUES (new.unit_key, new.experiment, new.id); END",
    "CREATE TRIGGER pfws_unit_freed AFTER UPDATE OF unit_key ON pfws_visits"
    " WHEN new.unit_key IS NULL BEGIN"
    " DELETE FROM pfws_units WHERE unit_key = old.unit_key AND experiment = old.experiment; END",
)
log = logging.getLogger(__name__)


def upgrade() -> None:
    _extend_tables()
    visits, observations = _create_tables()
    _move_rounds(visits, observations)
    op.drop_table("pfws_rounds")
    _index_visits()
    secret = secrets.token_hex(16)
    _run("INSERT INTO pfws_secrets (name, value) VALUES ('digests', :secret)", secret=secret)
    for uid, name in _run("SELECT uid, id FROM pfws_experiments").all():
        with _unless_damaged(name):
            _convert_conventions(uid, secret)
        with _unless_damaged(name):
            _convert_record(uid)


def _extend_tables() -> None:
    for table, column in (
        ("experiments", sa.Column("dealer", sa.Text)),
        ("experiments", sa.Column("closed_to", sa.Text)),
        ("experiments", sa.Column("interrupted_since", sa.Double)),
        ("experiments", sa.Column("rewinds", sa.Text, nullable=False, server_default="[]")),
        ("heartbeats", sa.Column("failing_since", sa.Double)),
        ("interruptions", _flag("voids_all")),
        ("subscriptions", _flag("has_own_unit_keys")),
    ):
        op.add_column(f"pfws_{table}", column)
    # A pause used to void every open window, and its end was not kept.
    op.execute("UPDATE pfws_interruptions SET voids_all = true WHERE scope <> '*'")
    op.execute("UPDATE pfws_subscriptions SET has_own_unit_keys = true")
    _partial_index(
        "ix_pfws_subscriptions_own_keys", "pfws_subscriptions", ["metric"], "has_own_unit_keys"
    )


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def _partial_index(
    name: str, table: str, columns: list[str], where: str, unique: bool = False
) -> None:
    condition = sa.text(where)
    op.create_index(
        name, table, columns, unique=unique, sqlite_where=condition, postgresql_where=condition
    )


def _create_tables() -> tuple[sa.Table, sa.Table]:
    op.create_table(
        "pfws_secrets",
        sa.Column("name", Key),
        sa.Column("value", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_pfws_secrets"),
    )
    op.create_table(
        "pfws_journal",
        sa.Column("experiment", Key),
        sa.Column("at", sa.Double),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("news", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("experiment", "at", name="pk_pfws_journal"),
        sqlite_with_rowid=False,
    )
    visits = op.create_table(
        "pfws_visits",
        sa.Column("assigned_in", sa.BigInteger, nullable=False),
        sa.Column("assigned_at", sa.Double, nullable=False),
        sa.Column("number", sa.BigInteger),
        sa.Column("exclusion", sa.BigInteger),
        sa.Column("counted_at", sa.Double),
        sa.Column("changed_in", sa.BigInteger),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("id", Key),
        sa.Column("experiment", Key),
        sa.Column("unit_key", Key),
        sa.Column("unit_digest", sa.Text),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("weights", sa.Text),
        sa.Column("holdout_group", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text),
        sa.PrimaryKeyConstraint("id", "experiment", name="pk_pfws_visits"),
        sqlite_with_rowid=False,
    )
    observations = op.create_table(
        "pfws_observations",
        sa.Column("experiment", Key),
        sa.Column("key", Key),
        sa.Column("id", Key),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("rewards", sa.Text, nullable=False),
        sa.Column("action", sa.Text),
        sa.Column("totals", sa.Text),
        sa.PrimaryKeyConstraint("experiment", "key", "id", name="pk_pfws_observations"),
        sqlite_with_rowid=False,
    )
    return visits, observations


def _index_visits() -> None:
    """Once the rows are in, which is quicker."""
    _partial_index(
        "ix_pfws_visits_position", "pfws_visits", ["experiment", "assigned_in"], "assigned_in >= 0"
    )
    if _is_postgres():
        columns = ["unit_key", "experiment"]
        _partial_index(
            "ix_pfws_visits_unit", "pfws_visits", columns, "unit_key IS NOT NULL", unique=True
        )
        return
    op.create_table(
        "pfws_units",
        sa.Column("unit_key", Key),
        sa.Column("experiment", Key),
        sa.Column("id", Key, nullable=False),
        sa.PrimaryKeyConstraint("unit_key", "experiment", name="pk_pfws_units"),
        sqlite_with_rowid=False,
    )
    op.execute(
        "INSERT INTO pfws_units SELECT unit_key, experiment, id FROM pfws_visits"
        " WHERE unit_key IS NOT NULL ORDER BY unit_key"
    )
    for trigger in UNIT_TRIGGERS:
        op.execute(trigger)


def _move_rounds(visits: sa.Table, observations: sa.Table) -> None:
    # An open round may close without being saved again, so the next export must repeat it.
    revisions = dict(_run("SELECT uid, revision + 1 FROM pfws_experiments").all())
    page, after = (
        f"SELECT * FROM pfws_rounds WHERE key > :after ORDER BY key LIMIT {ROWS_AT_ONCE}",
        "",
    )
    while rows := (result := _run(page, after=after)).all():
        names = list(result.keys())
        rounds = [dict(zip(names, row, strict=True)) for row in rows]
        after = rounds[-1]["key"]
        rounds = [
            old for old in rounds if old["experiment"] in revisions
        ]  # the others were deleted
        assigned = (old for old in rounds if old["action"] is not None)
        _insert(visits, [_visit(old, revisions[old["experiment"]]) for old in assigned])
        _insert(observations, [_observation(old) for old in rounds if old["action"] is None])


def _visit(old: Row, next_revision: int) -> Row:
    row = {name: old[name] for name in ("number", "exclusion", "counted_at", "experiment")}
    row |= {name: old[name] for name in ("unit_key", "action", "weights", "status")}
    row |= {
        "assigned_in": max(int(old["issued_at"] * 1e6), 0),
        "assigned_at": old["issued_at"],
        "changed_in": next_revision if old["status"] == "pending" else old["revision"],
        "version": 1,
        "id": _id_of(old),
        "unit_digest": None,
        "holdout_group": None,
        "outcome": "damaged",
    }
    with suppress(*DAMAGE):
        row["unit_digest"] = old["unit_key"] and b64encode(bytes.fromhex(old["unit_key"])).decode()
        extras = from_json(old["extras"] or "{}")
        group = [
            extras.get("is_held_out", False),
            extras.get("phase", "during"),
            extras.get("restarts", 0),
        ]
        row["holdout_group"] = None if group == [False, "during", 0] else _text(group)
        row["outcome"] = _outcome(from_json(old["rewards"]), extras)
    return row


def _outcome(rewards: Row, extras: Row) -> str | None:
    rewards |= dict.fromkeys(extras.get("unshown", ()))
    values = {_key(name): {"": value} for name, value in extras.get("metrics", {}).items()}
    events = [
        [
            _key(held["metric"] if held["key"] is None else ""),
            held["key"] or "",
            held["event_id"],
            held["value"],
            held["at"],
        ]
        for held in extras.get("events", ())
    ]
    parts = {
        "values": {"reward": rewards, **values} if rewards else values,
        "events": events,
        "substitutes": extras.get("substitutes"),
    }
    outcome = {name: part for name, part in parts.items() if part}
    return _text(outcome) if outcome else None


def _observation(old: Row) -> Row:
    event_id = _id_of(old)
    number = WHOLE_NUMBER.fullmatch(event_id)
    row = {
        "experiment": old["experiment"],
        "key": number[1] if number else event_id,
        "id": event_id,
        "at": old["issued_at"],
        "version": 1,
        "rewards": old["rewards"],
        "action": None,
        "totals": "damaged",
    }
    with suppress(*DAMAGE):
        extras = from_json(old["extras"] or "{}")
        totals = [
            [total["arm"], total["successes"], total["trials"]]
            for total in extras.get("totals", ())
        ]
        row["action"] = _text(extras["action"]) if extras.get("action") else None
        row["totals"] = _text(totals) if totals else None
    return row


def _convert_conventions(uid: str, secret: str) -> None:
    """A unit's old digest cannot be turned into the key that new experiments share."""
    stored = _run("SELECT conventions FROM pfws_definitions WHERE uid = :uid", uid=uid).scalar()
    conventions = json.loads(stored or "") | {"secret": secret, "shares_unit_keys": False}
    _run(
        "UPDATE pfws_definitions SET conventions = :new WHERE uid = :uid",
        uid=uid,
        new=_text(conventions),
    )


def _convert_record(uid: str) -> None:
    row = _run("SELECT * FROM pfws_experiments WHERE uid = :uid", uid=uid).mappings().one()
    own = "FROM pfws_visits WHERE experiment = :uid AND assigned_in >= 0"
    last = _run(f"SELECT max(assigned_in) {own}", uid=uid).scalar() or 0
    first_open = _run(f"SELECT min(assigned_in) {own} AND status = 'pending'", uid=uid).scalar()
    intake, holdout = json.loads(row["intake"]), json.loads(row["holdout"] or "null")
    intake["missed_signals"] = intake.pop("late_signals", {})
    if holdout is not None:
        holdout["arrivals"] = _by_key(holdout.get("arrivals", {}))
        holdout["splits"] = {
            phase: _by_key(own) for phase, own in holdout.get("splits", {}).items()
        }
    _run(
        "UPDATE pfws_experiments SET revision = :revision, dealer = :dealer,"
        " closed_to = :closed_to, intake = :intake, holdout = :holdout WHERE uid = :uid",
        uid=uid,
        revision=max(row["revision"], last) + 1,
        dealer=_text(Dealer.of(State.from_dict(json.loads(row["state"]))).to_dict()),
        closed_to=_text([last + 1 if first_open is None else first_open, ""]),
        intake=_text(intake),
        holdout=holdout and _text(holdout),
    )


@contextmanager
def _unless_damaged(name: str) -> Iterator[None]:
    """A damaged row stays so, and must not keep the other experiments from opening."""
    try:
        yield
    except DAMAGE as error:
        log.warning("experiment %s is damaged, and was not converted: %r", name, error)


def _key(metric: str) -> str:
    return f"metric:{metric}" if metric else "reward"


def _by_key(by_metric: Row) -> Row:
    return {_key(metric): value for metric, value in by_metric.items()}


def _id_of(old: Row) -> str:
    return str(old["key"][len(old["experiment"]) + 1 :])


def _insert(table: sa.Table, rows: list[Row]) -> None:
    if rows and _is_postgres():  # its driver would take longer over each value than the server
        given = f"json_populate_recordset(NULL::{table.name}, %s::json)"
        statement = f"INSERT INTO {table.name} SELECT * FROM {given}"
        op.get_bind().exec_driver_sql(statement, (to_json(rows).decode(),))
    elif rows:
        op.get_bind().execute(table.insert(), rows)


def _is_postgres() -> bool:
    return op.get_bind().dialect.name == "postgresql"


def _run(statement: str, **parameters: Any) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), parameters)


def _text(value: Any) -> str:
    return to_json(value, ensure_ascii=True).decode()
