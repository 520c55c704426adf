"""Convert every stored value to one format, and add accepted holds, exclusions and durations."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from alembic import op

from pfws_engine.loop.upgrade import to_present_format

revision = "0003"
down_revision = "0002"

Row = dict[str, Any]

TABLES_WITH_FORMAT = ("definitions", "changes", "experiments", "rounds", "history", "activity")
NEVER = -1  # in place of the revision that was assessed
UNKNOWN_EXCLUSION = 0  # in place of a digest, since the excluded arms were not kept
# Within a JSON string its quotes would be escaped, so it can only be the field.
RESTRICTED = '"restricted":true'
IS_RESTRICTED = r"""coalesce(extras, '') LIKE '%"restricted"\:true%'"""
OWN_ROUNDS = "key > :uid || ':' AND key < :uid || ';'"
log = logging.getLogger(__name__)


def upgrade() -> None:
    op.add_column("pfws_rounds", sa.Column("exclusion", sa.BigInteger))
    for column in (
        sa.Column("accepted", sa.Text, nullable=False, server_default="[]"),
        sa.Column("evidence_since", sa.Double, nullable=False, server_default="0"),
        sa.Column("early_assignments", sa.BigInteger, nullable=False, server_default="0"),
    ):
        op.add_column("pfws_experiments", column)
    # Another digest would part a unit from the assignment that it has.
    conventions = _text({"trims_units": False, "salt": None})
    _run("UPDATE pfws_definitions SET conventions = :new WHERE format = 1", new=conventions)
    for uid, name in _run("SELECT uid, id FROM pfws_experiments").all():
        _convert(uid, name)
    for table in TABLES_WITH_FORMAT:
        op.execute(f"ALTER TABLE pfws_{table} DROP COLUMN format")


def _convert(uid: str, name: str) -> None:
    definition: Row = {}
    with _unless_damaged(name):
        stored = _row("pfws_definitions", uid)
        if stored["format"] == 1:
            _number_rounds(uid, f"action IS NOT NULL AND NOT {IS_RESTRICTED}", first=0)
        definition = json.loads(stored["definition"])
        _update("pfws_definitions", uid, {"definition": _text(_with_old_defaults(definition))})
    with _unless_damaged(name):
        row = _row("pfws_experiments", uid)
        state, snapshot = json.loads(row["state"]), json.loads(row["snapshot"])
        if state.get("restricted"):
            _convert_restricted_rounds(uid, first=state["issued"])
        values = _first_parts(row, state, snapshot) if row["format"] == 1 else {}
        values |= _with_present_state(row, definition, state, snapshot)
        values["intake"] = _text(_dated(json.loads(values.get("intake") or row["intake"]), row))
        if snapshot["assessment"]["rounds"] > row["charted_rounds"]:
            values["charted_rounds"] = _chart(uid, snapshot)
        _update("pfws_experiments", uid, values)


@contextmanager
def _unless_damaged(name: str) -> Iterator[None]:
    """A damaged row stays so, and must not keep the other experiments from opening."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        log.warning("experiment %s is damaged, and was not converted: %r", name, error)


def _with_old_defaults(definition: Row) -> Row:
    """Left out, these would now be chosen anew."""
    return {"seasonal": False, "interactions": False, "baseline": None} | definition


def _first_parts(row: Row, state: Row, snapshot: Row) -> Row:
    """The columns that a record of format 1 lacks. It completes `snapshot` too."""
    # The state's counts are at most a little newer than the snapshot.
    counts, snapshot["revision"] = state["moments"][0], snapshot.pop("rewards")
    scale = snapshot["revision"] / max(sum(counts), 1)
    snapshot["counts"] = [round(count * scale) for count in counts]
    return {"intake": _text({"heard": state["issued"]}), "checked": "{}", "warnings": "[]"}


def _dated(intake: Row, row: Row) -> Row:
    """With the times of its first and last assignments, which schema 0001 did not keep."""
    if intake.get("first_assigned_at") or not intake.get("heard"):
        return intake
    times = "SELECT min(issued_at), max(issued_at) FROM pfws_rounds WHERE action IS NOT NULL"
    first, last = _run(f"{times} AND {OWN_ROUNDS}", uid=row["uid"]).one()
    return intake | {"first_assigned_at": first, "last_assigned_at": last}


