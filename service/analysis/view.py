"""A log's result. It has the fields of an experiment's view, and a few of its own."""

from typing import Any, Literal

from pydantic import BaseModel

from service.api import replies

WIDEST_RATIO = 3.0  # between a relative lift's limits; past this, they say next to nothing


def has_useful_ratio(lift: replies.Difference) -> bool:
    lower, upper = lift.relative_lower, lift.relative_upper
    return lower is not None and upper is not None and upper - lower <= WIDEST_RATIO


class Effect(replies.Difference):
    p_value: float | None  # two-sided, for this comparison alone


class Period(BaseModel):
    label: str
    means: dict[str, float]


class LogView(replies.ExperimentResults):
    definition: dict[str, Any]
    method: Literal["fixed_sample", "sequential"]  # type: ignore[assignment]
    outcome: str  # the one that decides
    reference: str | None  # the arm that lifts are over
    holds_at_any_end: bool | None  # whether the decision stands if the end was chosen by looking
    periods: list[Period]

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", serialize_as_any=True)
