"""The activity log, as a route and as the webhook's body."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from service import limits
from service.api.guard import GuardedRoute, caller_of, guarded, runtime_of
from service.api.replies import ActivityItem, ActivityPage
from service.api.views import moment
from service.experiments.model.definition import ID_PATTERN
from service.storage import activity
from service.storage.activity import Logged

# Chat tools read @name, <!channel> and [text](link). Look-alikes keep a name readable and inert.
_INERT = str.maketrans({"@": "＠", "<": "‹", ">": "›", "&": "＆", "[": "［", "]": "］", "`": "'"})

router = APIRouter(tags=["Activity"], route_class=GuardedRoute)


class ActivityQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cursor: str | None = Field(
        None, pattern=r"^[0-9]{0,18}$", description="The last page's `next_cursor`."
    )
    experiment_id: str | None = Field(None, pattern=ID_PATTERN)
    limit: int = Field(100, ge=1, le=limits.MAX_PAGE)
    order: Literal["oldest", "newest"] = Field("oldest", description="Which come first.")


@router.get("/activity", **guarded("reader", errors=(422,)))
async def list_activity(query: Annotated[ActivityQuery, Query()], request: Request) -> ActivityPage:
    """What happened, in order. Keep asking with `next_cursor`, and you miss nothing."""
    database = runtime_of(request).database
    while await database.read(activity.has_unnumbered):
        await database.write(activity.number)
    found = await database.read(
        activity.page,
        caller_of(request).prefix,
        query.experiment_id,
        int(query.cursor) if query.cursor else None,
        query.limit,
        query.order == "newest",
    )
    cursor = str(found[-1].position) if found else query.cursor or "0"
    return ActivityPage(items=[item_of(logged) for logged in found], next_cursor=cursor)


def item_of(logged: Logged) -> ActivityItem:
    happened = logged.activity
    return ActivityItem.model_validate(
        {
            "id": logged.id,
            "type": happened.type,
            "experiment_id": logged.experiment_id,
            "at": moment(logged.at),
            "by": happened.by.kind,
            "key_id": happened.by.key_id,
            "text": f"{logged.experiment_id} {happened.summary}".translate(_INERT),
            **happened.details,
        }
    )


def webhook_body(logged: Logged) -> bytes:
    return item_of(logged).model_dump_json().encode()
