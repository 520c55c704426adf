"""One transaction for many requests: lock, load, run each in memory, and write in bulk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from service.errors import Refusal
from service.experiments.catalog import Experiment
from service.experiments.ledger import Ledger
from service.storage import experiments, history, rounds, uptime
from service.storage.dialects import dialect_of

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
# Takes the items of all the waiting requests, and gives an outcome for each. To refuse an item it
# gives a `Refusal` as its outcome, having changed nothing for it.
UseCase: TypeAlias = Callable[[Ledger, list[Item]], Sequence[Outcome | Refusal]]


@dataclass(slots=True)
class Batch:
    """The work waiting on one experiment, and the rounds that it will look up."""

    experiment: Experiment
    items: dict[UseCase[Any, Any], list[Any]] = field(default_factory=dict)
    round_ids: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Done:
    record: experiments.Record
    at: float
    assignments: int
    rewards: int
    outcomes: Mapping[UseCase[Any, Any], Sequence[Any]]


def run(
    connection: Connection, batches: Sequence[Batch], wait: bool
) -> dict[str, Done | Exception]:
    """The result for each uid, except those that are gone, or locked if we may not `wait`."""
    known = {batch.experiment.uid: batch.experiment.record for batch in batches}
    records, now = experiments.lock(connection, known, wait)
    batches = [batch for batch in batches if batch.experiment.uid in records]
    ledgers = {
        batch.experiment.uid: Ledger(
            batch.experiment, records[batch.experiment.uid], now, connection
        )
        for batch in batches
    }
    keys = [rounds.round_key(b.experiment.uid, name) for b in batches for name in b.round_ids]
    unit_keys = [rounds.unit_key(b.experiment.uid, unit) for b in batches for unit in b.units]
    for round in rounds.find(connection, keys, unit_keys):
        ledgers[round.experiment].know(round)

    results: dict[str, Done | Exception] = {}
    for batch in batches:
        uid = batch.experiment.uid
        ledger = ledgers[uid]
        try:
            outcomes = {
                use_case: use_case(ledger, items) for use_case, items in batch.items.items()
            }
        except DBAPIError:
            raise
        except Exception as error:  # a fault in one experiment must not undo the others' work
            results[uid] = error
            del ledgers[uid]
        else:
            results[uid] = Done(ledger.record, now, ledger.issued, ledger.counted, outcomes)
    _save(
        connection,
        [one for uid, one in ledgers.items() if one.changed or one.record != records[uid]],
    )
    return results


def _save(connection: Connection, ledgers: Sequence[Ledger]) -> None:
    for ledger in ledgers:
        ledger.record.revision = experiments.new_revision()
    dialect_of(connection).upsert(
        connection,
        experiments.to_write([ledger.record for ledger in ledgers]),
        rounds.to_write([round for ledger in ledgers for round in ledger.changed.values()]),
        history.to_write([(one.record.uid, point) for one in ledgers for point in one.points]),
        uptime.to_write(
            [(one.record.uid, one.now, one.now) for one in ledgers if one.was_interrupted]
        ),
    )