def _with_present_state(row: Row, definition: Row, old: Row, snapshot: Row) -> Row:
    """The columns of the state and the snapshot, and those that follow from them."""
    names = old.get("arms") or [arm["name"] for arm in definition["arms"]]
    state = dict(to_present_format(old | {"arms": names}))
    counts = state["counts"]
    counts["is_patient"] = True  # the service ends every assignment

    assessment = snapshot["assessment"]
    assessment |= {
        "method": "pooled" if state["pooled"] else "randomised",
        "counted": counts["assigned"],
        "held_by": [],
        "hold_is_final": False,
    }
    if row["status"] == "decided":
        snapshot["revision"] += 1  # as the state's has
        snapshot["ranking"] = snapshot.get("ranking") or _ranking(definition, old)
    else:
        snapshot["revision"], assessment["stop"] = NEVER, False
    return {
        "state": _text(state),
        "snapshot": _text(snapshot),
        "evidence_since": _evidence_since(row, old),
        "attention_at": 0,  # so that upkeep assesses it, and looks for warnings
    }


def _ranking(definition: Row, state: Row) -> list[float]:
    """For a decision of schema 0001, which kept no estimates."""
    means = (state.get("moments") or state["tally"]["plain"])[1]
    return [mean if definition["goal"] == "maximize" else -mean for mean in means]


def _evidence_since(row: Row, state: Row) -> float:
    if state.get("weighted") or state.get("tally", {}).get("kind") == "weighted":
        return time.time()  # such evidence cannot be converted
    changes = _run("SELECT at, change FROM pfws_changes WHERE experiment = :uid", uid=row["uid"])
    additions = [at for at, change in changes if json.loads(change).keys() & {"add", "actions"}]
    return float(max([row["created_at"], *additions]))


def _chart(uid: str, snapshot: Row) -> int:
    """Keep the history's last point, which the next assessment would replace with its own."""
    kept = ("rounds", "statistic", "threshold", "progress", "leader")
    point = {name: snapshot["assessment"][name] for name in kept}
    point |= {"at": snapshot["at"], "counts": snapshot["counts"]}
    _run(
        "INSERT INTO pfws_history (experiment, rounds, point) VALUES (:uid, :rounds, :point)"
        " ON CONFLICT DO NOTHING",
        uid=uid,
        rounds=point["rounds"],
        point=_text(point),
    )
    return int(point["rounds"])


def _convert_restricted_rounds(uid: str, first: int) -> None:
    _number_rounds(uid, IS_RESTRICTED, first)
    _run(
        "UPDATE pfws_rounds SET exclusion = :digest,"
        " extras = NULLIF(replace(extras, :last_field, ''), :only_field)"
        f" WHERE {OWN_ROUNDS} AND {IS_RESTRICTED}",
        uid=uid,
        digest=UNKNOWN_EXCLUSION,
        last_field=f",{RESTRICTED}",
        only_field=f"{{{RESTRICTED}}}",
    )


def _number_rounds(uid: str, condition: str, first: int) -> None:
    """Those that meet the condition and have no number, in the order of their issue."""
    _run(
        "UPDATE pfws_rounds SET number = :first + numbered.place - 1 FROM ("
        " SELECT key, row_number() OVER (ORDER BY issued_at, key) AS place FROM pfws_rounds"
        f" WHERE {OWN_ROUNDS} AND number IS NULL AND {condition}"
        ") AS numbered WHERE pfws_rounds.key = numbered.key",
        uid=uid,
        first=first,
    )


def _row(table: str, uid: str) -> Row:
    found = _run(f"SELECT * FROM {table} WHERE uid = :uid", uid=uid).mappings().first()
    return dict(found or {})


def _update(table: str, uid: str, values: Row) -> None:
    columns = ", ".join(f"{column} = :{column}" for column in values)
    _run(f"UPDATE {table} SET {columns} WHERE uid = :uid", uid=uid, **values)


def _run(statement: str, **parameters: Any) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), parameters)


def _text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
