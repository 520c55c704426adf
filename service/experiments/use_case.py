"""The shape of everything that can be done to an experiment under its lock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from service.errors import Refusal
from service.experiments.workspace import Workspace

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True, slots=True)
class Lookups:
    """The stored rounds that some items refer to. They are loaded in bulk, beforehand."""

    round_ids: Sequence[str] = ()
    units: Sequence[str] = ()


def _no_lookups(_: Sequence[object]) -> Lookups:
    return Lookups()


@dataclass(frozen=True, eq=False)
class UseCase(Generic[Item, Outcome]):
    """`run` takes the items of all the waiting requests, and gives an outcome for each.

    To refuse an item, it gives a `Refusal` as the outcome, having stored nothing of that item.
    An exception fails all the work of this experiment in the transaction.
    """

    run: Callable[[Workspace, list[Item]], Sequence[Outcome | Refusal]]
    lookups: Callable[[Sequence[Item]], Lookups] = _no_lookups
    weight: int = 1  # how much of the queue one item takes


def one_by_one(
    rule: Callable[[Workspace, Item], Outcome],
) -> Callable[[Workspace, list[Item]], list[Outcome | Refusal]]:
    """A use case's `run`, from a rule for one item that may raise a `Refusal`."""

    def run(work: Workspace, items: list[Item]) -> list[Outcome | Refusal]:
        outcomes: list[Outcome | Refusal] = []
        for item in items:
            try:
                outcomes.append(rule(work, item))
            except Refusal as refusal:
                outcomes.append(refusal)
        return outcomes

    return run
