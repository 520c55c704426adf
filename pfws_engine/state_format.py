"""The saved form of a state: its schema, and the upgrades from older formats.

To change the form, raise FORMAT, edit the schema, and add the step from the last format to
UPGRADES. Released steps never change.
"""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from pfws_engine.definition import limits
from pfws_engine.definition.fields import require_unique
from pfws_engine.diagnostics.arrivals import ArrivalMonitor
from pfws_engine.errors import InvalidInput, describe_errors
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.pairs import PairedTally, pair_count
from pfws_engine.estimation.tally import Tally, WeightedTally
from pfws_engine.sampling.deck import Deck

FORMAT = 2
LARGEST = 1e100  # no run gets near this, and its square is still finite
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


_Count = Annotated[int, Field(ge=0, le=int(LARGEST))]
_Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
_Numbers = Annotated[list[_Number], Field(fail_fast=True)]
_Amounts = Annotated[list[Annotated[float, Field(ge=0, le=LARGEST)]], Field(fail_fast=True)]
_Moments = tuple[_Amounts, _Numbers, _Amounts, _Numbers]  # count, mean, squares, residue
_Index = Annotated[int, Field(ge=0, lt=limits.MAX_ARMS)]
_Action = Annotated[tuple[_Index, ...], Field(fail_fast=True), AfterValidator(_distinct)]
_Actions = Annotated[tuple[_Action, ...], Field(fail_fast=True)]


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class _PlainTally(_Part):
    kind: Literal["plain"]
    plain: _Moments

    def rows(self) -> list[list[float]]:
        return [*self.plain]

    def build(self) -> Tally:
        return Tally(load_moments(self.plain))


class _PairedTally(_Part):
    kind: Literal["paired"]
    plain: _Moments
    pairs: _Moments

    @model_validator(mode="after")
    def _has_every_pair(self) -> Self:
        if any(len(row) != pair_count(len(self.plain[0])) for row in self.pairs):
            raise InvalidInput("it does not have figures for each pair of arms")
        return self

    def rows(self) -> list[list[float]]:
        return [*self.plain]

    def build(self) -> Tally:
        return PairedTally(load_moments(self.plain), load_moments(self.pairs))


class _WeightedTally(_Part):
    kind: Literal["weighted"]
    plain: _Moments
    weighted: _Moments
    square_weighted: _Moments

    def rows(self) -> list[list[float]]:
        return [*self.plain, *self.weighted, *self.square_weighted]

    def build(self) -> Tally:
        return WeightedTally(*map(load_moments, (self.plain, self.weighted, self.square_weighted)))


class _Deck(_Part):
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


class _Drift(_Part):
    earlier: _Moments
    due: _Count
    seen: bool


class _Copies(_Part):
    last: _Number
    changes: _Count
    identical: _Count


_Integers = Annotated[list[Annotated[int, Field(gt=-(2**62), lt=2**62)]], Field(fail_fast=True)]


class _Arrivals(_Part):
    starts: _Integers = Field(min_length=1)
    played: list[_Integers]
    missing: list[_Integers]

    @model_validator(mode="after")
    def _has_one_set_of_cohorts(self) -> Self:
        if not len(self.starts) == len(self.played) == len(self.missing):
            raise InvalidInput("starts, played and missing differ in length")
        return self

    def build(self) -> ArrivalMonitor:
        played = np.array(self.played)
        return ArrivalMonitor(np.array(self.starts), played, played - self.missing)


class SavedState(_Part):
    """The present format. Its fields are those of `State`."""

    arms: Annotated[tuple[str, ...], Field(fail_fast=True)] | None
    rounds: _Count
    issued: _Count
    tally: _PlainTally | _PairedTally | _WeightedTally = Field(discriminator="kind")
    pending: _Amounts = Field(min_length=2)
    lost: _Amounts
    deck: _Deck
    candidates: _Actions
    drift: _Drift
    copies: _Copies
    arrivals: _Arrivals
    outside: _Moments | None

    @model_validator(mode="after")
    def _has_one_set_of_arms(self) -> Self:
        size = len(self.pending if self.arms is None else self.arms)
        require_unique(self.arms or (), "arms")
        cohorts = (*self.arrivals.played, *self.arrivals.missing)
        moments = (*self.tally.rows(), *self.drift.earlier, *(self.outside or ()))
        for row in (self.pending, self.lost, *moments, *cohorts):
            if len(row) != size:
                raise InvalidInput(f"it has {size} arms, but a list of figures for {len(row)}")
        if max(map(max, filter(None, self.deck.actions + self.candidates)), default=0) >= size:
            raise InvalidInput(f"an action holds an arm beyond the {size} that there are")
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


def load_moments(rows: _Moments) -> Moments:
    """The inverse of `Moments.to_rows`."""
    return Moments(*np.array(rows, dtype=float))


def _malformed(cause: str) -> InvalidInput:
    return InvalidInput(
        f"this state is malformed ({cause}); give what State.to_dict returned, unchanged"
    )
