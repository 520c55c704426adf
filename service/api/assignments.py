"""Asking what to try next."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl

from fastapi import APIRouter, Path, Request, Response
from pydantic import Discriminator, Field, Tag, TypeAdapter, model_validator

from pfws_engine.hosting import MAX_ARMS, Name, Spec
from service import limits
from service.api import problems
from service.api.bodies import body_of, json_reply, parsed_body
from service.api.experiments import ExperimentId
from service.api.fields import Id, SentAttributes, Unit, UnitText
from service.api.guard import GuardedRoute, guarded, require_sight, runtime_of
from service.api.replies import Assignment, Assignments, PageAssignments
from service.api.views import moment
from service.errors import Invalid, Refusal, TooLarge
from service.experiments.enrolment import assigning
from service.experiments.enrolment.assigning import Arrival, Served
from service.experiments.outcomes import withdrawing

Excluded = Annotated[list[Name], Field(max_length=limits.MAX_EXCLUDED, fail_fast=True)]
EXCLUDE = "Arms that cannot be shown. If no action is left, `action` is empty."
_UNIT, _EXCLUDED = TypeAdapter(UnitText), TypeAdapter(Excluded)
_PREVIEWED = TypeAdapter(Annotated[list[Name], Field(max_length=MAX_ARMS, fail_fast=True)])
ATTRIBUTE = "attribute."  # and its name, in a query
NEXT_PARAMETERS = [
    {
        "name": "id",
        "in": "path",
        "required": True,
        "schema": {"type": "string"},
    },
    {
        "name": "unit",
        "in": "query",
        "description": "A visitor or job. It gets its first assignment again.",
        "schema": _UNIT.json_schema(),
    },
    {"name": "exclude", "in": "query", "description": EXCLUDE, "schema": _EXCLUDED.json_schema()},
    {
        "name": "preview",
        "in": "query",
        "description": "An action's arms. It is returned in any status, and nobody is enrolled.",
        "schema": _PREVIEWED.json_schema(),
    },
]
PAGE_BODY = body_of("PageRequest")
router = APIRouter(tags=["Assignments"], route_class=GuardedRoute)


class DescribedUnit(Spec):
    unit: Unit
    attributes: SentAttributes = None


AnyUnit = Annotated[
    Annotated[Unit, Tag("id")] | Annotated[DescribedUnit, Tag("object")],
    Discriminator(lambda given: "object" if isinstance(given, dict | DescribedUnit) else "id"),
]


class AssignmentRequest(Spec):
    """Either `count` or `units`."""

    count: int | None = Field(default=None, ge=1, le=limits.MAX_BATCH)
    units: list[AnyUnit] | None = Field(
        default=None, min_length=1, max_length=limits.MAX_BATCH, fail_fast=True
    )
    exclude: Excluded = Field(default=[], description=f"For all of them. {EXCLUDE}")

    @model_validator(mode="after")
    def _one_of(self) -> Self:
        if (self.count is None) == (self.units is None):
            raise ValueError("give either count or units")
        return self


class PageRequest(Spec):
    """One visitor, and all the experiments of a page."""

    unit: Unit | None = Field(default=None, description="It gets its first assignments again.")
    experiments: list[Id] = Field(
        min_length=1, max_length=limits.MAX_PAGE_EXPERIMENTS, fail_fast=True
    )
    attributes: SentAttributes = None


@router.get(
    "/experiments/{id}/next",
    response_model=Assignment,
    **guarded("client", errors=(404, 409, 422), bare=True, openapi={"parameters": NEXT_PARAMETERS}),
)
async def get_next_assignment(request: Request) -> Response:
    """The action to try next. It never waits for feedback.

    Send a visitor's attributes as `attribute.NAME=VALUE`. An unfit or unknown one is left out.
    """
    arrival, previewed = _query_of(request)
    if previewed:
        experiment, record = await runtime_of(request).catalog.current(request.path_params["id"])
        return json_reply(_assignment(assigning.preview(experiment, record.status, previewed)))
    return json_reply(_assignment(await serve_one(request, request.path_params["id"], arrival)))


@router.post(
    "/assignments",
    response_model=PageAssignments,
    **guarded("client", errors=(413, 422), bare=True, openapi={"requestBody": PAGE_BODY}),
)
async def assign_page(request: Request) -> Response:
    """Like `/next` for each experiment, in one call and one commit. Each can fail alone."""
    page = await parsed_body(request, PageRequest)
    arrivals, results = {}, dict[str, Sequence[Served | Refusal]]()
    for experiment_id in page.experiments:
        try:
            require_sight(request, experiment_id)
            arrivals[experiment_id] = [
                Arrival(page.unit, attributes=page.attributes, is_shared=True)
            ]
        except Refusal as refusal:
            results[experiment_id] = [refusal]
    results |= await runtime_of(request).appends.submit_to_each(assigning.ASSIGN, arrivals)
    replies = [
        problems.details_of(outcome) if isinstance(outcome, Refusal) else _assignment(outcome)
        for (outcome,) in map(results.__getitem__, page.experiments)
    ]
    return json_reply({"assignments": replies})


@router.head("/experiments/{id}/next", include_in_schema=False, **guarded("client"))
async def check_next_assignment(id: ExperimentId, request: Request) -> Response:
    """The status that GET would give, with nothing drawn, and so with no length."""
    arrival, previewed = _query_of(request)
    experiment, record = await runtime_of(request).catalog.current(id)
    if previewed:
        assigning.preview(experiment, record.status, previewed)
    elif unknown := assigning.unknown_in(experiment, arrival.exclude):
        raise unknown
    response = Response(media_type="application/json")
    del response.headers["content-length"]
    return response


@router.post(
    "/experiments/{id}/assignments",
    response_model=Assignments,
    **guarded("client", errors=(404, 413, 422)),
)
async def create_assignments(
    id: ExperimentId, wanted: AssignmentRequest, request: Request
) -> Response:
    """Many assignments in one call."""
    runtime, units = runtime_of(request), wanted.units or []
    entries: list[DescribedUnit | str | None] = [*units] or [None] * (wanted.count or 0)
    experiment = (await runtime.catalog.get(id)).experiment
    most = max(limits.MAX_BATCH_BYTES // experiment.assignment_bytes, 1)
    if exclude := frozenset(wanted.exclude):
        most = min(most, limits.MAX_RESTRICTED_CELLS // experiment.problem.size)
    if len(entries) > most:
        raise TooLarge(
            "batch_too_large", f"these actions are large; ask for at most {most} at once"
        )
    arrivals = [
        Arrival(entry.unit, exclude, entry.attributes)
        if isinstance(entry, DescribedUnit)
        else Arrival(entry, exclude)
        for entry in entries
    ]
    served, _ = await runtime.appends.commit(id, assigning.ASSIGN, arrivals)
    if isinstance(served[0], Refusal):  # they all exclude the same arms
        raise served[0]
    assignments = [_assignment(one) for one in served if isinstance(one, Served)]
    return json_reply({"status": served[0].status, "assignments": assignments})


@router.delete(
    "/experiments/{id}/assignments/{assignment_id}",
    status_code=204,
    **guarded("client", errors=(404, 409, 422)),
)
async def withdraw_assignment(
    id: ExperimentId,
    assignment_id: Annotated[UnitText, Path(description="Copy it from a reply of `/next`.")],
    request: Request,
) -> None:
    """Take back an assignment, unless its rewards have counted. Its unit can then get a new one."""
    runtime_of(request).repertoire.require(assignment_id, "the assignment's id")
    await runtime_of(request).appends.submit(id, withdrawing.WITHDRAW, assignment_id)


async def serve_one(request: Request, experiment_id: str, arrival: Arrival) -> Served:
    served, _ = await runtime_of(request).appends.submit(experiment_id, assigning.ASSIGN, arrival)
    return served


def _query_of(request: Request) -> tuple[Arrival, list[str]]:
    """The visitor, and any arms to preview.

    Strict, since a misspelt `unit` would count each return of a visitor as a new sample.
    """
    if not (query := request.scope["query_string"]):
        return Arrival(), []
    given: dict[str, list[str]] = {"unit": [], "exclude": [], "preview": []}
    attributes: dict[str, object] = {}
    with suppress(ValueError, KeyError):
        # Bytes that are no UTF-8 become lone surrogates, which no unit or attribute may hold.
        text = query.decode(errors="surrogateescape")
        pairs = parse_qsl(text, keep_blank_values=True, errors="surrogateescape")
        for name, value in pairs:
            if name.startswith(ATTRIBUTE):
                attributes.setdefault(name.removeprefix(ATTRIBUTE), value)
            else:
                given[name].append(value)
        units, exclude, previewed = given.values()
        if pairs and len(units) <= 1 and len(attributes) <= limits.MAX_SENT_ATTRIBUTES:
            unit = _UNIT.validate_python(units[0]) if units else None
            excluded = frozenset(exclude and _EXCLUDED.validate_python(exclude))
            previewed = previewed and _PREVIEWED.validate_python(previewed)
            return Arrival(unit, excluded, attributes), previewed
    raise Invalid(
        "invalid_request",
        f"the query may hold only unit, once: 1 to {limits.MAX_UNIT_LENGTH} characters of"
        " percent-encoded UTF-8, without NUL; exclude, with one arm's name, up to"
        f" {limits.MAX_EXCLUDED} times; attribute.NAME, for up to {limits.MAX_SENT_ATTRIBUTES}"
        " names; and preview, once for each arm of an action",
    )


def _assignment(served: Served) -> dict[str, Any]:
    """In the form of an `Assignment`."""
    return {
        "experiment_id": served.experiment.id,
        "status": served.status,
        "assignment_id": served.assignment_id,
        "action": served.action,
        "payloads": served.experiment.payloads(served.action),
        "expires_at": None if served.expires_at is None else moment(served.expires_at),
    }
