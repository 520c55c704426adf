"""The saved form of a state: its schema, and the upgrades from older formats.

To change the form, raise FORMAT, edit the schema, and add the step from the last format to
UPGRADES. Released steps never change.
"""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Discriminator, Field, Tag, ValidationError, model_validator

from pfws_engine.definition import limits
from pfws_engine.definition.fields import require_unique
from pfws_engine.diagnostics.arrivals import ArrivalMonitor
from pfws_engine.errors import InvalidInput, describe_errors
from pfws_engine.estimation.pairs import PairedTally, pair_count
from pfws_engine.estimation.tally import Tally, WeightedTally
from pfws_engine.sampling.deck import Deck
from pfws_engine.sampling.lottery import TICKETS, ActionLottery, GroupLottery
from pfws_engine.scores.saved import SavedScoredTally
from pfws_engine.state_fields import (
    Amounts,
    Count,
    Integers,
    Number,
    Part,
    SavedMoments,
    load_moments,
)

FORMAT = 2
MOST_CARDS = 1_000_000  # ten times the largest deck that a sampler makes


def _from_format_1(data: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 has no names. The state takes them from the next problem that changes it."""
    upgraded = dict(data, arms=None, outside=None)
    nothing = [[0] * len(data["pending"])]
    upgraded["arrivals"] = {"starts": [data["issued"]], "played": nothing, "missing": nothing}
    upgraded["deck"], upgraded["candidates"] = upgraded.pop("plan"), upgraded.pop("pool")
    tally = upgraded["tally"] = {"kind": "plain", "plain": upgraded.pop("moments")}
    if weighted := upgraded.pop("weighted"):
        tally["kind"], (tally["weighted"], tally["square_weighted"]) = "weighted", weighted
    return upgraded


# Each step takes the format that is its key to the next one.
UPGRADES: dict[int, Callable[[Mapping[str, Any]], dict[str, Any]]] = {1: _from_format_1}


def _distinct(arms: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(arms)) < len(arms):
        raise InvalidInput("an action holds an arm twice")
    return arms


_Index = Annotated[int, Field(ge=0, lt=limits.MAX_ARMS)]
_Action = Annotated[tuple[_Index, ...], Field(fail_fast=True), AfterValidator(_distinct)]
_Actions = Annotated[tuple[_Action, ...], Field(fail_fast=True)]


class _PlainTally(Part):
    kind: Literal["plain"]
    plain: SavedMoments

    def rows(self) -> list[list[float]]:
        return [*self.plain]

    def build(self) -> Tally:
        return Tally(load_moments(self.plain))


class _PairedTally(Part):
    kind: Literal["paired"]
    plain: SavedMoments
    pairs: SavedMoments

    @model_validator(mode="after")
    def _has_every_pair(self) -> Self:
        if any(len(row) != pair_count(len(self.plain[0])) for row in self.pairs):
            raise InvalidInput("it does not have figures for each pair of arms")
        return self

    def rows(self) -> list[list[float]]:
        return [*self.plain]

    def build(self) -> Tally:
        return PairedTally(load_moments(self.plain), load_moments(self.pairs))


class _WeightedTally(Part):
    kind: Literal["weighted"]
    plain: SavedMoments
    weighted: SavedMoments
    square_weighted: SavedMoments

    def rows(self) -> list[list[float]]:
        return [*self.plain, *self.weighted, *self.square_weighted]

    def build(self) -> Tally:
        return WeightedTally(*map(load_moments, (self.plain, self.weighted, self.square_weighted)))


class _Deck(Part):
    actions: _Actions
    copies: list[Annotated[int, Field(ge=1)]] = Field(min_length=1, fail_fast=True)
    left: list[Annotated[int, Field(ge=0)]] = Field(fail_fast=True)
    remaining: int

    @model_validator(mode="after")
    def _can_be_dealt(self) -> Self:
        if not len(self.actions) == len(self.copies) == len(self.left):
            raise InvalidInput("actions, copies and left differ in length")
        if any(left > copies for left, copies in zip(self.left, self.copies, strict=True)):
            raise InvalidInput("an action has more cards left than it has copies")
        if sum(self.copies) > MOST_CARDS:
            raise InvalidInput(f"it has more than {MOST_CARDS:,} cards")
        return self

    def build(self) -> Deck:
        return Deck(self.actions, np.array(self.copies), np.array(self.left), self.remaining)


_Tickets = Annotated[int, Field(ge=0, le=2 * TICKETS)]


class _ActionLottery(Part):
    actions: _Actions
    tickets: list[Annotated[_Tickets, Field(ge=1)]] = Field(min_length=1, fail_fast=True)
    remaining: int

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if len(self.actions) != len(self.tickets):
            raise InvalidInput("actions and tickets differ in length")
        if not all(self.actions):
            raise InvalidInput("an action has no arms")
        return self

    def build(self) -> ActionLottery:
        return ActionLottery(self.actions, np.array(self.tickets), self.remaining)


class _GroupLottery(Part):
    groups: Annotated[list[_Index], Field(fail_fast=True)]
    tickets: list[_Tickets] = Field(min_length=1, fail_fast=True)  # none for a retired arm
    remaining: int

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if len(self.groups) != len(self.tickets):
            raise InvalidInput("groups and tickets differ in length")
        totals = np.bincount(self.groups, self.tickets)
        if max(self.tickets) > TICKETS or (totals % TICKETS).any() or not totals.all():
            raise InvalidInput("a group's chances do not sum to a number of picks")
        return self

    def build(self) -> GroupLottery:
        return GroupLottery(np.array(self.groups), np.array(self.tickets), self.remaining)


def _kind_of_deck(deck: Any) -> Any:
    return deck.get("kind", "cards") if isinstance(deck, Mapping) else None


_AnyDeck = Annotated[
    Annotated[_Deck, Tag("cards")]
    | Annotated[_ActionLottery, Tag("actions")]
    | Annotated[_GroupLottery, Tag("groups")],
    Discriminator(_kind_of_deck),
]


class _Drift(Part):
    earlier: SavedMoments
    due: Count
    seen: bool


class _Copies(Part):
    last: Number
    changes: Count
    identical: Count


class _Arrivals(Part):
    starts: Integers = Field(min_length=1)
    played: list[Integers]
    missing: list[Integers]

    @model_validator(mode="after")
    def _has_one_set_of_cohorts(self) -> Self:
        if not len(self.starts) == len(self.played) == len(self.missing):
            raise InvalidInput("starts, played and missing differ in length")
        return self

    def build(self) -> ArrivalMonitor:
        played = np.array(self.played)
        return ArrivalMonitor(np.array(self.starts), played, played - self.missing)


class _Restricted(Part):
    assigned: Count
    rewards: SavedMoments


class _Edition(Part):
    number: Count = Field(ge=1)
    retired: Annotated[tuple[str, ...], Field(fail_fast=True)]
    rounds: Count
    earlier: Amounts


class SavedState(Part):
    """The present format. Its fields are those of `State`."""

    arms: Annotated[tuple[str, ...], Field(fail_fast=True)] | None
    form: str = "arms"
    rounds: Count
    issued: Count
    tally: _PlainTally | _PairedTally | _WeightedTally | SavedScoredTally = Field(
        discriminator="kind"
    )
    pending: Amounts = Field(min_length=2)
    lost: Amounts
    deck: _AnyDeck
    candidates: _Actions
    drift: _Drift
    copies: _Copies
    arrivals: _Arrivals
    outside: SavedMoments | None
    restricted: _Restricted | None = None
    edition: _Edition | None = None

    @model_validator(mode="after")
    def _has_one_set_of_arms(self) -> Self:
        is_listed = self.form.startswith("listed")
        size = len(self.pending if self.arms is None or is_listed else self.arms)
        actions, chances = self.candidates, []
        if isinstance(self.deck, _GroupLottery):
            chances.append(self.deck.tickets)
        else:
            actions += self.deck.actions
        require_unique(self.arms or (), "arms")
        cohorts = (*self.arrivals.played, *self.arrivals.missing)
        moments = (*self.tally.rows(), *self.drift.earlier, *(self.outside or ()))
        moments += () if self.restricted is None else self.restricted.rewards
        moments += () if self.edition is None else (self.edition.earlier,)
        for row in (self.pending, self.lost, *moments, *cohorts, *chances):
            if len(row) != size:
                raise InvalidInput(f"it has {size} arms, but a list of figures for {len(row)}")
        if max(map(max, filter(None, actions)), default=0) >= size:
            raise InvalidInput(f"an action holds an arm beyond the {size} that there are")
        if isinstance(self.tally, SavedScoredTally) and self.tally.issued != self.issued:
            raise InvalidInput("it and its tally differ in the assignments that were made")
        return self


def read(data: Mapping[str, Any]) -> SavedState:
    """Upgrade a saved state of any released format, and check it.

    Raises:
        InvalidInput: If it is malformed, or of a newer format.
    """
    written = data.get("format") if isinstance(data, Mapping) else None
    if type(written) is not int or written < 1:
        raise _malformed("it has no format number")
    if written > FORMAT:
        raise InvalidInput(
            f"this state has format {written}, and this pfws reads up to {FORMAT}; upgrade pfws"
        )
    for older in range(written, FORMAT):
        try:
            data = UPGRADES[older](data)
        except KeyError as error:
            raise _malformed(f"it has no field {error}") from None
        except (TypeError, ValueError):
            raise _malformed(f"it does not have the layout of format {older}") from None
    try:
        return SavedState.model_validate(data)
    except ValidationError as error:
        raise _malformed(describe_errors(error.errors())) from None


def _malformed(cause: str) -> InvalidInput:
    return InvalidInput(
        f"this state is malformed ({cause}); give what State.to_dict returned, unchanged"
    )
