"""Add metrics by arm, a candidate to confirm, and what a decision has found."""

import json
import logging
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Row = dict[str, Any]
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
NOTES = {"near_tie", "search_unfinished", "one_way_links", "void_windows"}
log = logging.getLogger(__name__)


def upgrade() -> None:
    op.add_column("pfws_visits", sa.Column("sides", sa.Text))
    for column in (
        sa.Column("candidate", sa.Text),
        sa.Column("confirmations", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("measuring", sa.Text, nullable=False, server_default="{}"),
        sa.Column("measures", sa.Text, nullable=False, server_default="{}"),
    ):
        op.add_column("pfws_experiments", column)
    for uid, name in _run("SELECT uid, id FROM pfws_experiments").all():
        try:
            _convert(uid)
        except DAMAGE as error:  # it stays so, and must not keep the others from opening
            log.warning("experiment %s is damaged, and was not converted: %r", name, error)
    _convert_journal()


def _convert(uid: str) -> None:
    row = _run("SELECT * FROM pfws_experiments WHERE uid = :uid", uid=uid).mappings().one()
    stored = _run("SELECT * FROM pfws_definitions WHERE uid = :uid", uid=uid).mappings().one()
    definition = json.loads(stored["definition"])
    names = ("snapshot", "decision", "warnings", "holdout", "intake")
    parts: Row = {name: json.loads(row[name] or "null") for name in names}
    _convert_snapshot(parts["snapshot"], definition, row["status"])
    _mark_notes(parts["warnings"])
    if parts["decision"] is not None:
        _convert_decision(parts["decision"], definition, parts["intake"])
    if (holdout := parts["holdout"]) is not None:
        parts["intake"]["pending_outside_test"] = holdout.pop("pending", 0)
        parts["measures"] = {"arrivals": holdout.pop("arrivals", {})}
        for splits in holdout.get("splits", {}).values():
            splits |= {key: _weighted(old, definition["holdout"]) for key, old in splits.items()}
    texts = {name: None if part is None else _text(part) for name, part in parts.items()}
    settings = ", ".join(f"{name} = :{name}" for name in texts)
    _run(f"UPDATE pfws_experiments SET {settings} WHERE uid = :uid", uid=uid, **texts)
    if row["status"] in ("running", "paused"):
        _run("UPDATE pfws_experiments SET attention_at = 0 WHERE uid = :uid", uid=uid)
    if "window" not in definition:  # such guardrails took no events
        has_own_keys = not json.loads(stored["conventions"]).get("shares_unit_keys", True)
        for guardrail in definition.get("guardrails", ()):
            _run(
                "INSERT INTO pfws_subscriptions (metric, experiment, has_own_unit_keys)"
                " VALUES (:metric, :uid, :own)",
                metric=guardrail["metric"],
                uid=uid,
                own=has_own_keys,
            )


def _convert_snapshot(snapshot: Row, definition: Row, status: str) -> None:
    """One that would stop is assessed again first, since ties and holds have new rules."""
    assessment = snapshot["assessment"]
    assessment |= {"epsilon": definition.get("epsilon", 0.0), "finding": None}
    if status != "decided" and (assessment["stop"] or assessment["held_by"]):
        assessment["stop"], snapshot["revision"] = False, -1


def _convert_decision(decision: Row, definition: Row, intake: Row) -> None:
    epsilon, baseline, lift = (
        definition.get("epsilon", 0.0),
        decision.get("baseline"),
        decision.get("lift"),
    )
    least_gain = None
    if lift is not None:
        is_minimised = definition.get("goal") == "minimize"
        least_gain = lift["upper"] and -lift["upper"] if is_minimised else lift["lower"]
    if baseline is None:
        finding = "best"
    elif {*baseline} == {*decision["action"]}:
        finding = "keep_baseline"
    else:
        finding = "better" if not epsilon or (least_gain or 0) > 0 else "no_worse"
    decision |= {"finding": finding, "epsilon": epsilon}
    if (first := intake.get("first_assigned_at")) is not None:
        last = decision["decided_at"] - (definition.get("window") or {}).get("seconds", 0)
        decision["period"] = [first, max(min(last, intake["last_assigned_at"]), first)]
    _mark_notes(decision.get("warnings", ()))


def _mark_notes(warnings: list[Row]) -> None:
    for warning in warnings:
        warning["is_note"] = warning["code"] in NOTES


def _weighted(split: Row, share: float) -> Row:
    """Each round but the first now weighs the lesser of the two chances."""
    weight, sides = (
        min(share, 1 - share),
        {"variant": split["served"], "baseline": split["held_out"]},
    )
    for side in sides.values():
        side |= {"scores": weight * side["scores"], "squares": weight**2 * side["squares"]}
    rounds = sum(side["count"] for side in sides.values())
    return {**sides, "weight": weight * max(rounds - 1, 0)}


def _convert_journal() -> None:
    """A value that waits for the holdout has no part in any comparison by arm."""
    for uid, at, text in _run("SELECT experiment, at, news FROM pfws_journal").all():
        try:
            news = json.loads(text)
            news["compared"] = [[*compared, [], []] for compared in news["compared"]]
        except DAMAGE:
            continue
        statement = "UPDATE pfws_journal SET news = :news WHERE experiment = :uid AND at = :at"
        _run(statement, news=_text(news), uid=uid, at=at)


def _run(statement: str, **parameters: Any) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), parameters)


def _text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
