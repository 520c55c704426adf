"""The shape of everything that can be done to an experiment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from service.errors import Refusal
from service.experiments.model.experiment import Experiment
from service.experiments.workspace import LockedWorkspace, Workspace

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Space = TypeVar("Space", bound=Workspace)


@dataclass(slots=True)
class Lookups:
    """The stored rounds that some items refer to. They are loaded in bulk, beforehand."""

    visit_ids: Sequence[str] = ()
    unit_keys: Sequence[str] = ()
    observation_keys: Sequence[str] = ()
    shared_keys: Sequence[str] = ()  # of units that may have been removed


def _no_lookups(_experiment: Experiment, _items: Sequence[object]) -> Lookups:
    return Lookups()


@dataclass(frozen=True, eq=False)
class _Rule(Generic[Space, Item, Outcome]):
    """`run` takes the items of all the waiting requests, and gives an outcome for each.

    To refuse an item, it gives a `Refusal` as the outcome, having stored nothing of that item.
    An exception fails all the work of this experiment in the transaction.
    """

    run: Callable[[Space, list[Item]], Sequence[Outcome | Refusal]]
    lookups: Callable[[Experiment, Sequence[Item]], Lookups] = _no_lookups
    weight: int = 1  # how much of the queue one item takes


class Append(_Rule[Workspace, Item, Outcome]):
    """It writes only its own rounds and news, so any number of replicas can run it at once."""


class Update(_Rule[LockedWorkspace, Item, Outcome]):
    """It changes the record, under the experiment's lock, with the journal folded first."""


UseCase = _Rule[Any, Item, Outcome]


def one_by_one(
    rule: Callable[[Space, Item], Outcome],
) -> Callable[[Space, list[Item]], list[Outcome | Refusal]]:
    """A use case's `run`, from a rule for one item that may raise a `Refusal`."""

    def run(work: Space, items: list[Item]) -> list[Outcome | Refusal]:
        outcomes: list[Outcome | Refusal] = []
        for item in items:
            try:
                outcomes.append(rule(work, item))
            except Refusal as refusal:
                outcomes.append(refusal)
        return outcomes

    return run
